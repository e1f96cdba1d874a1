"""Each route, SQL, types and errors, against a run in process. The events are synthetic."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as sf

import spectre
from spectre.cli import spectre as command
from spectre.spark import job as jobs
from spectre.spark import match_files, match_recognize, sql, stats, versions
from spectre.spark.cluster.workers import map_in_arrow
from tests.older import cli_runner
from tests.versions.conftest import MASTER, REMOTE

PAIRS = """ORDER BY id MEASURES A.id AS a, B.id AS b, MATCH_NUMBER() AS m
PATTERN (A B) DEFINE A AS v < 5, B AS v > A.v WITHIN 40 EVENTS FROM A CONSUME ALL"""
RUNS = "ORDER BY id MEASURES A.id AS a, COUNT(*) AS n PATTERN (A B+) DEFINE B AS v > PREV(v)"
IDS = range(2000)
NUMBERS = pa.table({"id": IDS, "k": [i % 7 for i in IDS], "v": [i * i % 1009 % 10 for i in IDS]})


def numbers(spark):
    return spark.range(0, len(IDS), 1, 2).selectExpr("id", "id % 7 k", "id * id % 1009 % 10 v")


def rows(matches):
    return [row.asDict() for row in matches.collect()]


def expected(query, **options):
    found = spectre.compile(query).run(NUMBERS, **options).to_pylist()
    assert len(found) > 100
    return found


def test_a_large_result_of_a_sorted_partition_in_ranges(spark, monkeypatch):
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=0, warm_up=1))
    matches = match_recognize(numbers(spark).repartition(2, "k"), PAIRS, ranges=3)
    assert rows(matches) == expected(PAIRS)
    assert stats(matches).route.endswith("sorted") and stats(matches).ranges == 3


def test_keys_in_buckets_as_of_a_time(spark):
    query = f"PARTITION BY k {PAIRS}"
    matches = match_recognize(numbers(spark), query, ranges=3, as_of=1500)
    assert sorted(rows(matches), key=str) == sorted(expected(query, as_of=1500), key=str)
    assert stats(matches).buckets > 1


def test_files_in_place_and_uncut(spark, tmp_path):
    pq.write_table(NUMBERS, tmp_path / "in.parquet", row_group_size=300)
    matches = match_files(spark, tmp_path / "in.parquet", RUNS)
    assert rows(matches) == expected(RUNS)
    assert "in place" in stats(matches).route


def test_a_scan_that_the_tasks_read(spark, tmp_path):
    written = numbers(spark).selectExpr("*", "timestamp_seconds(id) AS at", "string(v) AS text")
    written.write.partitionBy("k").parquet(str(tmp_path / "in"))
    frame = spark.read.parquet(str(tmp_path / "in")).withColumnRenamed("k", "key")
    frame = frame.where(
        "text NOT IN ('1', '2') AND at > TIMESTAMP '1970-01-01 00:01:00' OR key = 3"
    )
    query = f"PARTITION BY key {PAIRS}"
    matches = match_recognize(frame, query)
    found = spectre.compile(query).run(pa.Table.from_pylist(rows(frame))).to_pylist()
    assert sorted(rows(matches), key=str) == sorted(found, key=str) != []
    assert stats(matches).route.startswith("Spark computed" if REMOTE else "the tasks read")


def test_conditions_that_spark_computes(spark):
    query = """ORDER BY id MEASURES A.id AS a, B.id AS b PATTERN (A B)
        DEFINE A AS v = 1, B AS v IN (2, 3) AND k * 1e0 < 5.5 WITHIN 30 FROM A"""
    matches = match_recognize(numbers(spark), query, as_of=1900)
    assert rows(matches) == expected(query, as_of=1900)
    assert stats(matches).events == 1900
    assert ("only rows that a variable can use" in stats(matches).route) != bool(REMOTE)


def test_the_command(spark, tmp_path):
    (tmp_path / "query.sql").write_text(RUNS)
    (tmp_path / "in.csv").write_text("id,v\n1,5\n2,6\n3,1\n4,2\n5,0\n")
    arguments = ["run", str(tmp_path / "query.sql"), str(tmp_path / "in.csv"), "--as-of", "5"]
    on_spark = cli_runner().invoke(
        command, [*arguments, "--master", MASTER], catch_exceptions=False
    )
    assert on_spark.stdout == "a,n\n1,2\n"


def test_sql(spark):
    statement = """WITH t AS (SELECT id, id % 4 AS v FROM range(0, 99, 1, 1) WHERE id < :rows)
        SELECT m.id + :step AS later, '{x}' AS text FROM t
        MATCH_RECOGNIZE (ORDER BY id MEASURES A.id AS id PATTERN (A B) DEFINE B AS v < A.v) m"""
    found = sql(spark, statement, params={"rows": 9, "step": 10})
    assert rows(found) == [{"later": 13, "text": "{x}"}, {"later": 17, "text": "{x}"}]
    with pytest.raises(spectre.QueryError, match="`tocks` cannot be found"):
        sql(spark, "SELECT * FROM tocks MATCH_RECOGNIZE (PATTERN (A))")


def test_odd_names_and_types_pass_through_in_the_sessions_time_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        frame = spark.sql(
            """SELECT TIMESTAMP '2025-03-09 00:30:00' + make_dt_interval(0, id) AS `a.b`,
            id AS `x``y`, array(named_struct('at', TIMESTAMP '2025-01-01 09:00:00')) AS `#`,
            map('k', 1.5BD) AS m, TIMESTAMP_NTZ '2025-03-09 02:30:00' AS naive, NULL AS nothing,
            DATE '0001-01-01' AS day, INTERVAL '1 02' DAY TO HOUR AS span, X'00ff' AS bytes,
            float(id) AS real FROM range(0, 5, 1, 1)"""
        )
        query = """ORDER BY "a.b" MEASURES HOUR("a.b") AS h, "a.b" + INTERVAL '1' HOUR AS later,
            SUM(1.25) AS total ALL ROWS PER MATCH
            PATTERN (A+) DEFINE A AS "a.b" >= TIMESTAMP '2025-03-09 01:00:00'"""
        matches = match_recognize(frame, query)
        passed = matches.drop("h", "later", "total")
        assert passed.dtypes == frame.dtypes
        assert passed.collect() == frame.collect()[1:]
        first, *others = matches.select("h", sf.unix_seconds("later"), "total").collect()
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    later = dt.datetime(2025, 3, 9, 7, 30, tzinfo=dt.timezone.utc)
    assert tuple(first) == (1, later.timestamp(), Decimal("1.25"))
    assert [row.h for row in others] == [3, 4, 5]


def test_errors(spark):
    one = spark.range(0, 5, 1, 1)
    with pytest.raises(spectre.DataError, match="row 4: division by zero"):
        match_recognize(one, "MEASURES 1 / (id - 3) AS x PATTERN (A)")
    failing = one.selectExpr("int(raise_error('no such luck')) AS v")
    with pytest.raises(spectre.SpectreError, match=r"^Spark failed: .*no such luck"):
        match_recognize(failing, "MEASURES v AS v PATTERN (A)")


def test_rows_go_to_the_partition_that_they_name(spark):
    named = spark.range(0, 26, 1, 1).selectExpr("int(id % 13) AS to")
    placed = versions.repartition_by_id(named, 13, "to").select("to", sf.spark_partition_id())
    assert list(map(tuple, placed.collect())) == [(i // 2, i // 2) for i in range(26)]


def test_large_rows_reach_python_a_few_at_a_time(spark):
    def count(batches):
        return (pa.record_batch([[len(batch)]], names=["rows"]) for batch in batches)

    large = spark.range(0, 20, 1, 1).selectExpr("binary(repeat(string(id % 10), 16000000))")
    with versions.bounding_batches(spark, 16):
        sizes = [row.rows for row in map_in_arrow(large, count, "rows long").collect()]
    assert sum(sizes) == 20 > max(sizes)
