"""The Python interface, as a user meets it."""

import copy
import datetime as dt
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import spectre
from tests import older

RISES = """PARTITION BY symbol ORDER BY ts MEASURES A.price AS low, B.price AS high
PATTERN (A B) DEFINE B AS price > A.price + :gap"""
PRICES = pa.table({"ts": [2, 1, 3, 4], "symbol": list("aaba"), "price": [9.0, 5.0, 1.0, 2.0]})
FOUND = [{"symbol": "a", "low": 5.0, "high": 9.0}]

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
BIG = Decimal("1234567890123456789012345678901234.0001")
# Two values of each type, the smaller first. Some lie closer than a double can tell.
ORDERED = [
    *(pa.array([1, 127], name) for name in INTEGERS),
    pa.array([2**63 - 2, 2**63 - 1]),
    pa.array([2**64 - 2, 2**64 - 1], pa.uint64()),
    older.halves([-0.5, 1.5]),
    *(pa.array([-0.5, 1.5]).cast(name) for name in ("float32", "float64")),
    *(pa.array([1, 2]).cast(pa.string()).cast(t(9, 2)) for t in (older.decimal32, older.decimal64)),
    *(
        pa.array([BIG, Decimal(f"{BIG}"[:-1] + "2")], t(38, 4))
        for t in (pa.decimal128, pa.decimal256)
    ),
    pa.array([False, True]),
    *(
        pa.array(["a text too long to be inline", "é"], type)
        for type in (pa.string(), pa.large_string(), older.STRING_VIEW, pa.binary())
    ),
    *(
        pa.array([b"\0a", b"\xffa"], t)
        for t in (pa.large_binary(), older.BINARY_VIEW, pa.binary(2))
    ),
    pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int8()), ["z", "b"]),
    *(pa.array([dt.date(1969, 12, 31), dt.date(2025, 1, 1)], t) for t in ("date32", "date64")),
    *(
        pa.array([1741986300, 1741986301], pa.timestamp(unit, zone))
        for unit, zone in [("s", None), ("ms", "UTC"), ("us", "+05:30"), ("ns", "Europe/Berlin")]
    ),
    pa.array([1741986300123456789, 1741986300123456790], pa.timestamp("ns")),
    pa.array([1, 2], pa.time64("us")),
    pa.array([-1, 2], pa.duration("ms")),
]
OTHERS = [
    pa.array([[1, None], []]),
    pa.array([["x"], ["y"]], pa.large_list(older.STRING_VIEW)),
    pa.array([[1.0, 2.0], [3.0, 4.0]], pa.list_(pa.float32(), 2)),
    pa.array([{"a": 1}, {"a": None}]),
    pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    pa.array([(1, 2, 3), (4, 5, 6)], pa.month_day_nano_interval()),
    pa.array([b"0" * 16, b"1" * 16], older.UUID),
]


def layouts(pair):
    """Each holds low, high, NULL, high, low, high."""
    low, high, null = pair[:1], pair[1:], pa.nulls(1, pair.type)
    parts = [low, high, null, high, low, high]
    yield pa.chunked_array([pa.concat_arrays(parts)])
    yield pa.chunked_array([pa.concat_arrays([null, high, high, *parts, low])[3:9]])
    yield pa.chunked_array([low[:0], *parts[:2], pa.concat_arrays(parts)[2:]])


@pytest.fixture(scope="module")
def rises():
    return spectre.compile(RISES, params={"gap": 1})


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_batches()[0],
        pa.Table.to_reader,
        pa.Table.to_pandas,
        lambda table: table.to_pandas(categories=["symbol"]).set_index("ts"),
        lambda table: table.to_pandas().sort_values("price"),
        pl.from_arrow,
        lambda table: pl.from_arrow(table).cast({"symbol": pl.Categorical}),
        duckdb.from_arrow,
    ],
    ids=["batch", "reader", "pandas", "indexed", "sorted", "polars", "categorical", "duckdb"],
)
def test_tables_of_other_libraries(rises, convert):
    assert "Windows" in rises.explain(convert(PRICES))
    assert rises.run(convert(PRICES)).to_pylist() == FOUND


