"""The Spark dialect against Spark itself: the same values, types and failures, row by row."""

import math
import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyspark
import pytest
from pyspark.sql.pandas.types import from_arrow_schema

import spectre
from spectre.spark.types import for_spark, on_session
from tests.generators import spark_expressions
from tests.generators.cases import seeds
from tests.generators.chance import Chance
from tests.spark.settings import settings

pytestmark = [
    pytest.mark.spark,
    pytest.mark.skipif(pyspark.__version__ < "4.3", reason="the dialect is that of Spark 4.3"),
]

ZONES = ["America/New_York", "UTC", "Australia/Lord_Howe", "America/Havana", "+05:30"]
FAILS = "fails"
AT_ONCE = 60


@dataclass
class Result:
    type: str
    rows: list

    @classmethod
    def of(cls, values, failed):
        rows = zip(_plain(values).to_pylist(), failed.to_pylist(), strict=True)
        type = str(values.type).replace("element", "item").replace(" not null", "")
        return cls(type, [FAILS if fails else value for value, fails in rows])


def _plain(values):
    is_time = pa.types.is_temporal(values.type)
    return (
        values.cast(pa.int64() if values.type.bit_width == 64 else pa.int32())
        if is_time
        else values
    )


def frame_of(spark, table):
    return spark.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


def by_dialect(spark, table, expression):
    text = f"MEASURES TRY({expression}) AS v, TRY({expression} IS NULL) IS NULL AS f PATTERN (A)"
    found = for_spark(on_session(spark, spectre.compile(text, dialect="spark")).run(table))
    return Result.of(found["v"], found["f"])


def by_spark(frame, expressions):
    """SQL has no TRY, but TRY_TO_BINARY catches whatever its argument raises."""
    columns = [
        f"IF(TRY_TO_BINARY(COALESCE(CAST({each} AS STRING), ''), 'utf-8') IS NULL, "
        f"NULL, ARRAY({each})) AS v{at}"
        for at, each in enumerate(expressions)
    ]
    found = for_spark(frame.selectExpr(*columns).toArrow())
    return [Result.of(pc.list_element(each, 0), each.is_null()) for each in found.columns]


def is_same(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        # Java's logarithms and the like can differ from C's in the last bits.
        return math.isclose(ours, theirs, rel_tol=1e-14) or (ours != ours and theirs != theirs)
    return ours == theirs


def fault(table, expression, ours, theirs, *, is_nested):
    if ours.type != theirs.type:
        return f"{expression}: {ours.type}, but {theirs.type} in Spark"
    for row, own, their in zip(table.to_pylist(), ours.rows, theirs.rows, strict=True):
        if is_nested and isinstance(own, str) and isinstance(their, str):
            # As text too, a logarithm or the like can differ in its last digits.
            own, their = (re.sub(r"(\.\d{12})\d+", r"\1", text) for text in (own, their))
        read = {name: row[name] for name in re.findall(r"\w+", expression) if name in row}
        # Spark skips an operand that a NULL or a constant makes needless, and so its failure.
        may_skip = is_nested or (their is None and None in read.values())
        if not is_same(own, their) and not (own == FAILS and may_skip):
            return f"{expression} on {read}: {own!r}, but {their!r} in Spark"
    return None


@pytest.mark.parametrize("seed", seeds(1))
def test_generated_expressions_mean_what_they_mean_in_spark(spark, seed):
    """Every template on columns and constants. Longer runs also nest a third of them."""
    rng = Chance(seed)
    table, flat = spark_expressions.table(rng), spark_expressions.every_template(rng, 0)
    nested = rng.sample(spark_expressions.every_template(rng, 2), len(flat) // 3)
    expressions = flat + nested if seed else flat
    # Spark would otherwise compute the operand of NULLIF ahead, outside the test for failure.
    with settings(spark, session_timeZone=ZONES[seed % len(ZONES)], alwaysInlineCommonExpr="true"):
        frame = frame_of(spark, table)
        theirs = [
            result
            for at in range(0, len(expressions), AT_ONCE)
            for result in by_spark(frame, expressions[at : at + AT_ONCE])
        ]
        faults = [
            fault(table, each, by_dialect(spark, table, each), their, is_nested=each not in flat)
            for each, their in zip(expressions, theirs, strict=True)
        ]
    assert not any(faults), "\n".join(filter(None, faults))


def test_aggregates_mean_what_they_mean_in_spark(spark):
    numbers = ["n", "i32", "f32", "money", "fine / 1000", "NULLIF(n, n)"]
    spreads = ["STDDEV", "STDDEV_SAMP", "STDDEV_POP", "VARIANCE", "VAR_SAMP", "VAR_POP"]
    aggregates = [
        *(f"{name}({each})" for name in ("SUM", "AVG", "MIN", "MAX") for each in numbers),
        *(f"{name}({each})" for name in spreads for each in ("n", "money")),
        *(f"ARRAY_AGG({each})" for each in ("s", "ts", "NULLIF(n, n)")),
        *("SUM(span)", "MEAN(span)", "MAX(f64)", "MIN(f64)", "COUNT(DISTINCT f64)", "COUNT(s)"),
        *("COUNT_IF(ok)", "BOOL_AND(ok)", "BOOL_OR(ok)", "EVERY(ok)", "ANY_VALUE(n)"),
        *("MIN_BY(s, row)", "MAX_BY(s, row)", "LISTAGG(f64, ';')", "STRING_AGG(ts)"),
    ]
    table = spark_expressions.table(Chance(0))
    table = table.append_column("row", [range(len(table))])
    named = [f"{each} AS a{at}" for at, each in enumerate(aggregates)]
    query = spectre.compile(f"MEASURES {', '.join(named)} PATTERN (A{{3}})", dialect="spark")
    ours = for_spark(query.run(table))
    groups = frame_of(spark, table).coalesce(1)
    theirs = for_spark(
        spark.sql(
            f"SELECT {', '.join(named)} FROM {{rows}} GROUP BY row DIV 3 ORDER BY row DIV 3",
            rows=groups,
        ).toArrow()
    )
    fine = pa.array([False] * len(ours))
    for each, own, their in zip(aggregates, ours.columns, theirs.columns, strict=True):
        own, their = Result.of(own, fine), Result.of(their, fine)
        assert own.type == their.type and is_same(own.rows, their.rows), (each, own, their)
