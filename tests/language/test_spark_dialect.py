"""The Spark dialect without Spark. tests/spark/test_dialect.py holds it to Spark itself."""

import datetime as dt
import pickle
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spectre
from spectre.language import parse
from spectre.language.dialects import TRINO
from spectre.language.dialects.spark import SPARK
from spectre.language.differences import differences_from_spark
from tests.generators import spark_expressions
from tests.generators.cases import seeds
from tests.generators.chance import Chance
from tests.language.support import SCHEMA, evaluate

HALF = "MEASURES v / 2 AS half PATTERN (A)"
SEVEN = pa.table({"v": [7]})
TWO_MEANINGS = {
    "7 / 2": (3, 3.5),
    "1.00 / 3": (Decimal("0.33"), Decimal("0.333333")),
    "CAST(2.7 AS INT)": (3, 2),
    r"'order 17' RLIKE '\\d+'": (False, True),
    r"'a_b' LIKE 'a\_b'": (False, True),
    "DAYOFWEEK(DATE '2024-01-07')": (7, 1),
    "DATEDIFF(HOUR, TIMESTAMP '2024-01-07 23:30:00', TIMESTAMP '2024-01-08 00:10:00')": (1, 0),
    "GREATEST(7, NULL)": (None, 7),
    "CAST('NaN' AS DOUBLE) = CAST('NaN' AS DOUBLE)": (False, True),
    "SQRT(-1) > 0": (False, True),
    "SPLIT('a.b,c', ',')[1]": ("a.b", "c"),
    "SUBSTRING('hello', 0, 3)": ("", "hel"),
    "REGEXP_EXTRACT('order 17', 'order ([0-9]+)')": ("order 17", "17"),
    "TRIM('x', 'xax')": ("", "a"),
    '"row"': (0, "row"),
    "CARDINALITY(ARRAY_AGG(NULLIF(row, 0)))": (1, 0),
}


def differences(expression, schema=SCHEMA, zone="UTC"):
    query = parse(f"MEASURES {expression} AS x PATTERN (A)")
    return differences_from_spark(replace(query, session_zone=zone), schema)


@pytest.mark.parametrize("expression", TWO_MEANINGS)
def test_each_dialect_has_its_meaning_and_the_difference_is_found(expression):
    found = (evaluate(expression, dialect=name)[0].as_py() for name in ("trino", "spark"))
    assert tuple(found) == TWO_MEANINGS[expression]
    assert differences(expression, pa.schema({"row": pa.int64()}))


@pytest.mark.parametrize(
    "expression",
    [
        "close > PREV(close) * 1.05 AND v BETWEEN 1 AND 5 AND symbol IN ('a', 'b')",
        "(close - open) / open + v / 2e0 + v % 2 - price * 2",
        "CASE WHEN symbol LIKE 'a%' OR symbol RLIKE '^a+' THEN UPPER(symbol) ELSE 'it''s' END",
        "SUBSTRING(symbol, 1, 2) || CAST(v AS STRING) || (v + 1) || CONCAT('a', v + 1)",
        "ts >= '2024-01-07' AND LAST(ts) - FIRST(ts) < INTERVAL '1' DAY AND HOUR(ts) = 9",
        "SUM(price) + COUNT(*) + AVG(close) + MAX(v) + CAST(v AS INT) + COALESCE(v, 0) + `open`",
        "DATEDIFF(CAST(ts AS DATE), DATE '2024-01-01') + UNIX_TIMESTAMP(ts) + ROUND(close)",
    ],
)
def test_no_difference_is_found_where_there_is_none(expression):
    assert differences(expression) == []


def test_time_differs_only_where_the_clock_changes():
    schema = pa.schema({"ts": pa.timestamp("us", "UTC")})
    for zone, count in {"America/New_York": 2, "Asia/Kolkata": 0, "UTC": 0}.items():
        assert len(differences("ts + INTERVAL '1' DAY - PREV(ts)", schema, zone)) == count


def ordinary(table):
    """Without the values of which the manual says that no warning tells."""
    for at, column in enumerate(table.columns):
        if pa.types.is_floating(column.type):
            is_usual = pc.and_(pc.is_finite(column), pc.is_finite(pc.power(column, -1.0)))
        elif pa.types.is_string(column.type):
            is_usual = pc.invert(pc.match_substring_regex(column, r"[^ -~\t]|\.\d{7}"))
        elif pa.types.is_timestamp(column.type):
            is_usual = pc.greater(pc.year(column), 1969)
        elif column.type == pa.int64():
            is_usual = pc.less(pc.abs(column.cast(pa.float64(), safe=False)), 2.0**53)
        else:
            continue
        table = table.set_column(at, table.field(at), pc.if_else(is_usual, column, None))
    return table


def values(expression, table, dialect):
    """By row, where it does not fail. A date or a clock stands for its instant in UTC."""
    text = f"MEASURES TRY({expression}) AS v, TRY({expression} IS NULL) AS f PATTERN (A)"
    found, fails = spectre.compile(text, dialect=dialect).run(table).columns
    if pa.types.is_timestamp(found.type) or pa.types.is_date(found.type):
        found = found.cast(pa.timestamp("us"))
    rows = enumerate(zip(found.to_pylist(), fails.to_pylist(), strict=True))
    return {at: value for at, (value, is_null) in rows if is_null is not None}


