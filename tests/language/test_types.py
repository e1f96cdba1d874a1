"""Every type and layout of column, run by the core and compared with Python's exact arithmetic."""

import datetime as dt
import math
import operator
import random
import uuid
from decimal import Decimal
from fractions import Fraction
from itertools import product
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spectre
from tests import older
from tests.language.support import evaluate

INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
WORDS = ["", "a", "a long string, not inlined", "é"]
# Each is in ascending order.
COLUMNS = [
    *(pa.array([0, 1, 2, 127], type) for type in INTEGERS),
    older.halves([-1.5, 0, 0.25, 8]),
    *(pa.array([-1.5, 0, 0.25, 8], name) for name in ("float32", "float64")),
    *(
        pa.array(map(Decimal, ["-9.99", "0", "0.01", "5"]), make(7, 2))
        for make in (older.decimal32, older.decimal64, pa.decimal128, pa.decimal256)
    ),
    *(pa.array(WORDS, type) for type in (pa.string(), pa.large_string(), older.STRING_VIEW)),
    *(pa.array(WORDS, type) for type in (pa.binary(), pa.large_binary(), older.BINARY_VIEW)),
    pa.array([b"aa", b"ab", b"b\0", b"\xff\xff"], pa.binary(2)),
    pa.array([uuid.UUID(int=n).bytes for n in range(4)], older.UUID),
    pa.array(WORDS).dictionary_encode(),
    pa.array([1, 5, 6, 9]).dictionary_encode(),
    pc.run_end_encode(pa.array([1, 5, 6, 9])),
    *(pa.array([dt.date(y, 2, 3) for y in (1, 1969, 1970, 9999)], t) for t in ("date32", "date64")),
    *(
        pa.array([-1000, 0, 1000, 10**9], pa.timestamp(unit, zone))
        for unit in UNITS
        for zone in (None, "America/New_York")
    ),
    pa.array([0, 1, 2, 86399], pa.time32("s")),
    pa.array([-5, 0, 1, 2], pa.duration("us")),
]


def measures(text, table, pattern="A+", rows="ALL ROWS"):
    return spectre.compile(f"MEASURES {text} {rows} PER MATCH PATTERN ({pattern})").run(table)


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_a_type_compares_aggregates_and_passes_through_in_any_layout(column):
    text = "PREV(x) AS before, x > PREV(x) AS rose, COUNT(DISTINCT x) AS n, MAX(x) = x AS top"
    pieces = pa.chunked_array([column[1:3], column[:0], column[:1], column[3:], column[3:]])
    result = measures(text, pa.table({"x": pieces}))
    assert result["before"].type == result["x"].type == column.type
    assert result["before"].to_pylist() == [None, *pieces.to_pylist()[:-1]]
    assert result["rose"].to_pylist() == [None, True, False, True, False]
    assert result["n"].to_pylist() == [1, 2, 3, 4, 4]
    assert result["top"].to_pylist() == [True, True, False, True, True]

    empty = measures(text, pa.table({"x": pa.chunked_array([], column.type)}))
    assert (empty.num_rows, empty.schema) == (0, result.schema)
    nulls = measures(text, pa.table({"x": pa.nulls(2, column.type)}))
    assert (nulls["rose"].null_count, nulls["n"].to_pylist()) == (2, [0, 0])


def test_other_types_pass_through():
    tags = pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int8()))
    table = pa.table({"tags": tags, "v": [2, 1, 3], "nothing": pa.nulls(3)})
    text = (
        "FIRST(tags) a, MAX_BY(tags, v) b, ARRAY_AGG(tags) c, COUNT(tags) d, NEXT(tags) IS NULL e, "
        "COALESCE(PREV(tags), FIRST(tags)) f, nothing g, SUM(nothing) + 1 h, ARRAY_AGG(tags)[1] i"
    )
    result = measures(text, table, rows="ONE ROW")
    first = [("a", 1)]
    expected = [first, [], tags.to_pylist(), 2, True, first, None, None, first]
    assert [column[0].as_py() for column in result.columns] == expected
    assert result["c"].type == pa.list_(tags.type)
    assert measures("TRY(MAX_BY(tags, 1 / (v - 1))) j", table)["j"].to_pylist() == [
        first,
        None,
        None,
    ]


