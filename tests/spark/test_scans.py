"""DataFrames that scan Parquet files, against the rows that Spark gives. Synthetic data."""

import datetime as dt
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as sf

import spectre
from spectre.spark import match_recognize, sql, stats
from spectre.spark.input.frames.catalyst import NoScanError
from spectre.spark.input.frames.plans import scan_of
from spectre.spark.input.frames.scanned import _locate, table_of
from spectre.spark.job import make_job
from spectre.spark.types import arrow_schema
from tests.generators import seeds
from tests.generators.chance import Chance
from tests.spark.settings import settings

pytestmark = pytest.mark.spark

EVERY_ROW = "ALL ROWS PER MATCH PATTERN (A)"
DAY = dt.datetime(2025, 3, 9)
VALUES = {
    "i": (pa.int16(), [-3, 0, 1, 7, 300], ["0", "7", "-3L", "1.5D"]),
    "n": (pa.int64(), [-(2**63), -5, 0, 7, 2**53 + 1], ["7", "-5", "9007199254740993", "i"]),
    "x": (pa.float64(), [-math.inf, -1.5, 0.0, 0.1, 7.0], ["0.1", "0", "7", "y", "f", "y * 2"]),
    "y": (pa.float64(), [math.nan, -0.0, 0.1, math.inf], ["x", "f", "x - y"]),
    "f": (pa.float32(), [0.1, 0.0, 7.0], ["0.1F", "0.1D", "x"]),
    "d": (pa.decimal128(9, 2), [Decimal("-1.25"), Decimal(0), Decimal("7.10")], ["7.10", "0"]),
    "s": (pa.string(), ["", "a", "a ", "A", "é", "😀", "\uffff"], ["'a'", "'é'", "'\uffff'", "''"]),
    "b": (pa.bool_(), [False, True], ["true", "(i > 0)"]),
    "day": (pa.date32(), [dt.date(1, 1, 1), DAY.date()], ["DATE '2025-03-09'", "'1582-10-10'"]),
    "ms": (pa.timestamp("ms", "UTC"), [DAY, dt.datetime(1960, 1, 1)], ["'2025-03-09 00:00:00'"]),
    "clock": (pa.timestamp("us"), [DAY, DAY.replace(hour=2)], ["TIMESTAMP_NTZ '2025-03-09 01:00'"]),
}


def awkward_table(rows=120):
    rng = Chance("awkward")
    columns = {
        name: pa.array([rng.choice([*values, None]) for _ in range(rows)], arrow)
        for name, (arrow, values, _) in VALUES.items()
    }
    return pa.table({"id": range(rows), **columns})


def random_filter(rng, depth=2):
    if depth and rng.maybe(0.7):
        form = rng.pick("({} AND {})", "({} OR {})", "({} OR {})", "NOT ({} AND {})")
        return form.format(random_filter(rng, depth - 1), random_filter(rng, depth - 1))
    name = rng.choice([*VALUES])
    one, other = (rng.choice(VALUES[name][2]) for _ in range(2))
    special = [
        "isnan(y)", "s LIKE 'a%'", "s LIKE '% '", "contains(s, 'é')", "n % 2 = -1", "id < 30",
        f"i IN ({', '.join(map(str, range(12)))}, NULL)", "s NOT IN ('a', 'é')", "b", "id > 99",
    ]  # fmt: skip
    comparison = f"{name} {rng.pick('=', '<>', '<', '<=', '>', '>=', '<=>')} {one}"
    between = f"{name} BETWEEN {one} AND {other}"
    return rng.pick(comparison, comparison, between, f"{name} IS NULL", rng.choice(special))


def read_by_tasks(frame):
    job = make_job(EVERY_ROW, arrow_schema(frame), None, None)
    table = table_of(scan_of(frame, job))
    groups = table.reader(job.needed_schema)
    parts = [part.events for number in range(len(table.groups)) for part in groups.read(number)]
    return pa.concat_tables([job.needed_schema.empty_table(), *parts])


