"""The Spark routes against Spark's own work, in one warm session, on 24M synthetic quotes."""

from functools import partial

import pytest
from pyspark.sql import functions as sf

from bench.spark_support import drain, query, quotes_file
from spectre.spark import match_files, match_recognize, session, stats

COLUMNS = ["ts", "symbol", "open", "close"]
V_SHAPE = """PARTITION BY symbol ORDER BY ts MEASURES S.ts AS opened, LAST(U.ts) AS closed
PATTERN (S D{4,} U{4,}) DEFINE D AS close < PREV(close), U AS close > PREV(close) AND open > 0"""


@pytest.fixture(scope="module")
def spark():
    warm = session("local[2]")
    for _ in range(2):
        drain(warm.read.parquet(quotes_file(24)).select(COLUMNS))
        drain(match_files(warm, quotes_file(24), query("q1", 640)))
    yield warm
    warm.stop()


@pytest.mark.parametrize(("q", "converges"), [(40, True), (640, False)])
def test_files_against_a_scan(compare, spark, q, converges):
    path, q1 = quotes_file(24), query("q1", q)
    assert (stats(match_files(spark, path, q1)).ranges_repaired == 0) == converges
    contenders = {
        "ours": lambda: drain(match_files(spark, path, q1)),
        "scan": lambda: drain(spark.read.parquet(path).select(COLUMNS)),
    }
    compare(contenders, rounds=5)


def test_q4_on_two_cores_against_one(compare, spark):
    def on(cores):
        q4 = query("q4", 80)
        return lambda: drain(match_files(spark, quotes_file(24), q4, ranges=cores, workers=1))

    compare({"two": on(2), "one": on(1)}, rounds=11)


@pytest.mark.parametrize("route", ["ordered", "keyed", "sorted"])
def test_a_dataframe_against_its_shuffle(compare, spark, route):
    def nothing(batches):
        return (batch for batch in batches if False)

    quotes = spark.read.parquet(quotes_file(24)).select(COLUMNS)
    if route == "sorted":  # The times are scattered, so every row must move.
        quotes = quotes.withColumn("ts", sf.timestamp_seconds(sf.hash("ts", "symbol")))
    pattern = V_SHAPE if route == "keyed" else query("q1", 640)
    shuffles = {"by_hash": quotes.repartition(12, "symbol" if route == "keyed" else "ts")}
    if route == "sorted":
        by_range = quotes.repartitionByRange(12, "ts", "symbol")
        shuffles["in_order"] = by_range.sortWithinPartitions("ts", "symbol")
    idle = {name: partial(drain, x.mapInArrow(nothing, x.schema)) for name, x in shuffles.items()}
    compare({"ours": lambda: drain(match_recognize(quotes, pattern)), **idle}, rounds=2)
