"""Graphs on Spark against their naive evaluation. Each key is a random case of its own.

`make test-flow` runs all graphs, also as streams, on more types of time and of partitioning.
"""

import random
from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest

from spectre import flow
from tests.flow import naive
from tests.flow.cases import KEY, NAMES, Cases
from tests.flow.running import IS_LONG_RUN, add_file, bag, read_stream, run_together

pytestmark = pytest.mark.spark
LATENESS = 9
QUICK = ["hopping_in_blocks", "hopping_lifetimes", "landmark", "union_scanned", "time_weighted"]
# The type, the ticks in a unit, the unit, and where the times lie: around the epoch, or around the
# hour that New York's clocks skipped in 2025.
AXES = {
    "integer": (pa.int64(), 1, "", 0),
    "date": (pa.date32(), 1, "days", 20_000),
    "local": (pa.timestamp("us"), 60_000_000, "minutes", 29_024_730),
    "instant": (pa.timestamp("us", "UTC"), 60_000_000, "minutes", 29_025_030),
}
RUNS = [("batch", "local", 2, QUICK), ("stream", "instant", 1, ["tumbling_join", "matched"])]
if IS_LONG_RUN:
    RUNS = [("batch", "local", 1, NAMES), ("batch", "date", 3, NAMES)]
    RUNS += [("stream", "integer", 1, NAMES[third::3]) for third in range(3)]
    RUNS += [("stream", "instant", 2, NAMES[third::3]) for third in range(3)]


def ticks(name, value):
    if name == KEY or not isinstance(value, str):
        return value
    if len(value) == 10:
        return (date.fromisoformat(value) - date(1970, 1, 1)).days
    time = datetime.fromisoformat(value)
    since = time.replace(tzinfo=None) - (time.utcoffset() or timedelta()) - datetime(1970, 1, 1)
    return since // timedelta(microseconds=1)


@pytest.mark.parametrize(("mode", "axis", "partitions", "names"), RUNS)
def test_graphs_equal_their_definitions(session, tmp_path, mode, axis, partitions, names):
    session.conf.set("spark.sql.shuffle.partitions", str(partitions))
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    arrow, unit, word, origin = AXES[axis]
    chance = random.Random(f"{mode}{axis}")
    events = naive.random_events(chance, 600, [None, *map(str, range(30))], 70)
    events = [
        event | {name: (origin + event[name]) * unit for name in "te"}
        for event in naive.shuffled(chance, events, LATENESS if mode == "stream" else 999)
    ]
    # It ends every window, though every filter drops it.
    last = {"k": "last", "t": (origin + 999) * unit, "v": None, "e": (origin + 1000) * unit}
    schema = pa.schema({"k": pa.string(), "t": arrow, "v": pa.int64(), "e": arrow})
    for rows in (events[:300], events[300:] + [last] * (mode == "stream")):
        add_file(tmp_path / "in", pa.Table.from_pylist(rows, schema))
    frame = read_stream(session, tmp_path / "in") if mode == "stream" else None
    frame = (frame or session.read.parquet(str(tmp_path / "in"))).toDF(KEY, "t", "v", "e")

    def length(units):
        return f"{units} {word}" if word else units

    def source(**options):
        return flow.source(frame, time="t", lateness=length(LATENESS), **options)

    cases = Cases(source, events, length, unit)
    graphs = {name: getattr(cases, name)() for name in names}
    found = run_together({name: graph.to_df() for name, (graph, _) in graphs.items()}, tmp_path)
    wrong = {}
    for name, (_, expected) in graphs.items():
        rows, expected = bag(map(ticks, row, row.values()) for row in found[name]), bag(expected)
        if rows != expected or len(expected) < 20:
            wrong[name] = list(rows - expected)[:2], list(expected - rows)[:2], len(expected)
    assert not wrong, wrong
