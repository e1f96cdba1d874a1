"""What Spark computes and drops before a DataFrame crosses to Python. Synthetic data."""

import pyarrow as pa
import pytest
from pyspark.sql import functions as sf

import spectre
from spectre.engine.narrowing.gates import Gates
from spectre.engine.narrowing.row_tests import joined, logical, split
from spectre.query import compiled_of
from spectre.spark import match_recognize, stats
from spectre.spark.cluster.spark_cluster import SparkCluster
from spectre.spark.input.frames.spark_sql import has_spark_sql, spark_sql
from spectre.spark.types import arrow_schema, on_session
from tests.generators import seeds
from tests.generators.chance import Chance
from tests.spark.settings import settings
from tests.spark.simulation import assert_same
from tests.spark.test_scans import awkward_table, random_filter

pytestmark = pytest.mark.spark

RARE = """PARTITION BY k ORDER BY t MEASURES A.t AS a, B.t AS b, MATCH_NUMBER() AS m
PATTERN (A B) DEFINE A AS kind = '0', B AS kind = '1' AND v >= A.v WITHIN 400 FROM A"""


def clicks(spark):
    return spark.range(0, 4000, 1, 2).selectExpr(
        "id AS t", "id % 3 AS k", "string(abs(hash(id)) % 50) AS kind", "hash(id, 1) % 5 AS v"
    )


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("dialect", ["trino", "spark"])
def test_spark_gives_a_test_the_value_that_the_core_does(spark, dialect, seed):
    rng, frame = Chance(f"tests {dialect} {seed}"), spark.createDataFrame(awkward_table(60))
    names, tests = {name: name for name in frame.columns}, []
    with settings(spark, session_timeZone="America/New_York"):
        table = frame.toArrow().cast(schema := arrow_schema(frame))
        while len(tests) < 40:
            try:
                text = f"MEASURES 1 AS one PATTERN (A) DEFINE A AS {random_filter(rng, 1)}"
                query = on_session(spark, spectre.compile(text, dialect=dialect))
                (variable,) = compiled_of(query).engine(schema).plan.variables
            except spectre.QueryError:
                continue
            if found := split(variable.condition, 0, has_spark_sql).tests:
                tests.append(joined("and", found))
        written = [spark_sql(test, names, rng.pick([], ["s"])) for test in tests]
        theirs = frame.selectExpr(*(f"{x} AS t{n}" for n, x in enumerate(written))).toArrow()
    for test, text, column in zip(tests, written, theirs.columns, strict=True):
        holds, is_null = (x.to_pylist() for x in Gates(test, logical("is_null", test)).on(table))
        ours = [None if null else value for value, null in zip(holds, is_null, strict=True)]
        assert column.to_pylist() == ours, text


@pytest.mark.parametrize("as_of", [None, 3900])
def test_only_usable_rows_cross_and_all_are_counted(spark, monkeypatch, as_of):
    crossed, ingest = [], SparkCluster.ingest
    monkeypatch.setattr(SparkCluster, "ingest", lambda *a: crossed.append(a[1]) or ingest(*a))
    matches = match_recognize(clicks(spark), RARE, as_of=as_of)
    expected, figures = spectre.compile(RARE).profile(clicks(spark).toArrow(), as_of=as_of)
    assert len(expected) > 20
    assert_same(matches.toArrow(), expected, ["k"])
    assert stats(matches).events == figures.events
    assert "only rows that a variable can use" in stats(matches).route
    assert crossed[0].count() < 300 and "kind" not in crossed[0].columns


def test_a_row_that_no_variable_can_use_still_raises_with_its_number(spark):
    frame = clicks(spark).withColumn("t", sf.expr("nullif(t, 2500)"))
    with pytest.raises(spectre.DataError, match=r"^row 2501, column 't': a window cannot be meas"):
        match_recognize(frame, RARE)


def test_a_collation_does_not_reach_the_conditions(spark):
    frame = spark.sql(
        "SELECT col AS t, IF(col = 1, 'a', 'A') COLLATE UTF8_LCASE AS s FROM explode(array(1, 2))"
    )
    query = "ORDER BY t MEASURES A.t AS t PATTERN (A) DEFINE A AS s = 'a'"
    matches = match_recognize(frame, query)
    assert matches.toArrow()["t"] == pa.chunked_array([[1]], pa.int32())
    assert "conditions in place of their columns" in stats(matches).route
