"""The relay, and what versions keep across rollbacks."""

import random

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators import seeds

TESTS = [
    "x > A.x",
    "ABS(x - A.x) < 0.01",
    "n < A.n",
    "x / y > A.x / A.y",
    "n = A.n",
    "x > PREV(A.x)",
]


def quotes(rng, rows=60_000):
    draws = np.random.default_rng(rng.getrandbits(32))
    columns = {
        "id": np.arange(rows),
        "n": draws.integers(300, size=rows),
        "y": draws.random(rows) + 1,
    }
    columns["x"] = pa.array(draws.random(rows), mask=draws.random(rows) < rng.choice([0, 0, 0.001]))
    return pa.Table.from_batches(pa.table(columns).to_batches(rng.choice([rows, 7001])))


def query_of(rng):
    pattern = rng.choice(["A B{20}", "A B{5}", "A B C", "A B{3} C{9}", "A NOT C B{4}", "A B{2,6}"])
    second = f", C AS y > 1.9 AND {rng.choice(TESTS)}" * ("C" in pattern)
    return spectre.compile(
        f"""ORDER BY id MEASURES A.id AS began, SUM(id) AS total
        AFTER MATCH SKIP {rng.choice(["TO NEXT ROW", "TO NEXT ROW", "PAST LAST ROW"])}
        PATTERN ({pattern}) DEFINE A AS n < 20, B AS n >= 20 AND {rng.choice(TESTS)} {second}
        SKIP TILL NEXT MATCH WITHIN {rng.choice(["2000 EVENTS", "1500"])} FROM A
        CONSUME {rng.choice(["ALL", "(B)"])}"""
    )


@pytest.mark.parametrize("seed", seeds(25))
def test_kept_rows_change_nothing(seed):
    rng = random.Random(seed)
    query, table = query_of(rng), quotes(rng)
    as_of = rng.choice([None, 50_000])
    with tuned(memo=False, bulk=False):
        expected = query.run(table, strategy="sequential", as_of=as_of)
    for tuning in ({"only_relay": True}, {"never_yields": True}, {"windows_per_version": 3}, {}):
        with tuned(oversubscribe=bool(tuning), **tuning):
            found = query.run(table, strategy="speculative", workers=3, as_of=as_of)
        assert found == expected, tuning


def test_an_error_ends_the_relay():
    table = quotes(random.Random(1))
    query = spectre.compile(
        """ORDER BY id MEASURES A.id AS began PATTERN (A B{9}) DEFINE A AS n < 20, B AS x > A.x
        HAVING 1 / (A.id / 1000 - 30) < 9 WITHIN 2000 EVENTS FROM A CONSUME ALL"""
    )
    with pytest.raises(spectre.DataError, match="division by zero") as alone:
        query.run(table, strategy="sequential")
    with tuned(only_relay=True, oversubscribe=True), pytest.raises(spectre.DataError) as raised:
        query.run(table, strategy="speculative", workers=4)
    assert raised.value.row == alone.value.row
