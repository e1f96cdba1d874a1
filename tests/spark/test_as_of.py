"""`as_of` on Spark. test_protocol.py has generated queries. The events are synthetic."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.spark import match_files, match_recognize, sql
from spectre.spark.job import Sizes
from tests.spark.simulation import SimulatedCluster

UNPAID = """ORDER BY ts MEASURES O.id AS id PATTERN (O NOT P)
DEFINE O AS kind = 'order', P AS kind = 'paid' WITHIN 3 HOURS FROM O"""


@pytest.mark.parametrize("keys", ["", "PARTITION BY k"])
@pytest.mark.parametrize("window", ["", "WITHIN 5 EVENTS"])
@pytest.mark.parametrize("times", [[*range(30, 60), *range(30)], [t * 7 % 60 for t in range(60)]])
def test_an_error_names_its_row_of_the_whole_input(keys, window, times):
    table = pa.table({"t": times, "k": [t % 3 for t in times]})
    query = f"""{keys} ORDER BY t MEASURES COUNT(*) AS n
        PATTERN (A+) DEFINE A AS 1 / ((t - 19) * (t - 45)) < 9 {window}"""
    with pytest.raises(spectre.DataError, match=f"^row {times.index(19) + 1}: division by zero"):
        SimulatedCluster().match(query, [table[:30], table[30:]], 2, Sizes(block=8), as_of=40)


@pytest.mark.parametrize("ranges", [1, 3, 20])
@pytest.mark.parametrize(
    "clauses",
    [
        "MEASURES A.t AS t PATTERN (A B) DEFINE B AS v > A.v WITHIN 20 FROM A CONSUME ALL",
        """ALL ROWS PER MATCH WITH UNMATCHED ROWS
        PATTERN (A B+ C) DEFINE A AS v = 9, C AS v = 7 WITHIN 20""",
    ],
)
def test_the_ranges_after_an_undecided_window_give_nothing(ranges, clauses):
    table = pa.table({"t": range(40), "v": [9 if t == 24 else t % 2 for t in range(40)]})
    query = spectre.compile(f"ORDER BY t {clauses}")
    expected = query.run(table, as_of=40)
    assert 0 < len(expected) < len(query.run(table))
    sizes = Sizes(warm_up=1, first_segment=1)
    assert SimulatedCluster().match(query, [table], ranges, sizes, as_of=40)[0] == expected


@pytest.mark.spark
def test_recent_orders_do_not_time_out_in_the_sessions_zone(spark, tmp_path):
    midnight = dt.datetime(2025, 1, 1, tzinfo=dt.timezone.utc)
    times = [midnight + dt.timedelta(hours=hour) for hour in range(9)]
    path = tmp_path / "orders.parquet"
    pq.write_table(pa.table({"id": range(9), "ts": times, "kind": ["order"] * 9}), path)
    statement = f"SELECT * FROM parquet.`{path}` MATCH_RECOGNIZE ({UNPAID})"
    spark.conf.set("spark.sql.session.timeZone", "+02:00")
    try:
        on_files = match_files(spark, path, UNPAID, as_of="2025-01-01 07:00")
        in_sql = sql(spark, statement, as_of=times[5])
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert (
        [row.id for row in on_files.collect()] == [row.id for row in in_sql.collect()] == [0, 1, 2]
    )


@pytest.mark.spark
def test_a_wrong_as_of_is_refused_before_anything_runs(spark):
    with pytest.raises(spectre.QueryError, match="cannot be compared with id"):
        match_recognize(spark.range(1), "ORDER BY id MEASURES id AS x PATTERN (A)", as_of="noon")
    with pytest.raises(spectre.QueryError, match="as_of is for a batch"):
        match_recognize(spark.readStream.format("rate").load(), "PATTERN (A)", as_of=1)