@pytest.mark.parametrize("pair", ORDERED, ids=lambda pair: str(pair.type))
def test_a_column_is_compared_grouped_sorted_and_returned_exactly(pair):
    compared = spectre.compile(
        "MEASURES B.i AS i, B.v AS v, MIN(v) AS least PATTERN (A B) DEFINE B AS v > PREV(v)"
    )
    grouped = spectre.compile("PARTITION BY v MEASURES ARRAY_AGG(i) AS rows PATTERN (A+)")
    ordered = spectre.compile("ORDER BY v DESC MEASURES ARRAY_AGG(i) AS rows PATTERN (A+)")
    low, high = pair.to_pylist()
    for column in layouts(pair):
        table = pa.table({"i": range(6), "v": column})
        found = compared.run(table)
        assert found.to_pylist() == [{"i": i, "v": high, "least": low} for i in (1, 5)]
        assert found["v"].type == pair.type
        assert sorted(grouped.run(table)["rows"].to_pylist()) == [[0, 4], [1, 3, 5], [2]]
        assert ordered.run(table)["rows"].to_pylist() == [[1, 3, 5, 0, 4, 2]]
    nulls = pa.table({"i": range(3), "v": pa.nulls(3, pair.type)})
    assert grouped.run(nulls).to_pylist() == [{"v": None, "rows": [0, 1, 2]}]
    for table in (nulls, nulls[:0], pa.Table.from_batches([], nulls.schema)):
        assert compared.run(table) == found.schema.empty_table()


@pytest.mark.parametrize("pair", OTHERS, ids=lambda pair: str(pair.type))
def test_any_other_column_passes_through(pair):
    query = spectre.compile("MEASURES PREV(v) AS before ALL ROWS PER MATCH PATTERN (A+)")
    for column in [*layouts(pair), pa.nulls(2, pair.type), pair[:0]]:
        found, given = query.run(pa.table({"v": column})), column.to_pylist()
        assert found.schema.types == [pair.type] * 2
        assert found.to_pydict() == {"before": [None, *given][: len(given)], "v": given}


def test_a_query_can_be_pickled_copied_and_shared_by_threads(rises):
    queries = [rises, rises, rises, pickle.loads(pickle.dumps(rises)), copy.deepcopy(rises)]
    tables = [PRICES, PRICES.append_column("more", PRICES["ts"])] * 20
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(spectre.Query.run, queries * 8, tables)
    assert [each.to_pylist() for each in results] == [FOUND] * 40


def test_profile_adds_statistics(rises):
    found, stats = rises.profile(PRICES, strategy="sequential")
    assert (found.to_pylist(), stats.events, stats.matches) == (FOUND, 4, 1)
    assert stats.groups_created >= stats.groups_completed == 1


def test_a_wrong_query_and_a_missing_column_are_pointed_at(rises):
    with pytest.raises(spectre.QueryError) as wrong:
        spectre.compile("ORDER BY ts\nPATTERN (A B+ DEFINE B AS x >")
    assert wrong.value.line == 2
    with pytest.raises(spectre.QueryError, match="Did you mean prices") as missing:
        rises.run(PRICES.rename_columns(["ts", "symbol", "prices"]))
    *_, line, caret = str(pickle.loads(pickle.dumps(missing.value))).splitlines()
    assert line[caret.index("^") :].startswith("price AS low")


def test_bad_data_is_reported_with_its_row_in_the_input():
    query = spectre.compile("ORDER BY ts DESC MEASURES 1 / (ts - 1) AS r PATTERN (A)")
    with pytest.raises(spectre.DataError, match="row 2: division by zero"):
        query.run(PRICES)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("prices.csv", {}),
        (pl.from_arrow(PRICES).lazy(), {}),
        (PRICES["ts"], {}),
        (PRICES, {"workers": 0}),
        (PRICES, {"strategy": "fast"}),
        (PRICES, {"as_of": "noon"}),
    ],
)
def test_wrong_arguments_are_spectre_errors(rises, data, options):
    with pytest.raises(spectre.SpectreError):
        rises.run(data, **options)


def test_importing_loads_nothing_heavy():
    script = "import sys, spectre; print(*sys.modules)"
    root = Path(spectre.__file__).parents[1]
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    assert "spectre._core" in loaded
    assert not {"pyspark", "matplotlib", "scipy", "pandas"} & set(loaded)


def test_a_window_that_its_anchor_rules_out_does_not_reach_until():
    text = "MEASURES B.v AS v PATTERN (^ A B) WITHIN 2 EVENTS UNTIL 1 / v > 1"
    assert spectre.compile(text).run(pa.table({"v": [3, 2, 1, 0]}))["v"].to_pylist() == [2]


def test_a_window_that_limit_has_ended_needs_no_row_to_skip_to():
    text = """MEASURES A.v AS v AFTER MATCH SKIP TO A PATTERN (A)
        WITHIN 2 EVENTS FROM EVERY 2 EVENTS LIMIT 1 PER WINDOW"""
    assert spectre.compile(text).run(pa.table({"v": [1, 2, 3, 4]}))["v"].to_pylist() == [1, 3]


@pytest.mark.parametrize("option", [{"strategy": "quick"}, {"workers": 0}])
def test_a_wrong_option_leaves_a_reader_unread(option):
    query, reader = spectre.compile("MEASURES v AS v PATTERN (A)"), pa.table({"v": [1]}).to_reader()
    with pytest.raises((spectre.SpectreError, ValueError)):
        query.run(reader, **option)
    assert len(query.run(reader)) == 1
