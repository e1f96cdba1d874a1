"""A user's own session, through Spark Connect, in a time zone far from UTC."""

import psutil
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

import spectre
from spectre.spark import job as jobs
from spectre.spark import match_files, match_recognize, sql, stats
from tests.conftest import ROOT
from tests.spark.simulation import assert_same

QUOTES = ROOT / "datasets/quotes.parquet"
RISES = """ORDER BY ts, symbol MEASURES A.ts AS opened, B.symbol AS follower, MATCH_NUMBER() AS m
PATTERN (A B) DEFINE A AS close > open, B AS close / open > A.close / A.open
WITHIN 200 EVENTS FROM A CONSUME ALL"""


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.ui.enabled": "false"}
        remote = SparkSession.builder.remote("local[2]").config(map=settings).getOrCreate()
        remote.conf.set("spark.sql.session.timeZone", "GMT+5:45")
        assert "connect" in type(remote).__module__
        sockets = [s for jvm in psutil.Process().children() for s in jvm.net_connections()]
        assert all(s.laddr.ip.endswith("127.0.0.1") for s in sockets if s.status == "LISTEN")
        yield remote
        remote.stop()


@pytest.mark.parametrize("driver_bytes", [0, 1 << 24])
@pytest.mark.parametrize("keys", [[], ["symbol"]])
def test_dataframes(spark, monkeypatch, keys, driver_bytes):
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=driver_bytes))
    query = spectre.compile(f"PARTITION BY symbol {RISES}" if keys else RISES)
    frame = spark.read.parquet(str(QUOTES)).selectExpr("timestamp(ts) AS ts", "* EXCEPT (ts)")
    found = match_recognize(frame.repartition(3), query).toArrow()
    expected = query.run(frame.toArrow())
    assert_same(found.cast(expected.schema), expected, keys)
    assert len(expected) > 0


def test_files(spark):
    matches = match_files(spark, QUOTES, RISES, ranges=4)
    assert_same(matches.toArrow(), spectre.compile(RISES).run(pq.read_table(QUOTES)))
    assert stats(matches).ranges == 4


def test_sql(spark):
    statement = """WITH t AS (SELECT timestamp_seconds(id) AS ts FROM range(:rows))
        SELECT m.minute + 1 AS later FROM t
        MATCH_RECOGNIZE (ORDER BY ts MEASURES MINUTE(A.ts) AS minute PATTERN (A{2})) m"""
    assert [row.later for row in sql(spark, statement, params={"rows": 4}).collect()] == [46, 46]


def test_errors(spark):
    with pytest.raises(spectre.DataError, match="row 4: division by zero"):
        match_recognize(spark.range(5), "MEASURES 1 / (id - 3) AS x PATTERN (A)")
    with pytest.raises(spectre.SpectreError, match=r"^Spark failed: .*no such luck"):
        match_recognize(
            spark.sql("SELECT int(raise_error('no such luck')) AS id"),
            "MEASURES id AS x PATTERN (A)",
        )
