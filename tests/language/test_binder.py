import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spectre.language.expressions import HostCall, Place
from tests.language.support import condition, plan, refusal


def names(text):
    return [output.name for output in plan(text).outputs]


def test_columns_come_in_the_standards_order_and_keep_their_spelling():
    start = "PARTITION BY SYMBOL ORDER BY V MEASURES 1 AS One"
    assert names(f"{start} PATTERN (A)") == ["symbol", "One"]
    rest = ["ts", "open", "close", "price", "tags", "place"]
    assert names(f"{start} ALL ROWS PER MATCH PATTERN (A)") == ["symbol", "v", "One", *rest]


def test_default_measures():
    window = "PATTERN (A) WITHIN 5 EVENTS FROM A"
    assert names(f"ORDER BY ts, v {window}") == ["match_number", "first_ts", "last_ts", "events"]
    assert names(f"PARTITION BY symbol {window}") == ["symbol", "match_number", "events"]


def test_the_outer_select():
    inner = "FROM t MATCH_RECOGNIZE (PARTITION BY symbol MEASURES 1 a, 2 b PATTERN (A))"
    assert names(f"SELECT m.B AS x, a y, m.* {inner} AS m;") == ["x", "y", "symbol", "a", "b"]
    assert names(f"SELECT r, p {inner} m (p, q, r)") == ["r", "p"]
    assert "output columns are symbol, a, b" in refusal(f"SELECT ►close {inner}")


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("►PATTERN (A)", "add MEASURES"),
        ("MEASURES 1 AS ►v ALL ROWS PER MATCH PATTERN (A)", "two columns named 'v'"),
        ("PATTERN (A) DEFINE A AS ►Z.v > 1", "Z is no variable"),
        ("PATTERN (A) DEFINE A AS ►B.v > 1, B AS B.v > 1", "B is no variable"),
        ("PATTERN (A) DEFINE A AS A.place.►cty = 'x'", "Did you mean city?"),
        ('PATTERN (A) DEFINE A AS symbol = ►"IBM"', "single quotes"),
        ("PATTERN (A) DEFINE A AS ►v", "must be BOOLEAN"),
        ("PATTERN (A) DEFINE A AS ►symbol > 1", "cannot compare VARCHAR with INTEGER"),
        ("PATTERN (A) DEFINE A AS ►ts - ts > 1", "write an INTERVAL"),
        ("PATTERN (A) DEFINE A AS ►ts > '2024-02-30'", "day is out of range"),
        ("PATTERN (A) DEFINE A AS ►REGEXP_LIKE(symbol, '(')", "Invalid regular expression"),
        ("MEASURES ►symbol + symbol AS x PATTERN (A)", "joined with ||"),
        ("MEASURES ►SUM(symbol) AS x PATTERN (A)", "SUM takes a number or an interval"),
        ("MEASURES ►ts AT TIME ZONE 'Mars' AS x PATTERN (A)", "no time zone 'Mars'"),
        ("ORDER BY ►tags MEASURES 1 x PATTERN (A)", "cannot compare"),
        ("ORDER BY v MEASURES 1 x PATTERN (A) WITHIN ►5 SECONDS", "bare number"),
        ("ORDER BY ts MEASURES 1 x PATTERN (A) WITHIN ►5", "add a unit"),
    ],
)
def test_errors_that_need_the_schema(marked, words):
    assert words in refusal(marked)


def test_columns_that_differ_only_in_case():
    schema = pa.schema({"px": pa.int8(), "PX": pa.int8()})
    assert condition("px < PX", schema) == "lt(px, PX)"
    assert "any of the columns" in refusal("MEASURES ►Px AS x PATTERN (A)", schema)


@pytest.mark.parametrize(
    ("type", "size", "expected"),
    [
        (pa.timestamp("ns"), "90 SECONDS", (90 * 10**9, 0, 1)),
        (pa.timestamp("s"), "500 MILLISECONDS FROM EVERY 0.2 SECONDS", (5, 2, 10)),
        (pa.timestamp("ms"), "INTERVAL '1 02:00' DAY(2) TO MINUTE", (93_600_000, 0, 1)),
        (pa.timestamp("s"), "INTERVAL '1 hour, 30 minutes'", (5400, 0, 1)),
        (pa.timestamp("us"), ":delta FROM EVERY :words", (1_500_000, 120_000_000, 1)),
        (pa.date32(), "36 HOURS", (3, 0, 2)),
        (pa.date64(), "1 DAY", (86_400_000, 0, 1)),
        (pa.decimal128(9, 2), "1.5", (150, 0, 1)),
        (pa.int64(), "9007199254740993", (9007199254740993, 0, 1)),
        (pa.float32(), "0.25 FROM EVERY 2", (0.25, 2.0, 1)),
    ],
)
def test_sizes_are_exact_in_the_unit_of_the_key(type, size, expected):
    text = f"ORDER BY k MEASURES 1 x PATTERN (A) WITHIN {size}"
    params = {"delta": dt.timedelta(seconds=1.5), "words": "2 minutes"}
    window = plan(text, pa.schema({"k": type}), **params).window
    assert (window.size, window.hop, window.scale) == expected


