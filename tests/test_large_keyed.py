"""Grouping in buckets, against the plain grouping, on tables of several slices."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators import seeds

ROWS, KEYS = 150_000, 9_000
STEPS = "DEFINE A AS kind = 'view', B AS kind = 'add_to_cart', C AS kind = 'buy' AND n > A.n"
QUERIES = [
    f"PATTERN (A B C) {STEPS} WITHIN 40000 FROM A CONSUME ALL",
    f"PATTERN (A B{{2}} C) {STEPS} WITHIN 9 EVENTS FROM A",
    f"PATTERN (A SET(B C)) {STEPS} SKIP TILL NEXT MATCH WITHIN 30000 CONSUME (C)",
    f"PATTERN (A X*? B+ C) {STEPS}",
    "PATTERN (A B+) DEFINE A AS flag, B AS n > PREV(n) OR kind = A.kind",
]


def keys_of(form, numbers):
    """Texts differ in one place only, which is anywhere in them."""
    if isinstance(form, int):
        names = [f"{'x' * (n % form)}{n}".ljust(form, "x")[: form + n % 3] for n in range(KEYS)]
        return pa.array(["", "\0", *names[2:]]).take(numbers)
    return {
        "integer": lambda: pa.array(numbers * 1_000_003),
        "dictionary": lambda: keys_of(20, numbers).dictionary_encode(),
        "decimal": lambda: pa.array([Decimal(n << 70) for n in range(KEYS)]).take(numbers),
    }[form]()


def table_of(rng):
    draws = np.random.default_rng(rng.getrandbits(32))

    def with_nulls(values):
        return values.take(
            pa.array(np.arange(ROWS), mask=draws.random(ROWS) < rng.choice([0, 0.01]))
        )

    numbers = draws.integers(KEYS, size=ROWS)
    numbers[draws.random(ROWS) < rng.choice([0, 0.3, 0.95])] = 7
    form = rng.choice([5, 7, 13, 14, 21, 22, 37, 38, 61, 62, "integer", "dictionary", "decimal"])
    kinds = ["view", "add_to_cart", "buy", *["other"] * rng.choice([1, 9])]
    times = rng.choice(
        [np.arange(ROWS), draws.permutation(ROWS), draws.permutation(ROWS) // 900 * 900]
    )
    table = pa.table(
        {
            "id": np.arange(ROWS),
            "t": times,
            "k": with_nulls(keys_of(form, numbers)),
            "half": numbers % 2,
            "kind": with_nulls(pa.array(kinds).take(draws.integers(len(kinds), size=ROWS))),
            "n": with_nulls(pa.array(draws.integers(9, size=ROWS))),
            "flag": with_nulls(pa.array(draws.random(ROWS) < 0.2)),
        }
    )
    return pa.Table.from_batches(table.to_batches(rng.choice([ROWS, 40_001])))


@pytest.mark.parametrize("seed", seeds(30))
def test_buckets_change_only_the_order_of_partitions(seed):
    rng = random.Random(seed)
    table = table_of(rng)
    rest = f"""ORDER BY {rng.choice(["t", "t, kind DESC"])} MEASURES FIRST(id) AS began,
    LAST(id) AS ended, SUM(n) AS total, MATCH_NUMBER() AS m {QUERIES[seed % len(QUERIES)]}"""
    # Python numbers the keys here, and Arrow groups them, so that ours are not taken on trust.
    numbers = {}
    known = [numbers.setdefault(key, len(numbers)) for key in table["k"].to_pylist()]
    grouped = table.append_column("g", pa.array(known)).sort_by("g")
    keys = rng.choice(["k", "k", "half, k"])
    with tuned(buckets=False, lookahead=False):
        expected, stats = spectre.compile(f"PARTITION BY {keys[:-1]}g {rest}").profile(grouped)
    query = spectre.compile(f"PARTITION BY {keys} {rest}")
    names = ["began", "m", "ended", "total"]
    found = {}
    for rows, workers in [(0, 1), (0, 3), (ROWS + 1, 3)]:
        with tuned(bucketed_rows=rows):
            found[rows, workers], own = query.profile(table, workers=workers)
        in_order = [(name, "ascending") for name in names]
        assert found[rows, workers].select(names).sort_by(in_order) == expected.select(
            names
        ).sort_by(in_order)
        assert (own.events, own.windows) == (stats.events, stats.windows)
        assert own.groups_created == stats.groups_created or "WITHIN" not in rest
    assert len(expected) > 0
    assert found[0, 1] == found[0, 3]


def test_errors_name_their_rows_when_others_are_left_out():
    table = pa.table({"k": [1, 2, 1, 2, 1], "t": [1, 2, None, 4, 5], "n": [9, 9, 9, 0, 1]})
    query = "PARTITION BY k ORDER BY t PATTERN (A) DEFINE A AS n < 5 AND 1 / n > 0 WITHIN 3 FROM A"
    with tuned(bucketed_rows=0):
        for rows, row in ((table, 3), (table.drop_null(), 3), (table.take([0, 1, 4, 0, 3]), 5)):
            with pytest.raises(spectre.DataError) as raised:
                spectre.compile(query).run(rows)
            assert raised.value.row == row
        assert len(spectre.compile(query).run(table.take([0, 1, 0]))) == 0
