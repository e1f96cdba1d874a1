"""Two executor processes, which fail: nothing is lost, and nothing comes twice."""

import os
import signal

import psutil
import pytest
from pyspark.sql import functions as sf

import spectre
from spectre.spark import delivery, match_files, match_recognize, session, stats
from spectre.spark import job as jobs
from spectre.spark.cluster.spark_cluster import SparkCluster
from tests.spark.test_quotes import assert_gives


@pytest.fixture(scope="module")
def spark():
    cluster = session("local-cluster[2,1,1536]", conf={"spark.executor.memory": "1536m"})
    yield cluster
    cluster.stop()


@pytest.fixture
def sabotage(monkeypatch, tmp_path):
    """Makes one task of the n-th pass fail, once, after it has sent its first output."""
    marker, stage, stages = str(tmp_path / "failed"), SparkCluster._stage, []

    def arm(kind, in_pass):
        def failing(serve):
            def serve_or_fail(batches):
                for batch in serve(batches):
                    yield batch
                    if not os.path.exists(marker):
                        open(marker, "w").close()
                        if kind == "executor":
                            parents = psutil.Process().parents()
                            executor = next(each for each in parents if each.name() == "java")
                            assert "CoarseGrainedExecutorBackend" in " ".join(executor.cmdline())
                            executor.send_signal(signal.SIGKILL)
                        raise RuntimeError("this task fails once")

            return serve_or_fail

        def staged(cluster, frame, serve, *columns):
            stages.append(serve)
            serve = failing(serve) if len(stages) == in_pass else serve
            return stage(cluster, frame, serve, *columns)

        monkeypatch.setattr(SparkCluster, "_stage", staged)

    yield arm
    assert os.path.exists(marker), "nothing failed"


def run(spark, route, path, case, ranges):
    if route == "files":
        matches = match_files(spark, path, case["sql"], ranges=ranges)
    else:
        matches = match_recognize(spark.read.parquet(str(path)), case["sql"], ranges=ranges)
    assert_gives(case, matches.toArrow(), stats(matches))


@pytest.mark.parametrize("number", range(10))
def test_quote_case(spark, quotes_path, quote_cases, number):
    route = ["files", "dataframe"][number % 2]
    run(spark, route, quotes_path, quote_cases[number], [4, 16, 1][number % 3])


@pytest.mark.parametrize("number", range(10))
def test_a_task_fails_once(spark, quotes_path, quote_cases, sabotage, number):
    sabotage("task", 1)
    run(spark, "files", quotes_path, quote_cases[number], 4)


@pytest.mark.parametrize("number", range(10))
def test_an_executor_is_killed(spark, quotes_path, quote_cases, sabotage, monkeypatch, number):
    # With nothing on the driver, the executor takes blocks, bitmaps and matches with it.
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=0))
    sabotage("executor", 2)
    run(spark, ["dataframe", "files"][number % 2], quotes_path, quote_cases[number], 4)


def test_a_random_input_that_is_lost_makes_the_run_start_again(spark, sabotage, monkeypatch):
    clusters = []
    monkeypatch.setattr(
        delivery, "SparkCluster", lambda *a: clusters.append(SparkCluster(*a)) or clusters[-1]
    )
    sabotage("executor", 2)
    spark.range(0, 4, 1, 4).foreach(lambda _: __import__("time").sleep(3))  # Both executors are up.
    noise = sf.expr("reflect('java.lang.Math', 'random')").cast("double")
    frame = spark.range(0, 40_000, 1, 8).select("id", noise.alias("x"))
    query = """ORDER BY id MEASURES MATCH_NUMBER() AS m ALL ROWS PER MATCH WITH UNMATCHED ROWS
        PATTERN (A B+) DEFINE B AS x > PREV(x) WITHIN 9 EVENTS"""
    found = match_recognize(frame, query, ranges=4).toArrow()
    assert found["id"].to_pylist() == list(range(40_000))
    assert found == spectre.compile(query).run(found.select(["id", "x"])).cast(found.schema)
    assert len(clusters) > 1
