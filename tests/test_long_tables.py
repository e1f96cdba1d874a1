"""What only long tables reach: the sort, and cuts of one partition. All data is synthetic."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spectre
from tests.generators import seeds
from tests.speculation.support import outcome
from tests.test_accelerators import MEASURES, contiguous, table_of

ROWS = 300_000


def keys_of(kind):
    draws = np.random.default_rng(5)
    wide = draws.integers(-(2**63), 2**63 - 1, ROWS)
    return {
        "wide": lambda: pa.array(wide),
        "skewed": lambda: pa.array(wide >> draws.integers(64, size=ROWS), mask=wide % 50 == 0),
        "tied": lambda: pa.array(wide % 2),
        "floats": lambda: pa.array(draws.standard_cauchy(ROWS).round(2) + 0.0),
        "long texts": lambda: pa.array(np.char.add("customer-", (wide % 5000).astype(str))),
    }[kind]()


@pytest.mark.parametrize("kind", ["wide", "skewed", "tied", "floats", "long texts"])
@pytest.mark.parametrize("direction", ["asc", "desc"])
def test_rows_are_sorted_as_arrow_sorts_them(kind, direction):
    rows = np.arange(ROWS)
    table = pa.table({"a": keys_of(kind), "b": rows * 7919 % 3, "row": rows})
    query = f"ORDER BY a {direction} NULLS LAST, b MEASURES row AS n PATTERN (A)"
    expected = pc.sort_indices(table, [("a", f"{direction}ending"), ("b", "ascending")])
    assert spectre.compile(query).run(table, workers=2)["n"].to_pylist() == expected.to_pylist()


@pytest.mark.parametrize("seed", seeds(25))
def test_cuts_of_one_partition_change_nothing(seed):
    rng = random.Random(seed)
    text = f"ORDER BY id {MEASURES} {contiguous(rng)}"
    if "PAST LAST ROW" in text and rng.random() < 0.3:
        text = text.replace("AFTER", "ALL ROWS PER MATCH WITH UNMATCHED ROWS AFTER")
    query, table = spectre.compile(text), table_of(rng, 40_000)
    assert outcome(query, table, "auto", rng.choice([2, 4])) == outcome(query, table, "sequential")


@pytest.mark.parametrize(
    ("clauses", "strategy"),
    [
        ("PATTERN (A B+) DEFINE B AS id % 10 > 0", "parallel"),
        ("PATTERN (A+)", "parallel"),
        ("PATTERN (A{7})", "sequential"),
        ("PATTERN (A B{6}) DEFINE A AS 1 / (1 - SIGN(A.id % 7)) > 0", "sequential"),
    ],
    ids=["they meet", "one match", "they never meet", "only a guess raises"],
)
def test_a_cut_stands_only_where_it_met_the_true_run(clauses, strategy):
    query = spectre.compile(f"MEASURES FIRST(id) AS began, MATCH_NUMBER() AS m {clauses}")
    table = pa.table({"id": np.arange(7 * 40_001)})
    matches, stats = query.profile(table, workers=2)
    expected, alone = query.profile(table, workers=1)
    assert matches == expected
    assert (stats.strategy, stats.groups_created) == (strategy, alone.groups_created)


def test_a_guess_is_given_up_where_the_true_run_skips_dear_starts():
    """Each start but the first would search to the end, which takes minutes."""
    query = spectre.compile(
        "MEASURES COUNT(*) AS n PATTERN (A B* C) DEFINE B AS x > A.x, C AS x = A.x"
    )
    table = pa.table({"x": np.arange(3_000_001) % 3_000_000})
    assert outcome(query, table, "auto", 2, patience=60) == "{'n': [3000001]}"


def test_the_first_error_of_the_true_run_is_raised():
    query = spectre.compile("MEASURES id AS n PATTERN (A B) DEFINE B AS 1 / (id % 50001) >= 0")
    with pytest.raises(spectre.DataError, match=r"^row 50002: division by zero"):
        query.run(pa.table({"id": np.arange(80_000)}), workers=2)


def test_a_measure_from_more_text_than_one_array_can_hold():
    """The chunks share their memory."""
    chunk, rows = pa.array([f"{row:550}" for row in range(40_000)]), np.arange(4_000_000)
    table = pa.table({"k": rows % 7, "row": rows, "text": pa.chunked_array([chunk] * 100)})
    text = "PARTITION BY k MEASURES A.text AS text PATTERN (A) DEFINE A AS row IN (5, 3999999)"
    found = spectre.compile(text).run(table)["text"].to_pylist()
    assert sorted(map(int, found)) == [5, 39_999]
