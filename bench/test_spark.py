"""The Spark routes against Spark's own work, in one warm session, on 24M synthetic events."""

import os
from functools import partial

import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as sf

import spectre
from bench.spark_support import clicks_file, drain, query, quotes_file
from spectre.spark import match_files, match_recognize, session, stats

COLUMNS = ["ts", "symbol", "open", "close"]
MILLIONS = int(os.environ.get("SPECTRE_BENCH_MILLIONS") or 24)
FUNNEL = """PARTITION BY visitor ORDER BY ts MEASURES V.ts AS opened, B.ts AS closed
PATTERN (V C B) DEFINE V AS action = 'view', C AS action = 'cart', B AS action = 'buy'
WITHIN 500000 FROM V CONSUME ALL"""
RARE = """PARTITION BY visitor ORDER BY ts MEASURES E.ts AS failed, R.ts AS retried
PATTERN (E R) DEFINE E AS action = 'error', R AS action = 'retry' WITHIN 500000 FROM E"""
# With one of these, a DataFrame is no scan. The last makes 2% of the rows usable.
COMPUTED = {
    "q1": ("close", "close + 0.001"),
    "funnel": ("ts", "ts + 1"),
    "rare": ("action", "CASE ts % 100 WHEN 0 THEN 'error' WHEN 1 THEN 'retry' ELSE action END"),
}


def workload(name):
    if name == "q1":
        return quotes_file(MILLIONS), COLUMNS, query("q1", 40)
    pattern = spectre.compile(FUNNEL if name == "funnel" else RARE)
    return clicks_file(MILLIONS), ["ts", "visitor", "action"], pattern


def idle(frame):
    drain(frame.mapInArrow(lambda batches: (x for x in batches if False), frame.schema))


@pytest.fixture(scope="module")
def spark():
    warm = session("local[2]")
    for _ in range(2):
        drain(warm.read.parquet(quotes_file(MILLIONS)).select(COLUMNS))
        drain(match_files(warm, quotes_file(MILLIONS), query("q1", 640)))
    yield warm
    warm.stop()


@pytest.mark.parametrize(("q", "converges"), [(40, True), (640, False)])
def test_files_against_a_scan(compare, spark, q, converges):
    path, q1 = quotes_file(MILLIONS), query("q1", q)
    assert (stats(match_files(spark, path, q1)).ranges_repaired == 0) == converges
    contenders = {
        "ours": lambda: drain(match_files(spark, path, q1)),
        "scan": lambda: drain(spark.read.parquet(path).select(COLUMNS)),
    }
    compare(contenders, rounds=5)


def test_q4_on_two_cores_against_one(compare, spark):
    def on(cores):
        q4 = query("q4", 80)
        return lambda: drain(match_files(spark, quotes_file(MILLIONS), q4, ranges=cores, workers=1))

    compare({"two": on(2), "one": on(1)}, rounds=11)


def test_a_dataframe_to_sort_against_its_shuffle(compare, spark):
    quotes = spark.read.parquet(quotes_file(MILLIONS)).select(COLUMNS)
    quotes = quotes.withColumn("ts", sf.timestamp_seconds(sf.hash("ts", "symbol")))
    in_order = quotes.repartitionByRange(12, "ts", "symbol").sortWithinPartitions("ts", "symbol")
    contenders = {
        "ours": lambda: drain(match_recognize(quotes, query("q1", 640))),
        "by_hash": partial(idle, quotes.repartition(12, "ts")),
        "in_order": partial(idle, in_order),
    }
    compare(contenders, rounds=2)


@pytest.mark.parametrize("name", ["q1", "funnel"])
def test_frames_that_scan_files(race, record, spark, name):
    path, columns, pattern = workload(name)
    # No footer settles these filters. They drop a fifth and a third of the rows.
    where = "close > 20" if name == "q1" else "action <> 'search'"
    routes = set()

    def on_frame():
        frame = spark.read.parquet(path).select(columns).where(where)
        routes.add(stats(drain(match_recognize(frame, pattern))).route.partition(":")[0])

    contenders = {
        "frame": on_frame,
        "files": lambda: drain(match_files(spark, path, pattern)),
        "process": lambda: pattern.run(pq.read_table(path, columns=columns)),
    }
    seconds = race(contenders, rounds=7 if name == "q1" else 3)
    assert routes == {"the tasks read the DataFrame's files"}
    record(
        **seconds,
        frame_against_files=seconds["frame"] / seconds["files"],
        files_against_process=seconds["files"] / seconds["process"],
    )


@pytest.mark.parametrize("name", ["q1", "funnel", "rare"])
def test_frames_that_spark_computes(compare, spark, name):
    path, columns, pattern = workload(name)
    column, value = COMPUTED[name]
    frame = spark.read.parquet(path).select(columns).withColumn(column, sf.expr(value))

    def ours():
        assert stats(drain(match_recognize(frame, pattern))).route.startswith("Spark computed")

    compare({"ours": ours, "drain": partial(idle, frame)}, rounds=1)