def test_struct_fields_are_null_where_their_struct_is():
    inner = pa.array([{"y": 1}, {"y": 2}, {"y": 3}])
    outer = pa.StructArray.from_arrays([inner], ["x"], mask=pa.array([False, True, False]))
    assert evaluate("A.s.x.y + s.X.y", s=outer[1:]).to_pylist() == [None, 6]


def extremes(type):
    signed = pa.types.is_signed_integer(type)
    high = 2 ** (type.bit_width - signed) - 1
    return [-high - 1 if signed else 0, -1 if signed else 2, 0, 1, high - 1, high]


@pytest.mark.parametrize(("left", "right"), list(product(INTEGERS, repeat=2)), ids=str)
def test_integers_are_exact_or_overflow(left, right):
    a, b = zip(*product(extremes(left), extremes(right)), strict=True)
    text = "TRY(a + b) s, TRY(a - b) d, TRY(a * b) p, TRY(a / b) q, TRY(a % b) r, a < b l, a = b e"
    result = measures(text, pa.table({"a": pa.array(a, left), "b": pa.array(b, right)}), "A")
    fits = range(1 - 10**38, 10**38) if pa.uint64() in (left, right) else range(-(2**63), 2**63)
    for x, y, row in zip(a, b, result.to_pylist(), strict=True):
        quotient = int(Fraction(x, y)) if y else None
        exact = [x + y, x - y, x * y, quotient, x - quotient * y if y else None]
        assert [row[c] for c in "sdpqr"] == [n if n is None or n in fits else None for n in exact]
        assert (row["l"], row["e"]) == (x < y, x == y)


def test_nothing_exact_goes_through_a_double():
    big = 2**53 + 1
    assert evaluate(f"v = {big} AND v IN ({big}.0, 1) AND v > :f", {"f": 2.0**53}, v=[big])[
        0
    ].as_py()
    stamps = pa.array([1_700_000_000_000_000_001], pa.timestamp("ns"))
    assert evaluate("t > '2023-11-14 22:13:20'", t=stamps).to_pylist() == [True]
    table = pa.table({"v": [2**63 - 1, 2**63 - 1, 1 - 2**63]})
    assert measures("SUM(v) s", table, rows="ONE ROW")["s"].to_pylist() == [2**63 - 1]
    with pytest.raises(spectre.DataError, match="SUM"):
        measures("SUM(v) s", table)
    with pytest.raises(spectre.DataError, match="SUM"):
        measures("SUM(v) s", pa.table({"v": [Decimal(6 * 10**37)] * 2}))


@pytest.mark.parametrize(
    ("left", "right"), [((10, 2), (5, 4)), ((38, 0), (38, 20)), ((38, 18), (38, 18))], ids=str
)
def test_decimals_are_exact_and_round_half_away_from_zero(left, right):
    chance = random.Random(1)

    def column(precision, scale):
        sizes = (10 ** chance.randint(0, precision) for _ in range(300))
        numbers = [Decimal(f"{chance.randrange(1 - n, n)}e-{scale}") for n in sizes]
        return pa.array(numbers, pa.decimal128(precision, scale))

    a, b = column(*left), column(*right)
    pairs = [(Fraction(x), Fraction(y)) for x, y in zip(a.to_pylist(), b.to_pylist(), strict=True)]
    operations = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    for symbol, operation in operations.items():
        result = evaluate(f"TRY(a {symbol} b)", a=a, b=b)
        unit = 10**result.type.scale
        for (x, y), found in zip(pairs, result.to_pylist(), strict=True):
            exact = operation(x, y) if y or symbol != "/" else Fraction(10**38)
            size = math.floor(abs(exact) * unit + Fraction(1, 2))
            rounded = Fraction(size if exact > 0 else -size, unit)
            assert found == (rounded if size < 10**38 else None), (x, symbol, y)
    assert evaluate("a < b", a=a, b=b).to_pylist() == [x < y for x, y in pairs]
    assert evaluate("CAST(b AS DOUBLE)", b=b).to_pylist() == [float(y) for _, y in pairs]


