"""Columns of every type pass through a stream, and batches are fitted to its schema."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests import older
from tests.stream.feeding import bag, feed, net, picked

TEXTS = ["a", None, "a text that is too long to lie inline", ""]
NUMBERS = [1, None, 100, 7]
DECIMALS = [Decimal("1.5"), None, Decimal("-2.25"), Decimal(0)]
VALUES = [
    *(pa.array(NUMBERS, t) for t in ("int8", "uint16", "int32", "uint64", "float32", "float64")),
    *(pa.array(TEXTS, t) for t in ("string", "large_string", older.STRING_VIEW, "binary")),
    *(pa.array(DECIMALS, make(9, 2)) for make in (older.decimal32, pa.decimal128, pa.decimal256)),
    older.halves(NUMBERS),
    pa.array([True, None, False, True]),
    pa.nulls(4),
    pa.array([b"ab", None, b"cd", b"ab"], pa.binary(2)),
    *(pa.array([date(2025, 1, 2), None] * 2, t) for t in ("date32", "date64")),
    pa.array([time(1, 2), None] * 2, pa.time32("s")),
    pa.array([timedelta(1), None] * 2),
    pa.array([datetime(2025, 1, 2), None] * 2, pa.timestamp("ms", "Asia/Tokyo")),
    pa.array(TEXTS).dictionary_encode(),
    pa.array(TEXTS).dictionary_encode(null_encoding="encode"),
    pa.array(TEXTS).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.large_string())),
    pa.array(TEXTS).dictionary_encode().cast(pa.dictionary(pa.int32(), pa.string(), True)),
    pa.array(NUMBERS).dictionary_encode(),
    pc.run_end_encode(pa.array(NUMBERS)),
    pa.array([[1, None], None, [], [2]]),
    pa.array([{"x": "a"}, None, {"x": None}, {"x": "b"}]),
    pa.array([[("k", 1)], None, [], [("l", 2)]], pa.map_(pa.string(), pa.int8())),
    pa.array([b"u" * 16, None] * 2, older.UUID),
]


@pytest.mark.parametrize("values", VALUES, ids=lambda values: str(values.type))
def test_a_column_passes_through_snapshots_and_repairs(values):
    query = spectre.compile(
        """ORDER BY ts MEASURES A.v AS a, PREV(A.v) AS before, ARRAY_AGG(v) AS every,
        v IS NULL AS missing ALL ROWS PER MATCH PATTERN (A B C)"""
    )
    table = pa.table({"v": pa.chunked_array([values] * 3), "ts": range(12)})
    expected = query.run(table)
    stream = query.stream(table.schema, lateness=2)
    assert stream.output_schema == expected.schema
    batches = [table[at : at + 2] for at in range(0, 12, 2)]
    assert feed(query, stream, batches, restores=lambda: True) == expected.to_pylist()
    shuffled = [picked(table, rows) for rows in ([4, 5, 6, 7, 8, 9], [0, 11], [10, 3, 2], [1])]
    changes = feed(query, query.stream(table.schema, late="repair"), shuffled)
    assert net(changes) == bag(expected.to_pylist())


@pytest.mark.parametrize("values", VALUES, ids=lambda values: str(values.type))
@pytest.mark.parametrize("measure", ["PREV(v)", "v"])
def test_a_column_is_packed_away_with_its_key(values, measure):
    query = spectre.compile(
        f"PARTITION BY k ORDER BY ts MEASURES {measure} AS m, MATCH_NUMBER() AS n PATTERN (A)"
    )
    table = pa.table({"v": pa.chunked_array([values] * 3), "ts": range(12), "k": [*"abc"] * 4})
    restores = iter([False, False, False, True] * 3).__next__
    with tuned(resident_keys=0):
        rows = feed(query, query.stream(table.schema), table.to_batches(1), restores=restores)
    assert bag(rows) == bag(query.run(table).to_pylist())


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([-(2**63), 2**63 - 1, None, -1, 2**62, -(2**62) - 1]),
        pa.array([0.0, -0.0, float("nan"), -float("nan"), None, 1.5]),
        pa.array(["", None, "a" * 200, "\0", "b", "b"]),
        pa.array([True, False, None] * 2),
        pa.array([0, 10**37, -(10**37), None, 1, 1], pa.decimal128(38)),
    ],
    ids=lambda keys: str(keys.type),
)
def test_a_key_is_found_again_after_it_was_packed_away(keys):
    query = spectre.compile(
        """PARTITION BY k ORDER BY ts MEASURES MATCH_NUMBER() AS n
        PATTERN (A) DEFINE A AS PREV(REGEXP_LIKE(s, 'x')) IS NOT FALSE"""
    )
    table = pa.table({"k": pa.chunked_array([keys] * 4), "ts": range(24), "s": [*"xyxxxyxx"] * 3})
    restores = iter([False, True, False] * 8).__next__
    with tuned(resident_keys=0):
        rows = feed(query, query.stream(table.schema), table.to_batches(1), restores=restores)
    assert bag(rows) == bag(query.run(table).to_pylist())


def test_keys_and_conditions_on_fields_of_a_struct():
    query = spectre.compile(
        "ORDER BY ts MEASURES B.at.city AS city PATTERN (A B) DEFINE B AS B.at.city <> A.at.city"
    )
    table = pa.table({"ts": range(5), "at": [{"city": city} for city in "xxyyz"]})
    rows = feed(query, query.stream(table.schema), table.to_batches(1), restores=lambda: True)
    assert rows == [{"city": "y"}, {"city": "z"}]


def test_each_batch_may_bring_its_own_dictionary():
    query = spectre.compile("ORDER BY ts ALL ROWS PER MATCH PATTERN (A+) DEFINE A AS s <> 'no'")
    arrow = pa.dictionary(pa.int8(), pa.string())
    words = [[f"{first + n}" for n in range(100)] for first in (0, 100, 200)]
    batches = [
        pa.table({"ts": list(map(int, each)), "s": pa.array(each).dictionary_encode().cast(arrow)})
        for each in words
    ]
    rows = feed(query, query.stream(batches[0].schema), batches)
    assert [row["s"] for row in rows] == [str(n) for n in range(300)]


def test_the_caller_may_reuse_its_buffers():
    query = spectre.compile("ORDER BY ts ALL ROWS PER MATCH PATTERN (A B)")
    buffer = np.array([1])
    batch = pa.table({"ts": buffer, "nested": pa.ListArray.from_arrays([0, 1], buffer)})
    stream = query.stream(batch.schema)
    stream.push(batch)
    buffer[0] = 2
    assert stream.push(batch).to_pydict() == {"ts": [1, 2], "nested": [[1], [2]]}


SCHEMA = pa.schema({"ts": pa.timestamp("us"), "s": pa.string(), "x": pa.float32()})
ECHO = "ORDER BY ts ALL ROWS PER MATCH PATTERN (A)"


def test_a_data_frame_with_other_layouts_is_taken():
    frame = pd.DataFrame(
        {"x": [2], "s": pd.Categorical(["a"]), "ts": [datetime(2025, 1, 1)], "y": 0}
    )
    found = spectre.compile(ECHO).stream(SCHEMA).push(frame)
    assert found == pa.table({"ts": [datetime(2025, 1, 1)], "s": ["a"], "x": [2]}, SCHEMA)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"s": None}, "column 's': the batch lacks"),
        ({"s": [1]}, "column 's': the stream's schema has string, and the batch int64"),
        ({"x": [0.1]}, "would be rounded"),
        ({"ts": pa.array([1], pa.timestamp("ns"))}, "does not fit"),
        ({"ts": pa.array([1], pa.timestamp("us", "UTC"))}, "the batch timestamp"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(changes, complaint):
    columns = {"ts": [datetime(2025, 1, 1)], "s": ["a"], "x": [1.0]} | changes
    batch = pa.table({name: values for name, values in columns.items() if values is not None})
    with pytest.raises(spectre.DataError, match=complaint):
        spectre.compile(ECHO).stream(SCHEMA).push(batch)


def test_a_missing_time_sorts_last_unless_windows_are_measured_on_it():
    table = pa.table({"ts": [None, 2.0, float("nan"), 3.0]})
    query = spectre.compile(ECHO)
    rows = feed(query, query.stream(table.schema), table.to_batches(1), restores=lambda: True)
    assert repr(rows) == repr(query.run(table).to_pylist())
    with pytest.raises(spectre.DataError, match="row 1, column 'ts': a window cannot be measured"):
        spectre.compile(ECHO + " WITHIN 5").stream(table.schema).push(table)
