"""`match_recognize` on real Spark."""

import datetime as dt
from contextlib import contextmanager

import pyarrow as pa
import pytest
from pyspark.sql import functions as sf

import spectre
import spectre.spark
from spectre.spark import job as jobs
from spectre.spark import match_recognize, stats
from spectre.spark.cluster import failures, workers

pytestmark = pytest.mark.spark

PAIRS = """ORDER BY id MEASURES A.id AS a, B.id AS b
PATTERN (A B) DEFINE A AS v < 5, B AS v > A.v WITHIN 40 EVENTS FROM A CONSUME ALL"""


def numbers(spark, rows=2000, partitions=2):
    return spark.range(0, rows, 1, partitions).withColumn("v", sf.abs(sf.hash("id")) % 10)


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


@contextmanager
def setting(spark, key, value):
    usual = spark.conf.get(key)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.set(key, usual)


def test_every_pass_sees_the_same_rows_of_a_random_input_and_no_cache_stays(spark):
    before = cached(spark)
    noise = sf.expr("reflect('java.lang.Math', 'random')").cast("double")
    frame = spark.range(0, 3000, 1, 2).select("id", noise.alias("x"), (noise * 9).alias("t"))
    query = """ORDER BY t MEASURES MATCH_NUMBER() AS m ALL ROWS PER MATCH WITH UNMATCHED ROWS
        PATTERN (A B+) DEFINE B AS x > PREV(x) WITHIN 9 EVENTS"""
    matches = match_recognize(frame, query, ranges=2)
    found = matches.toArrow()
    assert sorted(found["id"].to_pylist()) == list(range(3000))
    assert found == spectre.compile(query).run(found.select(["id", "x", "t"])).cast(found.schema)
    assert matches.toArrow() == found
    assert stats(matches).passes >= 4
    assert cached(spark) <= before  # The JVM may collect older ones meanwhile.


def test_a_large_result_stays_on_the_executors_in_order(spark, monkeypatch):
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=0, warm_up=1))
    query = PAIRS.replace("v > A.v", "v > 6")
    before = cached(spark)
    matches = match_recognize(numbers(spark), query, ranges=2)
    assert matches.toArrow() == spectre.compile(query).run(numbers(spark).toArrow())
    assert len(cached(spark) - before) == 1, "only the checkpoint of the matches"


def test_matches_that_dynamic_allocation_may_release_come_with_a_warning(spark, monkeypatch):
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=0))
    session = spark.newSession()
    session.conf.set("spark.sql.legacy.setCommandRejectsSparkCoreConfs", "false")
    session.conf.set("spark.dynamicAllocation.enabled", "true")
    session.conf.set("spark.dynamicAllocation.cachedExecutorIdleTimeout", "60s")
    with pytest.warns(UserWarning, match="set a checkpoint directory"):
        match_recognize(numbers(session, 50, 1), PAIRS)


def test_odd_names_and_types_pass_through_in_the_sessions_time_zone(spark):
    with setting(spark, "spark.sql.session.timeZone", "America/New_York"):
        frame = spark.sql(
            """SELECT TIMESTAMP '2025-03-09 00:30:00' + make_dt_interval(0, id) AS `a.b`,
            id AS `x``y`, array(named_struct('n', id)) AS `#`, map('k', 1.5BD) AS `"q"`,
            TIMESTAMP_NTZ '2025-03-09 02:30:00' AS naive, NULL AS nothing, parse_json('[1]') AS v,
            'a' COLLATE UTF8_LCASE AS s FROM range(0, 5, 1, 1)"""
        )
        query = """ORDER BY "a.b" MEASURES HOUR("a.b") AS h ALL ROWS PER MATCH
            PATTERN (A+) DEFINE A AS "a.b" >= TIMESTAMP '2025-03-09 01:00:00'"""
        matches = match_recognize(frame, query)
        assert [f.dataType for f in matches.drop("h").schema] == [f.dataType for f in frame.schema]
        found = matches.toArrow()
        assert found["h"].to_pylist() == [1, 3, 4, 5]
        assert found["a.b"][0].as_py() == dt.datetime(2025, 3, 9, 6, 30, tzinfo=dt.timezone.utc)
        assert found.drop_columns("h").to_pylist() == frame.toArrow()[1:].to_pylist()


def test_only_the_columns_that_the_query_needs_are_computed(spark):
    frame = numbers(spark, 50).withColumns(
        {"unread": sf.raise_error("it was read"), "months": sf.expr("INTERVAL '1' MONTH")}
    )
    assert stats(match_recognize(frame, PAIRS)).events == 50
    with pytest.raises(spectre.DataError, match="'months': Spark cannot hand interval month"):
        match_recognize(frame, "ALL ROWS PER MATCH PATTERN (A)")


def test_an_empty_input_gives_an_empty_result_with_its_columns(spark):
    matches = match_recognize(numbers(spark).where("id < 0"), PAIRS)
    assert matches.toArrow() == pa.schema({"a": pa.int64(), "b": pa.int64()}).empty_table()
    assert stats(matches).events == stats(matches).matches == 0


def test_an_error_on_an_executor_arrives_as_itself_with_its_row(spark):
    before = cached(spark)
    query = "ORDER BY id MEASURES A.id AS a PATTERN (A) DEFINE A AS 1 / (id - 1500) > 0"
    with pytest.raises(spectre.DataError, match=r"^row 1501: division by zero"):
        match_recognize(numbers(spark), query, ranges=2)
    with pytest.raises(spectre.SpectreError, match=r"^Spark failed: .*no such luck"):
        match_recognize(numbers(spark).withColumn("v", sf.raise_error("no such luck") + 1), PAIRS)
    assert cached(spark) <= before  # The JVM may collect older ones meanwhile.


def test_another_version_on_the_executors_is_named(spark, monkeypatch):
    found = spectre.__version__
    for module in (failures, workers):
        monkeypatch.setattr(module, "VERSION", "99.0")
    with pytest.raises(spectre.SpectreError, match=f"has spectre-cep {found}. Install .* 99.0 on"):
        match_recognize(numbers(spark, partitions=1), PAIRS)


def test_wrong_arguments_are_refused_before_anything_runs(spark):
    frame = numbers(spark)
    with pytest.raises(spectre.QueryError, match="the columns are id, v"):
        match_recognize(frame, "ORDER BY ts MEASURES A.v AS v PATTERN (A)")
    for wrong in (0, 2.5, True):
        with pytest.raises(spectre.QueryError, match="ranges is None or"):
            match_recognize(frame, PAIRS, ranges=wrong)
    with pytest.raises(spectre.DataError, match="a Table is no Spark DataFrame"):
        match_recognize(pa.table({"id": [1]}), PAIRS)
    with pytest.raises(spectre.DataError, match="the very DataFrame"):
        stats(frame)


def test_a_lone_task_gets_every_core_of_a_local_session(spark):
    def threads(ranges):
        query = "MEASURES A.id AS a AFTER MATCH SKIP TO NEXT ROW PATTERN (A) DEFINE A AS id = 7"
        return stats(match_recognize(spark.range(0, 80_000, 1, 1), query, ranges=ranges)).workers

    assert (threads(1), threads(2)) == (2, 1)
