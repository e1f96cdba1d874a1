"""Operators and functions, run by the core."""

import datetime as dt
import math
import re
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest

import spectre
from tests.language.support import evaluate

ROW = {
    "i": [7],
    "f": [2.5],
    "d": pa.array([Decimal("-12.35")], pa.decimal128(6, 2)),
    "s": ["añb€c"],
    "ts": pa.array([dt.datetime(2024, 1, 31, 13, 45, 30, 123000)], pa.timestamp("ms")),
    "day": [dt.date(2021, 1, 3)],
    "none": pa.array([None], pa.int64()),
}
VALUES = {
    "-i / 2": -3,
    "-i % 4": -3,
    "i / 2.0": Decimal("3.5"),
    "f / 0": math.inf,
    "f % 1": 0.5,
    "d * d": Decimal("152.5225"),
    "d / 2": Decimal("-6.18"),
    "d % 5": Decimal("-2.35"),
    "ABS(d) - -d": Decimal("0.00"),
    "i IN (1, NULL)": None,
    "i IN (none, 7.0)": True,
    "i NOT BETWEEN none AND 3": True,
    "none = 2.5": None,
    "none IS DISTINCT FROM NULL": False,
    "none <=> i": False,
    "f * NAN() IS DISTINCT FROM NAN()": False,
    "(none > 1) IS NOT TRUE": True,
    "CASE i WHEN 1 THEN 1 / 0 WHEN 7 THEN 0.5 END": Decimal("0.5"),
    "CASE WHEN none > 1 THEN 'a' END": None,
    "DECODE(none, 1, 'one', NULL, 'none', 'other')": "none",
    "IFF(i > 1, f, i)": 2.5,
    "NVL(none, d)": Decimal("-12.35"),
    "NVL2(none, 1, 2)": 2,
    "NULLIF(i, 7)": None,
    "GREATEST(i, f, d)": 7.0,
    "LEAST(i, none)": None,
    "TRY(i / 0)": None,
    "NULL": None,
    "CAST(f AS INT)": 3,
    "CAST(-f AS BIGINT)": -3,
    "CAST(d AS DECIMAL(3, 1))": Decimal("-12.4"),
    "CAST(f * 0.402 AS DECIMAL(4, 3))": Decimal("1.005"),
    "CAST(d AS DOUBLE)": -12.35,
    "CAST(f + 0.1 AS REAL)": 2.5999999046325684,
    "CAST(i > 1 AS INT)": 1,
    "CAST(d AS BOOLEAN)": True,
    "CAST(' -42 ' AS TINYINT)": -42,
    "CAST('1.255e1' AS DECIMAL(4, 1))": Decimal("12.6"),
    "CAST('-Infinity' AS DOUBLE)": -math.inf,
    "CAST('False' AS BOOLEAN)": False,
    "TRY_CAST(s AS INT)": None,
    "TRY_CAST('soon' AS DATE)": None,
    "CAST(d / 100 AS VARCHAR)": "-0.12",
    "CAST(f * 100 AS VARCHAR)": "2.5E2",
    "CAST(s AS VARCHAR(2))": "añ",
    "CAST(ts AS VARCHAR)": "2024-01-31 13:45:30.123",
    "CAST(day - ts AS VARCHAR)": "-1123 13:45:30.123",
    "CAST(ts AS TIME(0))": dt.time(13, 45, 30),
    "CAST(ts AS DATE)": dt.date(2024, 1, 31),
    "CAST(day || 'T01:30:00.5+02:00' AS TIMESTAMP)": dt.datetime(2021, 1, 2, 23, 30, 0, 500000),
    "ROUND(d, 1)": Decimal("-12.40"),
    "ROUND(d)": Decimal(-12),
    "ROUND(i * 50, -2)": 400,
    "ROUND(-f)": -3.0,
    "TRUNCATE(f / 3, 2)": 0.83,
    "FLOOR(d)": Decimal(-13),
    "CEIL(d)": Decimal(-12),
    "SIGN(d)": Decimal(-1),
    "POWER(i, 2) + SQRT(16) + LOG(2, 8) + LN(E())": 57.0,
    "BITWISE_XOR(i, BITWISE_NOT(2))": -6,
    "s || i || f || TRUE": "añb€c72.5true",
    "CONCAT_WS('-', s, none, i)": "añb€c-7",
    "LENGTH(s) * 10 + OCTET_LENGTH(s)": 58,
    "UPPER(s) || LOWER(s || 'Ä')": "AÑB€Cañb€cä",
    "SUBSTRING(s FROM 2 FOR 3)": "ñb€",
    "SUBSTR(s, -2) || SUBSTR(s, 0) || SUBSTR(s, -9)": "€c",
    "SUBSTR(TO_UTF8(s), 2, 2)": "ñ".encode(),
    "LEFT(s, 2) || RIGHT(s, 2)": "añ€c",
    "TRIM(BOTH 'c€a' FROM s) || TRIM(' x\t')": "ñbx",
    "LPAD(s, 8, 'é-') || RPAD(s, 2)": "é-éañb€cañ",
    "REPLACE(s, '€', '') || REPLACE('ab', '', '.')": "añbc.a.b.",
    "REVERSE(s) || REPEAT('x', 2)": "c€bñaxx",
    "POSITION('€' IN s) + STRPOS(s, 'z')": 4,
    "SPLIT_PART(s, 'b', 2)": "€c",
    "SPLIT('a,,b', ',')": ["a", "", "b"],
    "CHR(CODEPOINT(SUBSTR(s, 4)))": "€",
    "s ILIKE 'AÑ_€%'": True,
    "'5%' LIKE '_!%' ESCAPE '!'": True,
    "s RLIKE '^a.b' AND REGEXP_LIKE(s, 'Ñ', 'i')": True,
    "REGEXP_LIKE(s, SUBSTR(s, 2, 2) || '$')": False,
    r"REGEXP_REPLACE(s, '(\pL)(€)', '$2\$$1')": "añ€$bc",
    "REGEXP_EXTRACT(s, '[(ñ]+(?:b)((x)|(?P<n>.))', 3)": "€",
    "REGEXP_EXTRACT(s, 'a(x)?', 1)": None,
    "REGEXP_EXTRACT(s, 'z')": None,
    "REGEXP_COUNT(s, '[a-c]') * 10 + REGEXP_COUNT(s, '^.')": 31,
    "ARRAY[i, none, 0.5]": [7, None, Decimal("0.5")],
    "ARRAY[i, 1] = ARRAY[7e0, 1e0]": True,
    "ARRAY[i, none] = ARRAY[7, 1]": None,
    "ARRAY[i, 1] < ARRAY[7, 2]": True,
    "ARRAY[i, 2][2] + ELEMENT_AT(ARRAY[i], -1) + CARDINALITY(ARRAY[])": 9,
    "CONTAINS(ARRAY[1, i], 7.0)": True,
    "CONTAINS(ARRAY[1, none], 7)": None,
    "ARRAY_JOIN(ARRAY[d, none] || 1, '/', '?')": "-12.35/?/1.00",
    "ARRAY_DISTINCT(ARRAY[i, 1, 7]) || ARRAY_SORT(ARRAY[none, i, 1])": [7, 1, 1, 7, None],
    "ts + INTERVAL '1' MONTH": dt.datetime(2024, 2, 29, 13, 45, 30, 123000),
    "day - INTERVAL '1-2' YEAR TO MONTH": dt.date(2019, 11, 3),
    "day + INTERVAL '2' DAY + 1": dt.date(2021, 1, 6),
    "day + INTERVAL '90' MINUTE": dt.datetime(2021, 1, 3, 1, 30),
    "day - DATE '2021-01-01' = 2": True,
    "INTERVAL '5' SECOND / 2 + i * INTERVAL '1' SECOND": dt.timedelta(seconds=9.5),
    "TIME '23:00' + INTERVAL '2' HOUR": dt.time(1),
    "ARRAY[YEAR(day), YOW(day), WEEK(day), DOW(day), DOY(day)]": [2021, 2020, 53, 7, 3],
    "ARRAY[HOUR(ts), EXTRACT(MINUTE FROM ts), SECOND(ts), MILLISECOND(ts)]": [13, 45, 30, 123],
    "EXTRACT(HOUR FROM day - ts)": -13,
    "DATE_TRUNC('week', ts)": dt.datetime(2024, 1, 29),
    "FLOOR(ts TO HOUR)": dt.datetime(2024, 1, 31, 13),
    "DATEADD(quarter, -1, day)": dt.date(2020, 10, 3),
    "TIMESTAMPDIFF(MONTH, day, ts)": 36,
    "DATE_DIFF('day', ts, '2024-02-01') * 10 + DATEDIFF(day, ts, '2024-02-01')": 1,
    "LAST_DAY(ts + INTERVAL '1' DAY)": dt.date(2024, 2, 29),
    """TO_CHAR(ts, 'dd Mon YYYY "at" HH12:MI:SS.FF3 AM')""": "31 Jan 2024 at 01:45:30.123 PM",
    "DATE_FORMAT(ts, 'yyyy-MM-dd''T''HH:mm') || DAYNAME(ts)": "2024-01-31T13:45Wed",
    "TO_DATE('01-apr-11', 'DD-MON-YY')": dt.date(2011, 4, 1),
    "TO_DATE('2024/02/01 09', 'YYYY/MM/DD HH24')": dt.datetime(2024, 2, 1, 9),
    "TO_TIMESTAMP(i || '.02.2024 10:30', 'dd.MM.yyyy HH:mm')": dt.datetime(2024, 2, 7, 10, 30),
    "TRY(DATE_PARSE('2024-02-3' || i % 7, '%Y-%m-%d'))": None,
    "TO_TIMESTAMP_NTZ(i, 3)": dt.datetime(1970, 1, 1, 0, 0, 0, 7000),
    "HOUR(FROM_ISO8601_TIMESTAMP('2024-01-31T10:00:00+02:00'))": 8,
    "HOUR(CONVERT_TIMEZONE('Europe/Berlin', 'America/New_York', ts))": 7,
    "TRUNC(ts, 'MM') + NUMTODSINTERVAL(f, 'hour')": dt.datetime(2024, 1, 1, 2, 30),
    "DIV0(i, 0) + DIV0(i, 2) + DIV0NULL(i, none)": 3.5,
    "ISNULL(NULLIFZERO(i - 7))": True,
    "DATE_FORMAT(ts, '%a %e %M %y, %T.%f%%')": "Wed 31 January 24, 13:45:30.123000%",
    "TO_UNIXTIME(ts)": 1706708730.123,
    "FROM_UNIXTIME(f)": dt.datetime(1970, 1, 1, 0, 0, 2, 500000, dt.timezone.utc),
    "HOUR(ts AT TIME ZONE 'Asia/Tokyo') + HOUR(AT_TIMEZONE(ts, '-03:30'))": 32,
}