def assert_read_alike(frame):
    found = read_by_tasks(frame)
    assert repr(found.to_pylist()) == repr(frame.toArrow().cast(found.schema).to_pylist())
    return found


def assert_refused(frame, reason):
    with pytest.raises((NoScanError, spectre.DataError), match=reason):
        read_by_tasks(frame)


@pytest.fixture(scope="module")
def awkward(spark, tmp_path_factory):
    """Three files of unequal size, each sorted otherwise, so that statistics rule groups out."""
    folder, table = tmp_path_factory.mktemp("awk ward%"), awkward_table()
    for name, rows in {"s": table[:20], "id": table[20:90], "ms": table[90:]}.items():
        pq.write_table(rows.sort_by(name), folder / f"{name}.parquet", row_group_size=6)
    return spark.read.parquet(str(folder))


@pytest.mark.parametrize("seed", seeds(12))
def test_a_generated_filter_keeps_sparks_rows_in_its_order(spark, awkward, seed):
    rng = Chance(f"filter {seed}")
    frame = awkward.where(random_filter(rng)).select("id", sf.col("s").alias("a.b"), "s")
    if "LocalTableScan" in frame._jdf.queryExecution().executedPlan().toString():
        return  # Spark has seen that it is never true.
    with settings(spark, files_maxPartitionBytes=rng.pick("3000", "20000", "128m")):
        assert_read_alike(frame)


def test_statistics_spare_row_groups(awkward):
    def groups(frame):
        job = make_job(EVERY_ROW, arrow_schema(frame), None, None)
        return len(table_of(scan_of(frame, job)).groups)

    assert groups(awkward.where("id BETWEEN 40 AND 45")) == 2 < groups(awkward)


def test_a_catalog_table_that_spark_wrote_with_folders_and_int96(spark, tmp_path):
    frame = spark.range(0, 40, 1, 2).selectExpr(
        "id", "timestamp_seconds(id * 100000 - 1e6) AS ts", "id % 3 AS v",
        "named_struct('at', timestamp_seconds(id), 'm', map('k', array(id))) AS nested",
        "IF(id < 30, 'a/b c', NULL) AS place", "date_from_unix_date(int(id / 25)) AS day",
        "CAST(1.5 AS DECIMAL(4, 2)) AS rate",
    )  # fmt: skip
    writer = frame.write.partitionBy("place", "day", "rate").option("path", str(tmp_path / "t"))
    writer.saveAsTable("scanned")
    try:
        table = spark.table("scanned")
        assert len(assert_read_alike(table.where("day > '1970-01-01' OR v = 1"))) == 23
        assert len(assert_read_alike(table.where("place IS NULL").select("day"))) == 10
        table.where("v < 2").selectExpr("ts AS t", "place").createTempView("seen")
        query = "PARTITION BY place ORDER BY t MEASURES COUNT(*) AS n PATTERN (A+)"
        matches = sql(spark, f"SELECT * FROM seen MATCH_RECOGNIZE ({query})")
        assert {*map(tuple, matches.collect())} == {("a/b c", 20), (None, 7)}
        assert stats(matches).route.startswith("the tasks read the DataFrame's files")
    finally:
        spark.catalog.dropTempView("seen")
        spark.sql("DROP TABLE scanned")


def test_columns_that_files_lack_or_spell_otherwise(spark, tmp_path):
    pq.write_table(pa.table({"ID": [1], "u": pa.array([200], pa.uint8())}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2, 3], "s": ["x", "y"]}), tmp_path / "b.parquet")

    def read(schema):
        return spark.read.schema(schema).parquet(str(tmp_path))

    assert_read_alike(read("id long, u short, s string, absent array<int>").where("s IS NULL"))
    assert_refused(read("id long, u long"), "stores u as uint8, not as int64")
    assert_refused(read("id long, s binary"), "stores s as string")
    assert_refused(read("id long, _tmp_metadata_row_index long"), "not exactly one column")
    with settings(spark, caseSensitive="true"):
        assert_refused(read("id long"), "not exactly one column id")


