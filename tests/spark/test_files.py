"""`match_files` and `spectre run --master`, on real Spark."""

from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import spectre
from spectre.cli import spectre as command
from spectre.spark import job as jobs
from spectre.spark import match_files, match_recognize
from tests.older import cli_runner
from tests.spark.test_dataframes import setting

pytestmark = pytest.mark.spark

RISES = """ORDER BY ts ALL ROWS PER MATCH PATTERN (A B) DEFINE B AS 6 / B.n < 6 / A.n
WITHIN 1 MINUTE FROM A CONSUME ALL"""
TYPED = pa.table(
    {
        "ts": pa.array([1000, 2000, 3000, 4001], pa.timestamp("ns", "Asia/Tokyo")),
        "n": pa.array([1, 2, 3, 6], pa.uint8()),
        "big": pa.array([2**64 - 1] * 4, pa.uint64()),
        "tags": pa.array([["x"], [], None, ["y"]], pa.large_list(pa.large_string())),
        "kind": pa.array(["a", "b", None, "a"]).dictionary_encode(),
    }
)


@pytest.fixture
def run(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("query.sql").write_text(RISES)
    return lambda *words: cli_runner().invoke(
        command, ["run", "query.sql", *words], catch_exceptions=False
    )


def test_text_files_give_the_same_with_and_without_a_master(run):
    Path("in/day=1").mkdir(parents=True)
    Path("in/day=1/a.csv").write_text("ts;n\n2025-03-04 09:30:30;2\n2025-03-04 09:30:00;1\n")
    Path("in/b.jsonl").write_text(
        '{"ts": "2025-03-04 09:30:30", "n": 3, "note": "first of a tie"}\n'
    )
    on_spark = run("in", "--master", "local[2]", "--ranges", "2", "--stats")
    assert on_spark.stdout == run("in").stdout
    assert "first of a tie" in on_spark.stdout
    assert "ranges_repaired" in on_spark.stderr


def test_the_command_reads_orc_and_the_names_of_files_on_spark(run):
    for name in ("a", "b"):
        orc.write_table(pa.table({"ts": [1, 2, 3], "n": [0, 1, 2]}), f"{name}.orc")
    Path("query.sql").write_text(
        "SELECT * FROM (SELECT * FROM e WHERE n > 0) MATCH_RECOGNIZE "
        "(PARTITION BY UPPER(file) AS k ORDER BY ts MEASURES B.n AS n PATTERN (A B))"
    )
    on_spark = run("a.orc", "b.orc", "--file-column", "file", "--master", "local[2]")
    assert sorted(on_spark.stdout.split()) == ["A,2", "B,2", "k,n"], on_spark.stderr


def test_the_command_goes_to_spark_with_what_memory_cannot_hold(run, monkeypatch):
    pq.write_table(pa.table({"ts": [3, 1, 2, 9], "n": [2, 0, 1, 3]}), "a.parquet")
    Path("query.sql").write_text("ORDER BY ts MEASURES B.n AS n PATTERN (A B)")
    monkeypatch.setattr("spectre.files.memory.usable_memory", lambda: 100)
    found = run("a.parquet", "--as-of", "5")
    assert found.stdout.split() == ["n", "1"]
    assert "so it runs on Spark" in found.stderr


def test_the_command_keeps_types_that_spark_lacks_in_a_large_result(run, monkeypatch):
    monkeypatch.setattr(jobs, "SIZES", jobs.Sizes(driver_bytes=0))
    pq.write_table(TYPED, "in.parquet")
    on_spark = run("in.parquet", "--master", "local[2]", "--format", "jsonl")
    assert on_spark.stdout == run("in.parquet", "--format", "jsonl").stdout
    assert ".000004001" in on_spark.stdout


def test_an_error_on_an_executor_is_the_commands_own_short_message(run):
    Path("in.csv").write_text("ts,n\n2025-03-04 09:30:00,1\n2025-03-04 09:30:01,0\n")
    on_spark, in_process = run("in.csv", "--master", "local[2]"), run("in.csv")
    assert (on_spark.exit_code, on_spark.stderr) == (4, in_process.stderr)
    assert "in.csv, line 3: division by zero" in on_spark.stderr


def test_a_dataframe_gets_wider_types_and_never_a_rounded_value(spark, tmp_path):
    pq.write_table(TYPED[:3], tmp_path / "in.parquet")
    matches = match_files(spark, tmp_path / "in.parquet", RISES)
    assert matches.drop("match_number", "first_ts", "last_ts", "events").dtypes == [
        ("ts", "timestamp"),
        ("n", "smallint"),
        ("big", "decimal(20,0)"),
        ("tags", "array<string>"),
        ("kind", "string"),
    ]
    rows = matches.selectExpr("unix_micros(ts)", "big", "tags", "kind").collect()
    assert list(map(tuple, rows)) == [(1, Decimal(2**64 - 1), ["x"], "a"), (2, 2**64 - 1, [], "b")]
    pq.write_table(TYPED, tmp_path / "in.parquet")
    with pytest.raises(spectre.DataError, match=r"'ts'.*Spark keeps microseconds"):
        match_files(spark, tmp_path / "in.parquet", RISES)


def test_files_that_spark_wrote_are_seen_as_spark_sees_them(spark, tmp_path):
    query = 'ORDER BY "a.b" MEASURES A."a.b" AS at, HOUR(A."a.b") AS hour, day AS day PATTERN (A)'
    with setting(spark, "spark.sql.session.timeZone", "Asia/Kathmandu"):
        written = spark.sql("SELECT TIMESTAMP '2025-03-04 00:10:00' AS `a.b`, 4 AS day")
        written.write.partitionBy("day").parquet(str(tmp_path / "in"))
        matches = match_files(spark, tmp_path / "in", query)
        assert matches.dtypes[0] == ("at", "timestamp")
        assert tuple(matches.selectExpr("string(at)", "hour", "day").head()) == (
            "2025-03-04 00:10:00",
            0,
            4,
        )


def test_a_wrong_master_is_refused_at_once(run):
    pq.write_table(TYPED, "in.parquet")
    refused = run("in.parquet", "--master", "locl")
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert refused.stderr.startswith("error: 'locl' is no master; write local[*]")


def test_the_exception_of_a_users_function_arrives_intact(spark, tmp_path):
    class OddError(Exception):
        pass

    def halve(n: int) -> int:
        if n == 3:
            raise OddError(n)
        return n // 2

    pq.write_table(TYPED, tmp_path / "in.parquet")
    query = spectre.compile("MEASURES halve(n) AS h PATTERN (A)", functions={"halve": halve})
    with pytest.raises(OddError, match="3"):
        match_files(spark, tmp_path / "in.parquet", query)


@pytest.mark.parametrize("times", [("9:30", "10:15", "11:00"), ("$9", "$10", "$100")])
def test_types_are_fitted_to_the_query_as_by_the_command(spark, tmp_path, times):
    rows = "".join(f"{time},{n}\n" for n, time in enumerate(times, 1))
    (tmp_path / "in.csv").write_text(f"Prices, March export\n\nt,n\n{rows}")
    query = "ORDER BY t MEASURES ARRAY_AGG(n) AS n PATTERN (A+)"
    with pytest.warns(UserWarning) as notes:
        assert match_files(spark, tmp_path / "in.csv", query).head().n == [1, 2, 3]
    assert "line 3 as the header" in str(notes[0].message)
    assert "as the query needs" in str(notes[1].message)


def test_far_times_and_quotes_come_back_as_spark_wrote_them(spark, tmp_path):
    rows = [("0001-01-01 00:00:00", 'say "hi", \\ bye'), ("9999-12-31 00:00:00", '5"')]
    written = spark.createDataFrame(rows, "t string, s string").selectExpr("timestamp(t) t", "s")
    written.coalesce(1).write.parquet(str(tmp_path / "parquet"))
    written.coalesce(1).write.csv(str(tmp_path / "csv"), header=True)
    next(tmp_path.glob("parquet/*.parquet")).rename(tmp_path / "parquet/000000_0")
    query = """ORDER BY t MEASURES t AS t, s AS s PATTERN (A)
        DEFINE A AS t <> TIMESTAMP '2025-01-01 00:00:00 UTC'"""

    def found(path):
        matches = match_files(spark, path, query)
        assert matches.dtypes[0] == ("t", "timestamp")
        return sorted(map(tuple, matches.selectExpr("string(t)", "s").collect()))

    assert found(tmp_path / "parquet") == found((tmp_path / "parquet").as_uri()) == rows
    with pytest.warns(UserWarning, match="backslash"):
        assert found(tmp_path / "csv") == rows


@pytest.mark.parametrize("stored_as", ["INT96", "TIMESTAMP_MICROS"])
def test_times_at_any_depth_are_in_the_sessions_zone(spark, tmp_path, stored_as):
    time = "TIMESTAMP '2024-01-07 23:30:15'"
    inner = f"named_struct('wall', TIMESTAMP_NTZ '2024-01-07 22:00:00', 'at', {time})"
    columns = [f"{inner} s", f"array({time}) l", f"map('k', array({inner})) m"]
    columns.append(f"named_struct('s', {inner}) deep")
    query = """MEASURES HOUR(A.s.at) AS a, HOUR(A.s.wall) AS b, HOUR(A.deep.s.at) AS c,
        A.s AS s, A.l AS l, A.m AS m PATTERN (A)"""
    with (
        setting(spark, "spark.sql.session.timeZone", "America/New_York"),
        setting(spark, "spark.sql.parquet.outputTimestampType", stored_as),
    ):
        written = spark.range(1).selectExpr(*columns)
        written.coalesce(1).write.parquet(str(tmp_path / "in"))
        found = match_files(spark, tmp_path / "in", query)
        expected = match_recognize(written, query)
        assert found.dtypes == expected.dtypes
        assert (row := found.head()) == expected.head()
        assert row[:3] == (23, 22, 23)