@pytest.mark.parametrize(
    ("text", "lowered"),
    [
        ("close < 0.02 * open", "lt(close, mul(0.02, open))"),
        ("close < (1 + 0.02) * open", "lt(close, mul(1.02, open))"),
        ("2.5 < v", "gt(v, 2)"),
        ("v >= 2.5", "ge(v, 3)"),
        ("price > 3", "gt(price, 300)"),
        ("ts - A.ts < INTERVAL '5' MINUTE", "lt(sub(ts, ts), 300)"),
        ("ts >= '1970-01-02'", "ge(ts, 86400)"),
        ("symbol NOT IN ('a', 'b', 'a')", "not(in(symbol, b'a', b'b'))"),
        ("symbol LIKE 'A%'", "starts_with(symbol, b'A')"),
        ("UPPER(place.city) = 'X'", "eq(UPPER(place.city), b'X')"),
    ],
)
def test_constants_move_to_the_column(text, lowered):
    assert condition(text) == lowered


@pytest.mark.parametrize(
    ("text", "value", "lowered"),
    [
        ("v = :x", np.int16(3), "eq(v, 3)"),
        ("close = :x", np.float32(0.5), "eq(close, 0.5)"),
        ("price = :x", Decimal("1E+1"), "eq(price, 1000)"),
        ("price = :x", 0.1, "eq(price, 10)"),
        ("symbol = :x", "' OR 1 = 1 --", 'eq(symbol, b"\' OR 1 = 1 --")'),
        ("v IN :x", np.array([1, 2]), "in(v, 1, 2)"),
        ("v IN (:x, 9)", range(2), "in(v, 0, 1, 9)"),
        ("v IN :x", [], "False"),
        ("ts = :x", dt.date(1970, 1, 2), "eq(ts, 86400)"),
        ("ts = :x", dt.datetime.fromisoformat("1970-01-01T02:00+01:00"), "eq(ts, 3600)"),
        ("ts > :x", pd.Timestamp(2 * 10**9 - 1), "gt(ts, 1)"),
        ("ts >= :x", np.datetime64(10**9 + 1, "ns"), "ge(ts, 2)"),
        ("ts - ts = :x", np.timedelta64(2, "m"), "eq(sub(ts, ts), 120)"),
    ],
)
def test_parameters_are_data(text, value, lowered):
    assert condition(text, x=value) == lowered


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("B.v", Place()),
        ("U.v", Place()),
        ("A.v", Place(frozenset({0}))),
        ("PREV(B.v, 2)", Place(shift=-2)),
        ("LAST(B.v, 1)", Place(frozenset({1}), index=1)),
        ("LEAD(FIRST_VALUE(U.v, 3))", Place(frozenset({0, 1}), False, 3, shift=1)),
    ],
)
def test_navigation_reaches_each_column(text, place):
    bound = plan(f"MEASURES 1 x PATTERN (A B) SUBSET U = (A, B) DEFINE B AS {text} > 0")
    assert bound.variables[1].condition.args[0].at == place


def test_a_kernel_on_a_column_is_one_derived_input_and_otherwise_a_host_call():
    bound = plan(
        "MEASURES INITCAP(A.symbol || B.symbol) AS x PATTERN (A B) "
        "DEFINE B AS LOWER(A.symbol) = lower(PREV(symbol))"
    )
    left, right = bound.variables[1].condition.args
    assert left.input is right.input
    assert left.at != right.at
    assert isinstance(bound.outputs[0].value, HostCall)


@pytest.mark.parametrize(
    ("text", "can_fail"),
    [("v + 1", True), ("place.zip * 2", False), ("close / 0", False), ("v / 2", False),
     ("v / -1", True), ("v % v", True), ("price * price", False), ("CAST(v AS INT)", True)],
)  # fmt: skip
def test_calls_say_whether_they_can_fail(text, can_fail):
    call = plan(f"MEASURES {text} AS x PATTERN (A)").outputs[0].value
    assert (call.can_fail, call.source) == (can_fail, text)