def test_times_that_spark_moves_to_another_calendar_are_left_to_it(spark, tmp_path):
    notes = {"org.apache.spark.version": "2.4.8"}
    for name, year in (("old", 1000), ("new", 1950)):
        table = pa.table({"day": [dt.date(year, 1, 1)]}, metadata=notes)
        pq.write_table(table, tmp_path / name)
    assert_read_alike(spark.read.parquet(str(tmp_path / "new")))
    frame = spark.read.parquet(str(tmp_path / "old"))
    matches = match_recognize(frame, EVERY_ROW)
    assert matches.collect() == frame.collect() != [(dt.date(1000, 1, 1),)]
    assert "another calendar" in stats(matches).route


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda x: x.withColumn("id", x.id + 1), "it computes a column, with add"),
        (lambda x: x.select("_metadata.file_name"), "file_name|computes a column"),
        (lambda x: x.where("rand() < 0.5"), r"its filter has rand"),
        (lambda x: x.where("n + 1 > 0"), r"its filter has add\(bigint, bigint\)"),
        (lambda x: x.where("s COLLATE UTF8_LCASE = 'a'"), "collate"),
        (lambda x: x.where("y > 1"), "keeps a NaN"),
        (lambda x: x.where("y = 0"), r"keeps a NaN or a -0\.0"),
        (lambda x: x.where("x < double('NaN')"), "compares with NaN"),
        (lambda x: x.limit(5), "its plan has CollectLimit"),
        (lambda x: x.repartition(2), "its plan has Exchange"),
    ],
)
def test_any_other_step_is_left_to_spark(awkward, change, reason):
    assert_refused(change(awkward), reason)


def test_what_changes_the_reading_is_left_to_spark(spark, tmp_path):
    path, table = str(tmp_path / "a.parquet"), pa.table({"ts": [DAY]})
    pq.write_table(table, path)
    assert_refused(spark.read.option("int96RebaseMode", "LEGACY").parquet(path), "the option")
    assert_refused(spark.read.schema("ts string").csv(path), "CSVFileFormat")
    frame = spark.read.parquet(path)
    with settings(spark, files_ignoreCorruptFiles="true"):
        assert_refused(frame, "ignoreCorruptFiles is set")
    assert_refused(frame.cache(), "it is cached")
    frame.unpersist()
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert_refused(frame, "is not the file that Spark has listed")
    assert_refused(spark.read.parquet(path), "INT96 times of parquet-cpp")


def test_a_store_that_only_spark_is_set_up_for_is_left_to_it(spark, awkward):
    scan = scan_of(awkward, make_job(EVERY_ROW, arrow_schema(awkward), None, None))
    with pytest.raises(NoScanError, match="only Spark is known to reach its files, by dbfs:"):
        _locate(scan, "dbfs:/a", {})
    spark.conf.set("fs.s3a.bucket.events.secret.key", "hidden")
    try:
        with pytest.raises(NoScanError, match=r"^only Spark has fs.s3a.bucket.events.secret.key$"):
            _locate(scan, "s3a://events/a", {})
    finally:
        spark.conf.unset("fs.s3a.bucket.events.secret.key")


def test_ties_keep_the_order_of_the_dataframe(awkward):
    query = """ORDER BY b MEASURES A.id AS a, B.id AS z PATTERN (A B) DEFINE B AS i > A.i
        WITHIN 5 EVENTS FROM A CONSUME ALL"""
    frame = awkward.where("s <> 'a'")
    matches = match_recognize(frame, query, ranges=2)
    assert matches.toArrow() == spectre.compile(query).run(frame.toArrow())
    assert stats(matches).route.startswith("the tasks read")
    assert stats(matches).events == frame.count()