@pytest.mark.parametrize("expression", VALUES)
def test_value(expression):
    (value,), expected = evaluate(expression, **ROW).to_pylist(), VALUES[expression]
    assert (type(value), value) == (type(expected), expected)
    assert not isinstance(value, Decimal) or str(value) == str(expected)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("i / (i - 7)", "division by zero"),
        ("d % 0", "division by zero"),
        ("i * 9223372036854775807", "overflow"),
        (f"i * {'9' * 38}", "overflow"),
        ("CAST(i * 100 AS TINYINT)", "range"),
        ("CAST(d AS DECIMAL(3, 2))", "range"),
        ("CAST(f / 0 AS INT)", "infinity"),
        ("CAST(s AS DOUBLE)", "cannot read 'añb€c'"),
        ("CAST(day || '1' AS DATE)", "as a date"),
        ("ARRAY[i][2]", "outside the array"),
        ("s LIKE s ESCAPE 'a'", "escape character"),
        ("REGEXP_LIKE(s, s || '(')", "Invalid regular expression"),
        ("REPEAT(s, i * 10000000)", "16 MiB"),
    ],
)
def test_a_failure_names_its_cause_but_only_if_it_is_reached(expression, cause):
    with pytest.raises(spectre.DataError, match=re.escape(cause)):
        evaluate(expression, **ROW)
    assert evaluate(f"CASE WHEN i < 0 THEN {expression} END", **ROW).to_pylist() == [None]


