"""Values on their way to a user's code, and back."""

from collections import deque
from decimal import Decimal

import pytest
from pyspark.sql.types import ArrayType, LongType, MapType, StructType

from spectre import DataError, flow
from spectre.flow.runtime.values import as_array
from tests.flow.running import add_file, collect, read_stream

LONG = LongType()


@pytest.mark.parametrize(
    ("kind", "wrap"),
    [
        (LONG, lambda x: x),
        (ArrayType(LONG), lambda x: [None, x]),
        (MapType(LONG, LONG), lambda x: {1: x}),
        (StructType().add("x", "double").add("n", LONG), lambda x: {"x": 0.5, "n": x}),
    ],
)
@pytest.mark.parametrize("number", [float, Decimal])
def test_a_fraction_is_never_cut_off(kind, wrap, number):
    assert as_array([wrap(number("2.0"))], kind, "v") == as_array([wrap(2)], kind, "v")
    with pytest.raises(DataError, match="column 'v': a value is no"):
        as_array([wrap(number("2.75"))], kind, "v")


@pytest.mark.spark
def test_a_result_is_what_it_was_when_it_was_given(session):
    class Held:
        def __init__(self):
            self.values = deque()

        def add(self, row):
            self.values.append(row["t"])

        def remove(self, row):
            self.values.popleft()

        def result(self):
            return self.values

    events = flow.source(session.range(3).toDF("t"), time="t")
    held = events.window(flow.sliding(2)).aggregate(held=flow.UserAggregate(Held, "array<long>"))
    assert sorted(row.held for row in held.to_df().collect()) == [[0], [0, 1], [1, 2]]


@pytest.mark.spark
@pytest.mark.parametrize("streams", [False, True])
def test_instants_stay_apart_where_the_clocks_go_back(session, tmp_path, streams):
    def step(before, row):
        return row["ts"], [{"cls": (row["ts"] - before).total_seconds()}] if before else []

    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    times = "SELECT timestamp_seconds(1730610000 + id * 1800) AS ts FROM range(5)"
    add_file(tmp_path / "in", session.sql(times).toArrow())
    read = read_stream if streams else lambda spark, path: spark.read.parquet(str(path))
    events = flow.source(read(session, tmp_path / "in"), time="ts")
    gaps = events.sort().scan(step, initial=None, schema="cls double")
    assert [row.cls for row in collect(gaps.to_df(), tmp_path)] == [1800] * (3 if streams else 4)


@pytest.mark.spark
def test_a_wide_decimal_is_retracted_exactly(session):
    wide = "12345678901234567890.123456789012345678BD"
    rows = session.sql(f"FROM VALUES (0, {wide}, 1), (0, {wide}, -1), (0, 1.5, 1) x(t, v, op)")
    windows = flow.source(rows, time="t", change="op").window(flow.tumbling(1))
    found = windows.aggregate(total=flow.sum("v"), mean=flow.mean("v")).to_df().first()
    assert (found.total, found.mean) == (Decimal("1.5"), 1.5)
