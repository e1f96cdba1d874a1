"""`match_recognize` on streaming DataFrames. tests/stream/kills.py has the runs with SIGKILL."""

import os
import time
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.query import compiled_of
from spectre.spark import match_recognize
from spectre.spark.blocks.ordering import key_hashes
from tests.stream.feeding import bag, net

pytestmark = pytest.mark.spark
SCHEMA = "ts timestamp_ntz, `who.is` string, kind string, tags array<bigint>"
TIMED_OUT = """PARTITION BY "who.is" ORDER BY ts MEASURES O.ts AS ordered, O.tags AS tags
PATTERN (O NOT P) DEFINE O AS kind = 'order', P AS kind = 'paid' WITHIN 10 SECONDS FROM O"""
PAIRS = """ORDER BY ts MEASURES A.ts AS a, B.ts AS b
PATTERN (A B) DEFINE A AS kind = 'order', B AS kind = 'paid' WITHIN 1 MINUTE FROM A CONSUME ALL"""


def events(seconds, who=None, kind=None):
    return pa.table(
        {
            "ts": [datetime(2025, 1, 1) + timedelta(seconds=int(each)) for each in seconds],
            "who.is": [who or f"k{each * 7 % 11}" for each in seconds],
            "kind": [kind or ("order", "order", "paid")[each**2 % 7 % 3] for each in seconds],
            "tags": [[each] for each in seconds],
        }
    )


class Job:
    """From a folder to a folder. Each call of `run` is a restart from the checkpoint."""

    def __init__(self, spark, folder):
        self.spark, self.folder, self.files = spark, folder, 0
        (folder / "in").mkdir()

    def add(self, table):
        path = self.folder / "in" / f"{self.files}.parquet"
        pq.write_table(table, path)
        self.files += 1
        os.utime(path, (time.time() - 100 + self.files,) * 2)

    def writer(self, query, **options):
        reader = self.spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1)
        matches = match_recognize(reader.parquet(str(self.folder / "in")), query, **options)
        writer = matches.writeStream.option("checkpointLocation", str(self.folder / "state"))
        return writer.format("parquet").option("path", str(self.folder / "out"))

    def run(self, query, **options):
        self.writer(query, **options).trigger(availableNow=True).start().awaitTermination()
        return self.rows()

    def rows(self):
        found = self.spark.read.parquet(str(self.folder / "out")).collect()
        return [row.asDict(recursive=True) for row in found]


@pytest.fixture
def job(spark, tmp_path):
    usual = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", "2")
    yield Job(spark, tmp_path)
    spark.conf.set("spark.sql.shuffle.partitions", usual)


def test_keys_time_out_across_a_restart_and_late_events_come_back(job):
    options = {"lateness": "8 seconds", "late": "set_aside"}
    table = events([second ^ 7 for second in range(120)])
    job.add(table[:61])
    early = job.run(TIMED_OUT, **options)
    job.add(pa.concat_tables([table[61:], events([1], "slow"), events([500], "one", "other")]))
    rows = job.run(TIMED_OUT, **options)
    assert [row["late"] for row in rows if row["late"]] == events([1], "slow").to_pylist()
    matches = [row for row in rows if row.pop("late") is None]
    assert 0 < len(early) < len(matches)
    assert bag(matches) == bag(spectre.compile(TIMED_OUT).run(table).to_pylist())


def test_nested_data_under_a_computed_key_and_a_where(job):
    text = """SELECT * FROM (SELECT * FROM events WHERE tags[1] % 5 > 0) MATCH_RECOGNIZE (
        PARTITION BY tags[1] % 3 AS third ORDER BY ts MEASURES A.tags || B.tags AS tags
        PATTERN (A B) DEFINE B AS ANY_MATCH(tags, x -> x = A.tags[1] + 3)) WHERE third > 0"""
    job.add(events(range(31)))
    job.add(events([*range(31, 60), 501]))
    expected = spectre.compile(text).run(events(range(60))).to_pylist()
    assert expected and bag(job.run(text)) == bag(expected)


def test_one_stream_is_repaired(job):
    job.add(events(range(0, 80, 2)))
    job.add(events([*range(1, 80, 2), 500]))
    rows = sorted(job.run(PAIRS, late="repair"), key=lambda row: -row["change"])
    assert rows[-1]["change"] == -1
    whole = events([*range(80), 500])
    assert net(rows) == bag(spectre.compile(PAIRS).run(whole, as_of=whole["ts"][-1]).to_pylist())


def test_a_timer_fires_when_the_whole_input_is_quiet(job):
    job.add(events([0], "ann", "order"))
    running = job.writer(TIMED_OUT.replace("10 SECONDS", "1 SECOND"), idle="100 ms").start()
    try:
        while not any(job.folder.glob("out/_spark_metadata/1")) or not job.rows():
            assert not running.awaitTermination(0.2)
    finally:
        running.stop()
    assert [row["who.is"] for row in job.rows()] == ["ann"]


def test_wrong_options_are_refused_before_anything_runs(spark, job):
    with pytest.raises(spectre.QueryError, match="add a unit"):
        job.writer(PAIRS, lateness=5)
    with pytest.raises(spectre.QueryError, match="idle is a duration"):
        job.writer(PAIRS, idle=5)
    with pytest.raises(spectre.QueryError, match="for a streaming DataFrame"):
        match_recognize(spark.createDataFrame([], SCHEMA), PAIRS, lateness="1 second")


def test_a_key_keeps_its_bucket_for_good():
    """Checkpoints depend on it."""
    keys = pa.table({"s": ["a", None], "n": [1, -2], "x": [0.5, 2.0]})
    query = spectre.compile("PARTITION BY s, n, x MEASURES 1 AS one PATTERN (A)")
    hashes = key_hashes(compiled_of(query).engine(keys.schema).plan, keys).tolist()
    assert hashes == [
        8711195812650973638,
        206066402502823586,
    ]


def test_a_job_is_restarted_past_a_poison_row_and_a_bad_clock(job):
    query = "ORDER BY ts MEASURES 10 / (SECOND(ts) - 1) AS share PATTERN (A)"
    job.add(events([0, 1]))
    job.run(query, lateness="5 seconds")
    job.add(events([2_400_000_000, 11]))
    job.run(query, lateness="5 seconds", on_error="skip", max_ahead="1 day")
    rows = job.spark.read.option("mergeSchema", True).parquet(str(job.folder / "out")).collect()
    assert sorted((row.reason[:8], row.late.ts.year) for row in rows if row.late) == [
        ("division", 2025),
        ("it is to", 2101),
    ]
    assert {row.share for row in rows if not row.late} == {-10, None}
