"""Seams between ranges that lie on different machines. The events are synthetic."""

import os
import socket
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.files.writing.output import Output
from spectre.spark import job as jobs
from spectre.spark import match_files, match_recognize, stats
from tests.generators.chance import Chance
from tests.lake.tables import RISES, changed_delta, rises
from tests.spark.simulation import assert_same, tiny_sizes
from tests.spark.standalone.machines import DRIVER
from tests.spark.test_properties import FEATURES, RANGES, case_with
from tests.spark.test_quotes import assert_gives

CHAINED = """ORDER BY id MEASURES A.id AS a, LAST(B.id) AS b, MATCH_NUMBER() AS m
PATTERN (A B{30}) DEFINE A AS v < 1, B AS v > 4 WITHIN 900 EVENTS FROM A CONSUME ALL"""
_RANDOM = np.random.default_rng(0).integers(10, size=(2, 120_000))
EVENTS = pa.table({"id": np.arange(120_000), "k": _RANDOM[0], "v": _RANDOM[1]})


def upload(s3, path, table):
    with s3.files.open_output_stream(path) as file:
        pq.write_table(table, file, row_group_size=max(7, len(table) // 8))


def test_the_workers_share_neither_an_address_nor_a_temporary_folder(spark, cluster, tmp_path):
    def look(_):
        time.sleep(1)
        with socket.create_connection((DRIVER, 7077)) as connection:
            return connection.getsockname()[0], os.path.exists(tmp_path)

    seen = spark.sparkContext.parallelize(range(4), 4).map(look).collect()
    assert set(seen) == {(address, False) for address in cluster.workers}
    pq.write_table(EVENTS, tmp_path / "in.parquet")
    with pytest.raises(spectre.DataError, match="every executor must be able to read it"):
        match_files(spark, tmp_path / "in.parquet", CHAINED)


@pytest.mark.parametrize("number", range(len(FEATURES)), ids=FEATURES)
def test_generated_queries(spark, s3, bucket, monkeypatch, number):
    case, query = case_with(FEATURES[number], 7_000_000 + 1000 * number, tie_free=False)
    sizes = replace(tiny_sizes(Chance(number)), task_rows=1000, segment=1000)
    monkeypatch.setattr(jobs, "SIZES", replace(sizes, driver_bytes=number % 2 << 20))
    upload(s3, f"{bucket}/in.parquet", table := spark.createDataFrame(case.table).toArrow())
    matches = match_files(spark, f"s3://{bucket}", query, ranges=RANGES[number])
    assert_same(matches.toArrow(), query.run(table), case.partition_by)
    assert case.partition_by or stats(matches).ranges == RANGES[number]


def test_the_real_quotes(spark, s3, bucket, quotes_path, quote_cases):
    s3.put(f"{bucket}/quotes.parquet", quotes_path.read_bytes())
    for case in quote_cases:
        matches = match_files(spark, f"s3://{bucket}", case["sql"], ranges=4)
        assert_gives(case, matches.toArrow(), stats(matches))


def test_files_that_the_driver_unpacks_or_parses(spark, s3, bucket):
    for number, name in enumerate(
        ["jsonl", "csv.xz", "parquet.gz", "arrow.zst", "csv", "jsonl.xz"]
    ):
        part = EVENTS.slice(20_000 * number, 20_000)
        Output.to(f"s3://{bucket}/{number}.{name}", None).write(part.to_reader())
    matches = match_files(spark, f"s3://{bucket}", CHAINED, ranges=3)
    assert_same(matches.toArrow(), spectre.compile(CHAINED).run(EVENTS))


def test_a_delta_table(spark, s3, bucket, tmp_path):
    current = changed_delta(tmp_path, partition_by=["k"])
    s3.upload(tmp_path, bucket)
    assert match_files(spark, f"s3://{bucket}", RISES).toArrow().to_pylist() == rises(current)


@pytest.mark.parametrize("has_folder", [False, True])
def test_large_matches_outlive_a_worker(spark, s3, bucket, cluster, monkeypatch, has_folder):
    """The first test to kill one: for a minute after that, Spark may find no peer for a replica."""
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=0))
    upload(s3, f"{bucket}/in/0.parquet", EVENTS)
    spark.sparkContext.setCheckpointDir(f"s3a://{bucket}/kept" if has_folder else None)
    try:
        matches = match_files(spark, f"s3://{bucket}/in", CHAINED, ranges=6)
    finally:
        spark.sparkContext.setCheckpointDir(None)
    cluster.kill(min(cluster.workers))
    assert_same(matches.toArrow(), spectre.compile(CHAINED).run(EVENTS))


@pytest.mark.parametrize(
    ("route", "keys", "in_pass"),
    [
        ("files", "", 1),
        ("files", "", 3),
        ("files", "PARTITION BY k", 1),
        ("scan", "", 2),
        ("shuffled", "", 3),
    ],
)
def test_a_worker_is_killed(spark, s3, bucket, kill_in_pass, monkeypatch, route, keys, in_pass):
    # With nothing on the driver, the worker takes blocks, bitmaps and matches with it.
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(block=10_000, warm_up=1, driver_bytes=0))
    upload(s3, f"{bucket}/in.parquet", EVENTS)
    query = spectre.compile(f"{keys} {CHAINED}")
    kill_in_pass(in_pass)
    if route == "files":
        matches = match_files(spark, f"s3://{bucket}", query, ranges=6)
    else:
        frame = spark.read.parquet(f"s3a://{bucket}/in.parquet")
        matches = match_recognize(
            frame if route == "scan" else frame.repartition(3), query, ranges=6
        )
    assert_same(matches.toArrow(), query.run(EVENTS), ["k"])
    assert keys or stats(matches).ranges_repaired
