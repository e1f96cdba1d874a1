"""A stream across a restart, and flows against their naive evaluation. The events are synthetic."""

import random

import pyarrow as pa
import pytest
from pyspark.sql import functions as sf

import spectre
from spectre import flow
from tests.flow import naive
from tests.flow.cases import KEY, Cases, aggregated, aggregates
from tests.flow.running import add_file, bag, read_stream, run_together
from tests.stream import feeding
from tests.stream.test_spark import TIMED_OUT, Job, events
from tests.versions.conftest import RELEASE

EVENTS = naive.random_events(chance := random.Random(0), 300, [None, *"abcdefgh"], 70)
EVENTS = naive.shuffled(chance, [x | {"t": x["t"] + 20, "e": x["e"] + 20} for x in EVENTS], 9)


def test_keys_time_out_across_a_restart_and_late_events_come_back(spark, tmp_path):
    job, table = Job(spark, tmp_path), events([second ^ 7 for second in range(120)])
    options = {"lateness": "8 seconds", "late": "set_aside", "ranges": 3}
    job.add(table[:61])
    early = job.run(TIMED_OUT, **options)
    job.add(pa.concat_tables([table[61:], events([1], "slow"), events([500], "one", "other")]))
    rows = job.run(TIMED_OUT, **options)
    assert [row["late"] for row in rows if row["late"]] == events([1], "slow").to_pylist()
    matches = [row for row in rows if row.pop("late") is None]
    assert 0 < len(early) < len(matches)
    assert feeding.bag(matches) == feeding.bag(spectre.compile(TIMED_OUT).run(table).to_pylist())


def cases(frame):
    def source(**options):
        return flow.source(frame.toDF(KEY, "t", "v", "e"), time="t", lateness=9, **options)

    return Cases(source, EVENTS, lambda units: units, 1)


def check(frame, names, folder):
    graphs = {name: getattr(cases(frame), name)() for name in names}
    found = run_together({name: graph.to_df() for name, (graph, _) in graphs.items()}, folder)
    for name, (_, expected) in graphs.items():
        assert bag(row.values() for row in found[name]) == bag(expected) != bag([]), name


def test_batch_flows(spark, tmp_path):
    add_file(tmp_path / "in", pa.Table.from_pylist(EVENTS))
    names = ["hopping_in_blocks", "landmark", "union_scanned", "time_weighted", "matched"]
    check(spark.read.parquet(str(tmp_path / "in")), names, tmp_path)


def test_streaming_flows(spark, tmp_path):
    last = {"k": "last", "t": 999, "v": None, "e": 1000}  # It ends every window.
    add_file(tmp_path / "in", pa.Table.from_pylist(EVENTS[:150]))
    add_file(tmp_path / "in", pa.Table.from_pylist([*EVENTS[150:], last]))
    frame, names = read_stream(spark, tmp_path / "in"), ["band_join_counted"]
    if RELEASE >= (4, 1):
        names.append("matched")
    else:
        with pytest.raises(spectre.QueryError, match=r"cannot stream match.* Spark 4\.1 or later"):
            cases(frame).matched()
    check(frame, names, tmp_path)


def test_an_archive_of_local_times(spark, tmp_path):
    points = naive.as_points(EVENTS)
    table = pa.Table.from_pylist(points)
    add_file(tmp_path / "in", table.set_column(1, "t", table["t"].cast(pa.timestamp("us"))))
    source = flow.source(spark.read.parquet(str(tmp_path / "in")), time="t")
    windows = source.select("k", v=sf.col("v")).key_by("k").window(flow.tumbling("5 microseconds"))
    archive = windows.archive(tmp_path / "archive", **aggregates())
    assert archive.write("all")
    found = archive.view().to_df().collect()
    rows = [(k, start.microsecond, end.microsecond, *rest) for k, start, end, *rest in found]
    assert bag(rows) == bag(aggregated("hopping", 5, 5, points))
