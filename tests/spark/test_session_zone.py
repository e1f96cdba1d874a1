"""Between a clock and an instant, Spark's session has the say, also in the default dialect."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.spark import match_files, match_recognize
from spectre.spark.types import on_session
from tests.spark.settings import settings

pytestmark = pytest.mark.spark

SECONDS = 1704688215
"""When New York's clock showed 2024-01-07 23:30:15."""
CLOCK = dt.datetime(2024, 1, 7, 23, 30, 15)
ROW = pa.table(
    {
        "n": [SECONDS],
        "clock": [CLOCK],
        "day": [CLOCK.date()],
        "local": ["2024-01-07 23:30:15 "],
        "offset": ["2024-01-08T06:30:15+02:00"],
    }
)
IN_NEW_YORK = {
    "UNIX_TIMESTAMP(TIMESTAMP '2024-01-07 23:30:15')": SECONDS,
    "UNIX_TIMESTAMP(clock)": SECONDS,
    "UNIX_TIMESTAMP(day)": SECONDS - 84615,
    "TO_UNIXTIME(clock)": SECONDS,
    "EXTRACT(epoch_millisecond FROM clock)": SECONDS * 1000,
    f"HOUR(FROM_UNIXTIME({SECONDS}))": 23,
    "HOUR(FROM_UNIXTIME(n, 'UTC'))": 4,
    "HOUR(TO_TIMESTAMP_LTZ(n))": 23,
    "TO_TIMESTAMP(n)": CLOCK,
    "TO_TIMESTAMP_NTZ(n * 1000, 3)": CLOCK,
    "HOUR(TIMESTAMP '2024-01-08 04:30:15 UTC')": 23,
    "HOUR(:instant)": 23,
    "HOUR(clock AT TIME ZONE 'UTC')": 4,
    "HOUR(CONVERT_TIMEZONE('UTC', clock))": 4,
    "clock = TIMESTAMP '2024-01-08 04:30:15 UTC'": True,
    "clock IN (:instant)": True,
    "DATE_DIFF('second', clock, :instant)": 0,
    "UNIX_TIMESTAMP(CAST(clock AS TIMESTAMP WITH TIME ZONE))": SECONDS,
    "UNIX_TIMESTAMP(CAST(local AS TIMESTAMP WITH TIME ZONE))": SECONDS,
    "UNIX_TIMESTAMP(FROM_ISO8601_TIMESTAMP(local))": SECONDS,
    "HOUR(FROM_ISO8601_TIMESTAMP(offset))": 23,
    "CAST(local AS TIMESTAMP)": CLOCK,
    "CAST(offset AS TIMESTAMP)": CLOCK,
    "CAST('2024-01-08T06:30:15+02:00' AS DATE)": dt.date(2024, 1, 8),
}
BOTH_WAYS = "MEASURES UNIX_TIMESTAMP(clock) AS n, HOUR(FROM_UNIXTIME(n)) AS h PATTERN (A)"


@pytest.fixture
def new_york(spark):
    with settings(spark, session_timeZone="America/New_York"):
        yield spark


def test_every_way_between_clock_and_instant(new_york):
    params = {"instant": dt.datetime.fromtimestamp(SECONDS, dt.UTC)}
    found = {}
    for each in IN_NEW_YORK:
        query = spectre.compile(f"MEASURES {each} AS x PATTERN (A)", params=params)
        found[each] = on_session(new_york, query).run(ROW)["x"][0].as_py()
    assert found == IN_NEW_YORK


def test_the_tasks_of_every_route_have_the_zone(new_york, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    pq.write_table(ROW, folder / "row.parquet")
    frame = new_york.read.parquet(str(folder))
    assert match_recognize(frame, BOTH_WAYS).collect() == [(SECONDS, 23)]
    assert match_files(new_york, folder, BOTH_WAYS).collect() == [(SECONDS, 23)]
    stream = match_recognize(
        new_york.readStream.schema(frame.schema).parquet(str(folder)), BOTH_WAYS
    )
    writer = stream.writeStream.format("memory").queryName("zoned").trigger(availableNow=True)
    writer.option("checkpointLocation", str(tmp_path / "state")).start().awaitTermination()
    assert new_york.table("zoned").collect() == [(SECONDS, 23)]
    new_york.catalog.dropTempView("zoned")


def test_zones_are_read_as_spark_reads_them(spark):
    short_ids = list(spark.sparkContext._jvm.java.time.ZoneId.SHORT_IDS.keySet())
    zones = [*short_ids, "Z", "UT", "GMT", "GMT+8", "UTC-03:30", "+5:3", "+0530", "Etc/GMT+3"]
    instants = [SECONDS, SECONDS + 180 * 86400]
    clocks = [f"FROM_UTC_TIMESTAMP(TIMESTAMP_SECONDS(n), '{zone}')" for zone in zones]
    shown = ", ".join(f"DATE_FORMAT({each}, 'dd HH:mm')" for each in clocks)
    rows = spark.sql(f"SELECT {shown} FROM VALUES ({instants[0]}), ({instants[1]}) t(n)").collect()
    assert {"BST", "ART"} <= set(short_ids)
    for zone, expected in zip(zones, zip(*rows, strict=True), strict=True):
        with settings(spark, session_timeZone=zone):
            query = on_session(
                spark, "MEASURES DATE_FORMAT(FROM_UNIXTIME(n), 'dd HH:mm') AS x PATTERN (A)"
            )
        assert tuple(query.run(pa.table({"n": instants}))["x"].to_pylist()) == expected, zone