@pytest.mark.parametrize("seed", seeds(1))
def test_no_generated_expression_differs_unnoticed(seed):
    rng = Chance(seed)
    table, unnoticed, differing = ordinary(spark_expressions.table(rng)), [], 0
    for each in spark_expressions.every_template(rng, 0):
        try:
            ours = values(each, table, "trino")
        except spectre.QueryError:
            continue
        theirs = values(each, table, "spark")
        pairs = [(ours[at], theirs[at]) for at in ours.keys() & theirs.keys()]
        unequal = [(a, b) for a, b in pairs if a != b and not is_nearly(a, b)]
        differing += bool(unequal)
        if unequal and not differences(each, table.schema):
            unnoticed.append((each, unequal[0]))
    assert differing > 15 and unnoticed == []


def is_nearly(left, right):
    are_floats = isinstance(left, float) and isinstance(right, float)
    return are_floats and left == pytest.approx(right, rel=1e-14, abs=0, nan_ok=True)


def test_spark_takes_every_call_that_the_default_dialect_takes():
    """The search for differences relies on it."""
    theirs = {**SPARK.functions, **SPARK.aggregates}
    for name, entry in {**TRINO.functions, **TRINO.aggregates}.items():
        assert theirs[name].least <= entry.least, name
        assert theirs[name].most is None or theirs[name].most >= entry.most, name


@pytest.mark.parametrize(
    ("refused", "advice", "advised"),
    [
        ("'a' || v + 1", "put this sum in parentheses", "'a' || (v + 1)"),
        ("DATE_FORMAT(ts, '%Y')", "write Java's codes", "DATE_FORMAT(ts, 'yyyy')"),
        ("DATE_TRUNC('days', ts)", "write one of .* DAY", "DATE_TRUNC('DAY', ts)"),
        ("TRUNC(ts, 'day')", "write one of WEEK", "TRUNC(ts, 'WEEK')"),
        ("REGEXP_LIKE(s, 'a', 'i')", r"begin the pattern with \(\?i\)", "REGEXP_LIKE(s, '(?i)a')"),
        ("REGEXP_EXTRACT(s, 'a')", "0 is the whole match", "REGEXP_EXTRACT(s, 'a', 0)"),
        ("s RLIKE '[[:alpha:]]'", "nested classes", "s RLIKE '[a-zA-Z]'"),
        ("ROUND(1.5, v)", "a constant", "ROUND(1.5, 1)"),
        ("CAST(ts - ts AS STRING)", "EXTRACT", "EXTRACT(DAY FROM ts - ts) || ' days'"),
        ("CAST(ts AS TIMESTAMP(3))", "DATE_TRUNC", "DATE_TRUNC('MILLISECOND', ts)"),
        (
            "ARRAY_JOIN(ARRAY_AGG(ts), ',')",
            "CAST",
            "ARRAY_JOIN(ARRAY_AGG(CAST(ts AS STRING)), ',')",
        ),
        ("TO_DATE(s, 'd MMM')", "reads only yyyy", "TRY(TO_DATE(s, 'd MM'))"),
        (r"'a\'", "no closing", r"'a\\'"),
        (r"'\ud800'", "no Unicode character", r"'\ud83d\ude00'"),
    ],
)
def test_what_cannot_agree_is_refused_with_advice_that_works(refused, advice, advised):
    row = {"v": [1], "s": ["a"], "ts": [dt.datetime(2024, 1, 7)]}
    with pytest.raises(spectre.QueryError, match=advice):
        evaluate(refused, dialect="spark", **row)
    assert len(evaluate(advised, dialect="spark", **row)) == 1


def test_an_unknown_dialect_is_refused():
    with pytest.raises(spectre.QueryError, match="dialect is 'trino' or 'spark', not 'Hive'"):
        spectre.compile(HALF, dialect="Hive")


def test_without_a_session_timestamps_are_seen_in_utc():
    noon = pa.array([12 * 3600], pa.timestamp("s", "Asia/Tokyo"))
    assert [evaluate("HOUR(t)", dialect=d, t=noon)[0].as_py() for d in ("trino", "spark")] == [
        21,
        12,
    ]


def test_array_agg_drops_null_structs():
    table = pa.table({"place": [{"zip": 1}, None, {"zip": 2}]})
    query = spectre.compile("MEASURES ARRAY_AGG(place) AS x PATTERN (A+)", dialect="spark")
    assert query.run(table)["x"].to_pylist() == [[{"zip": 1}, {"zip": 2}]]


def test_the_dialect_is_part_of_the_query():
    query = pickle.loads(pickle.dumps(spectre.compile(HALF, dialect="spark")))
    assert query.run(SEVEN)["half"].to_pylist() == [3.5]
    assert repr(query) == f"spectre.compile({HALF!r}, dialect='spark')"
    assert query.explain(SEVEN).startswith("Dialect     spark\n")
    assert "ialect" not in repr(default := spectre.compile(HALF)) + default.explain(SEVEN)


def test_a_query_that_was_pickled_before_there_were_dialects_loads():
    """Of `compile("MEASURES v / :by AS half PATTERN (A)", params={"by": 2})`."""
    stored = Path(__file__).parents[1] / "stored/query/0.1.0.pickle"
    assert pickle.loads(stored.read_bytes()).run(SEVEN)["half"].to_pylist() == [3]


@pytest.mark.parametrize(("taken", "other"), [("trino", "spark"), ("spark", "trino")])
def test_a_snapshot_restores_only_in_its_dialect(taken, other):
    snapshot = spectre.compile(HALF, dialect=taken).stream(SEVEN.schema).snapshot()
    spectre.compile(HALF, dialect=taken).restore(snapshot)
    with pytest.raises(spectre.DataError, match=f"in the dialect '{taken}', and .* '{other}'"):
        spectre.compile(HALF, dialect=other).restore(snapshot)