def test_like_agrees_with_a_regular_expression_on_all_short_inputs():
    def words(alphabet):
        return ["".join(word) for n in range(5) for word in product(alphabet, repeat=n)]

    texts, patterns = zip(*product(words("aé"), words("aé%_")), strict=True)
    expected = [
        bool(re.fullmatch(pattern.replace("%", ".*").replace("_", "."), text))
        for text, pattern in zip(texts, patterns, strict=True)
    ]
    assert evaluate("s LIKE p", s=texts, p=patterns).to_pylist() == expected


def test_long_expressions_run():
    branches = " ".join(f"WHEN i <= {n} THEN {n}" for n in range(2000))
    numbers = [-1, 0, 15, 16, 999, 1000, 1999, 2000, None]
    found = evaluate(f"CASE {branches} ELSE -5 END", i=numbers).to_pylist()
    assert found == [0, 0, 15, 16, 999, 1000, 1999, -5, -5]
    assert evaluate(" + ".join(["i"] * 1000), i=[3]).to_pylist() == [3000]


AGGREGATES = {
    "COUNT()": 4,
    "COUNT(B.*)": 3,
    "COUNT(DISTINCT v)": 2,
    "COUNT_IF(v > 1)": 1,
    "SUM(DISTINCT v)": 5,
    "AVG(B.v)": 2.5,
    "AVG(v * 1.0)": Decimal("2.0"),
    "AVG(B.v * INTERVAL '1' SECOND)": dt.timedelta(seconds=2.5),
    "VAR_POP(v)": 2.0,
    "STDDEV(v)": math.sqrt(3),
    "STDDEV(A.v)": None,
    "SUM(C.v)": None,
    "MAX(s) || MIN_BY(s, v) || MAX_BY(s, v) || ANY_VALUE(B.s)": "dadb",
    "BOOL_AND(v < 4) OR NOT BOOL_OR(v = 4)": False,
    "ARRAY_AGG(v)": [1, None, 1, 4],
    "LISTAGG(v, ', ') WITHIN GROUP (ORDER BY s)": "1, 1, 4",
    "ARRAY_JOIN(ARRAY_AGG(CLASSIFIER()), '')": "ABBB",
    "MATCH_SEQUENCE_NUMBER()": 4,
    "MATCH_ROWTIME() || match_number || classifier": "d1B",
    "LAG(A.v, 1, -1) + LAG(v, 2, -1)": None,
    "LEAD(v, 1, -1)": -1,
}


@pytest.mark.parametrize("expression", AGGREGATES)
def test_aggregate(expression):
    table = pa.table({"s": list("abcd"), "v": [1, None, 1, 4]})
    query = spectre.compile(f"ORDER BY s MEASURES {expression} AS x PATTERN (A B+ C?)")
    assert query.run(table)["x"].to_pylist() == [AGGREGATES[expression]]
