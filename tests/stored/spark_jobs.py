"""The Spark jobs whose stored files test_spark.py resumes. All events are synthetic.

Run as a script, with the release to be frozen on PYTHONPATH, it stops each job halfway and writes
spark/RELEASE/JOB.zip. RocksDB notes the host's name in its files, so the script gets a neutral one:

    unshare --uts sh -c 'hostname localhost && python tests/stored/spark_jobs.py RELEASE'

It uses only the public interface, so that it runs on every release. A fixture has the job's folder,
and in rows.json the rows that had come out by then and those of a run that was never stopped.
"""

import json
import sys
import tempfile
import zipfile
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

import spectre.spark
from spectre import flow

FIXTURES = Path(__file__).with_name("spark")
ROWS_A_BATCH = 120
_PLACEHOLDER = b"{folder}"
_LAST = 2 * ROWS_A_BATCH - 1

FALLS = """PARTITION BY who ORDER BY ts MEASURES A.ts AS ts, B.ts AS fell, A.v - B.v AS depth
PATTERN (A B) DEFINE B AS v < A.v - 4 WITHIN 30 SECONDS FROM A CONSUME ALL"""
RISES = """PARTITION BY who ORDER BY window_end MEASURES B.window_end AS ts, B.top - A.top AS rise
PATTERN (A B) DEFINE B AS top > A.top WITHIN 40 SECONDS FROM A"""


def events(spark, *, is_streaming):
    """Up to 7 seconds out of order. The last ends every window, and is in no result.

    This source records no path, and gives one micro-batch in each run.
    """
    if is_streaming:
        reader = spark.readStream.format("rate-micro-batch")
        numbers = reader.options(rowsPerBatch=ROWS_A_BATCH, numPartitions=1).load()
    else:
        numbers = spark.range(_LAST).toDF("value")
    return numbers.selectExpr(
        f"timestamp_seconds(1700000000 + IF(value = {_LAST}, 9999, value ^ 7)) AS ts",
        f"IF(value = {_LAST}, 'end', concat('k', value * value % 7)) AS who",
        "value * 37 % 23 AS v",
    )


def match_recognize(df, folder):
    options = {"lateness": "10 seconds", "ranges": 3} if df.isStreaming else {}
    return _run({"falls": spectre.spark.match_recognize(df, FALLS, **options)}, folder)


class Oldest:
    """It keeps the `Event`s that it is given."""

    def __init__(self):
        self.events = []

    def add(self, event):
        self.events.append(event)

    def remove(self, event):
        self.events.remove(event)

    def result(self, window):
        return self.events[0].row["v"] + (window.end - self.events[0].start).seconds


def flows(df, folder):
    ticks = flow.source(df, time="ts", lateness="10 seconds").key_by("who")
    bars = ticks.window(flow.tumbling("10 seconds")).aggregate(top=flow.max("v"))
    rises = bars.sort().match(RISES, time="ts", lateness="1 minute")
    lives = ticks.sort().until_next(at_most="20 seconds")
    graphs = {
        "joined": rises.join(ticks, flow.band(before="5 seconds", after="5 seconds")),
        "swept": lives.window(flow.sliding("25 seconds")).aggregate(
            top=flow.max("v"),
            middle=flow.median("v"),
            kinds=flow.distinct_count("v"),
            oldest=flow.UserAggregate(Oldest, "long", timed=True, clip="left"),
        ),
        "folded": ticks.fold(
            flow.sum("v"),
            lambda total, v: (total + v, [{"total": total + v}]),
            every="15 seconds",
            initial=0,
            schema="total long",
        ),
    }
    return _run({name: graph.to_df() for name, graph in graphs.items()}, folder)


def archive(df, folder):
    """Gives all of the view, and not what is new in it."""
    windows = flow.source(df, time="ts").key_by("who").window(flow.hopping("50 s", "20 s"))
    squares = flow.Monoid(zero=0, lift=lambda row: row["v"] ** 2, combine=int.__add__, type="long")
    aggregates = {
        "n": flow.count(),
        "mean": flow.mean("v"),
        "middle": flow.median("v"),
        "kinds": flow.distinct_count("v"),
        "squares": squares,
    }
    if not df.isStreaming:
        return _run({"view": windows.aggregate(**aggregates).to_df()}, folder)
    writer = windows.archive(folder / "archive", **aggregates).write_stream(folder / "checkpoint")
    writer.trigger(availableNow=True).start().awaitTermination()
    view = flow.open_archive(df.sparkSession, folder / "archive", squares=squares).view()
    return _run({"view": view.to_df().where("who != 'end'")}, folder)


def _run(frames, folder):
    """The rows of all, as texts. Of a stream, those of one more micro-batch."""
    texts = [x.select(sf.to_json(sf.struct(sf.lit(n).alias("of"), "*"))) for n, x in frames.items()]
    whole, rows = reduce(DataFrame.union, texts), []
    if whole.isStreaming:
        writer = whole.writeStream.foreachBatch(lambda batch, _: rows.extend(batch.collect()))
        writer = writer.option("checkpointLocation", str(folder / "checkpoint"))
        writer.trigger(availableNow=True).start().awaitTermination()
    else:
        rows = whole.collect()
    return sorted(text for (text,) in rows)


def unpack(fixture, folder):
    """Gives the rows that had come out, and those of the whole run."""
    with zipfile.ZipFile(fixture) as packed:
        packed.extractall(folder)
    for path in folder.glob("checkpoint/state/*/_metadata/v2/*"):
        path.write_bytes(path.read_bytes().replace(_PLACEHOLDER, bytes(folder)))
    rows = json.loads((folder / "rows.json").read_text())
    return rows["before"], rows["whole"]


def _freeze(spark, job, fixture, folder):
    before = job(events(spark, is_streaming=True), folder)
    whole = job(events(spark, is_streaming=False), folder)
    (folder / "rows.json").write_text(json.dumps({"before": before, "whole": whole}))
    with zipfile.ZipFile(fixture, "w", zipfile.ZIP_DEFLATED) as packed:
        for path in sorted(folder.rglob("*")):
            # Spark notes where its state's schemas lie. Hadoop's hidden checksums are optional.
            if path.is_file() and not path.name.startswith("."):
                content = path.read_bytes().replace(bytes(folder), _PLACEHOLDER)
                packed.writestr(str(path.relative_to(folder)), content)


if __name__ == "__main__":
    settings = {"spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": 1}
    session = spectre.spark.session("local[2]", conf=settings)
    (release := FIXTURES / sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for each in (match_recognize, archive, flows):
        with tempfile.TemporaryDirectory() as scratch:
            _freeze(session, each, release / f"{each.__name__}.zip", Path(scratch))