def test_real_rounds_to_single_precision():
    reals = pa.array([0.1], pa.float32())
    assert evaluate("r = 0.1 AND r <> 0.1e0", r=reals).to_pylist() == [True]
    assert evaluate("r * 3", r=reals).chunk(0) == pc.multiply(reals, pa.scalar(3, pa.float32()))


@pytest.mark.parametrize(("left", "right"), list(product(UNITS, repeat=2)))
def test_timestamps_of_any_units_compare_without_overflow(left, right):
    a, b = zip(*product([-(2**63), -1000, -1, 0, 1, 10**6, 2**63 - 1], repeat=2), strict=True)
    columns = {"a": pa.array(a, pa.timestamp(left)), "b": pa.array(b, pa.timestamp(right))}
    expected = [x * UNITS[right] <= y * UNITS[left] for x, y in zip(a, b, strict=True)]
    assert evaluate("a <= b", **columns).to_pylist() == expected


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kathmandu", "-03:30"])
def test_a_timestamp_shows_the_clock_of_its_zone(unit, zone):
    info = dt.timezone(dt.timedelta(hours=-3.5)) if zone[0] == "-" else ZoneInfo(zone)
    changes = (
        -86_400,
        1_710_054_000,
        1_730_613_600,
    )  # Before 1970, and both of New York's in 2024.
    seconds = [change + 1800 * step for change in changes for step in range(-50, 50)]
    clocks = [dt.datetime.fromtimestamp(second, info) for second in seconds]
    column = pa.array([second * UNITS[unit] for second in seconds], pa.timestamp(unit, zone))

    def instants(expression):
        return evaluate(f"UNIX_TIMESTAMP({expression})", t=column).to_pylist()

    shown = evaluate("DATE_FORMAT(t, '%Y-%m-%d %H:%i %j')", t=column).to_pylist()
    assert shown == [clock.strftime("%Y-%m-%d %H:%M %j") for clock in clocks]
    midnights = [clock.replace(hour=0, minute=0, fold=0).timestamp() for clock in clocks]
    assert instants("DATE_TRUNC('day', t)") == midnights
    assert instants("DATE_ADD('day', 1, t)") == [(c + dt.timedelta(1)).timestamp() for c in clocks]
    noon = dt.datetime(2024, 3, 10, 12, tzinfo=info).timestamp()
    assert evaluate("t < '2024-03-10 12:00'", t=column).to_pylist() == [s < noon for s in seconds]


def test_the_calendar_agrees_with_python():
    days = [dt.date.fromordinal(n) for n in range(1, dt.date.max.toordinal(), 997)]
    text = "ARRAY[YEAR(d), MONTH(d), DAY(d), YOW(d), WEEK(d), DOW(d)]"
    expected = [[d.year, d.month, d.day, *d.isocalendar()] for d in days]
    assert evaluate(text, d=days).to_pylist() == expected
    assert evaluate("CAST(CAST(d AS VARCHAR) AS DATE)", d=days).to_pylist() == days


@pytest.mark.parametrize(
    "type", [pa.string(), pa.large_string(), older.STRING_VIEW, pa.dictionary("int8", "string")]
)
def test_kernels_read_every_layout_of_strings(type):
    words = pa.array(["x", "ab", None, "é", "ab", "ab"], type)
    column = pa.chunked_array([words[1:], words[:0], words[:1]])
    assert evaluate("UPPER(s)", s=column).to_pylist() == ["AB", None, "É", "AB", "AB", "X"]
