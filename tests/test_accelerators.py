"""Accelerators against the bare search, on tables too long for the reference interpreter."""

import random

import numpy as np
import pyarrow as pa
import pytest

import spectre
from tests.generators import seeds
from tests.generators.runs import ACCELERATORS
from tests.speculation.support import outcome

MEASURES = "MEASURES FIRST(id) AS began, LAST(id) AS ended, SUM(id) AS total, MATCH_NUMBER() AS m"
EQUALITIES = [
    "n = A.n",
    "name = A.name",
    "x = A.y",
    "n + 0.5 = A.x",
    "n = A.n AND x > A.x",
    "n = PREV(A.n)",
]
COMPARISONS = [
    "ABS(x - A.x) < 1", "A.x <= x * y", "ABS(x / A.y) <= A.x", "A.y < ABS(A.x - y)", "x + A.x < y",
    "x / y > A.x / A.y", "name = 'k1' OR x > A.x + 3", "PREV(x) - x > A.x", "100 / n > A.n",
]  # fmt: skip
RUNNING = [
    "SUM(B.n) < 700", "SUM(B.x) < 6", "AVG(B.n) > 1", "COUNT(B.x) < 70", "COUNT(*) < 5 + A.n",
    "MAX(B.x) - MIN(B.x) < 7.5", "x >= MIN(x) + 0.5 OR n > 2", "MAX(B.n) < FIRST(B.n) + 30",
    "SUM(B.n) < 9 * SUM(A.n)", "SUM(100 / B.n) < 900", "100 / (SUM(B.n) - 5) < 50",
    "SUM(B.n * 20000000000000000) <> 0", "SUM(B.n * 0.25) < 90", "SUM(B.n) < 40 * NEXT(n)",
    "SUM(CAST(B.n AS DECIMAL(30, 2))) < 500", "SUM(DISTINCT B.n) < 99",
]  # fmt: skip
QUANTIFIERS = ["", "", "+", "*", "?", "+?", "*?", "{3}", "{2,5}", "{0,70}", "{66,}", "{1,4}?"]


def table_of(rng, rows=1500):
    draws, keys = np.random.default_rng(rng.getrandbits(32)), rng.choice([3, 40, 400])

    def column(values):
        return pa.array(values, mask=draws.random(rows) < rng.choice([0, 0.03]))

    def floats():
        return column(draws.choice([np.nan, -0.0, 0.0, *np.arange(-8, 9) / 2], rows))

    runs = draws.geometric(rng.choice([0.9, 0.3, 0.02]), rows)
    table = pa.table(
        {
            "id": np.arange(rows),
            "part": draws.integers(rng.choice([1, 4]), size=rows),
            "kind": column(draws.choice(list("aabbc"), rows).repeat(runs)[:rows]),
            "n": column(draws.integers(rng.choice([0, 1, 1]), keys, rows)),
            "name": column(np.char.add("k", draws.integers(keys, size=rows).astype(str))),
            "x": floats(),
            "y": floats(),
        }
    )
    return pa.Table.from_batches(table.to_batches(rng.choice([rows, 333])))


def with_gaps(rng):
    pattern = rng.choice(
        ["A B", "A B{2} C", "A B{20}", "A C B", "A SET(B C)", "A NOT C B", "A B{1,3}"]
    )
    window = (
        rng.choice(["90", "700", "3000"])
        + " EVENTS FROM "
        + rng.choice(["A", "A", "EVERY 300 EVENTS"])
    )
    test = rng.choice([*EQUALITIES * 2, *COMPARISONS, "TRUE"])
    return f"""PATTERN ({pattern})
    DEFINE A AS kind = 'a', B AS kind <> 'c' AND ({test}), C AS kind = 'c'
    SKIP TILL NEXT MATCH WITHIN {window} CONSUME {rng.choice(["ALL", "ALL", "(B)", "NONE"])}"""


def contiguous(rng):
    middle = rng.choice(["B", "B", "B", "(B | C)", "(B C)", "PERMUTE(B, C)"]) + rng.choice(
        QUANTIFIERS
    )
    first = rng.choice(["", "", "+", "{2,}"])
    is_plain = not first and middle.startswith("B")
    looks_back = [*COMPARISONS, "SUM(B.id) < 2000", "COUNT(B.*) < 9"] if is_plain else []
    b, c = (rng.choice(["TRUE", rng.choice([*looks_back, "TRUE"])]) for _ in "bc")
    return f"""AFTER MATCH SKIP {rng.choice(["PAST LAST ROW", "TO NEXT ROW"])}
    PATTERN (A{first} {middle} C{rng.choice(QUANTIFIERS)})
    DEFINE A AS kind = 'a', B AS kind >= 'b' AND ({b}), C AS kind <> 'b' AND ({c})
    {rng.choice(["", "", "WITHIN 100 EVENTS"])}"""


def running(rng):
    first, last = rng.choice(["A", "A", "A{2}", "A?"]), rng.choice(["C", ""])
    return f"""PATTERN ({first} B{rng.choice(["+", "+", "*", "{2,70}", "{3}"])} {last})
    DEFINE B AS {rng.choice(["", "kind <> 'c' AND"])} ({rng.choice(RUNNING)})"""


def giving_back(rng):
    """A long run, whose aggregates the next variable tests."""
    value = rng.choice(
        ["n", "n", "x", "100 / n", "n * 9000000000000000", "CAST(n AS DECIMAL(20, 2))"]
    )
    function = rng.choice(["SUM", "AVG", "COUNT", "STDDEV", "VAR_POP", "MAX", "MIN"])
    rows = rng.choice(["B.", "B.", "", "A."])
    aggregate = f"{function}({value.replace('n', rows + 'n').replace('x', rows + 'x')})"
    tests = [
        f"CAST({aggregate} * 7 AS BIGINT) % 97 = n",
        f"n * 9 > {aggregate} AND x > 3",
        f"{aggregate} IS NULL",
        f"COUNT({rows}*) = 3 * n AND {aggregate} > 0",
        f"ABS({aggregate} - n) < 0.3 AND y > FIRST(B.x)",
    ]
    run, last = rng.choice(["+", "*", "{3,}", "{2,200}"]), rng.choice(["", "C", "D"])
    return f"""PATTERN (A B{run} C {last})
    DEFINE A AS kind = 'a' AND x > 2, C AS {rng.choice(tests)}
    WITHIN {rng.choice([150, 400])} EVENTS {rng.choice(["", "CONSUME (C)"])}"""


def timed(rng):
    pattern = rng.choice(
        ["A B C", "A B{2} C", "A? B+ C", "A SET(B C)", "A (B | C) C", "A NOT B C", "(A B){2}"]
    )
    return f"""AFTER MATCH SKIP {rng.choice(["PAST LAST ROW", "TO NEXT ROW"])} PATTERN ({pattern})
    DEFINE A AS kind = 'a', B AS kind = 'b' {rng.choice(["", "AND x > A.x"])}
    {", C AS kind = 'c' AND y > 1" * ("C" in pattern)} SKIP TILL NEXT MATCH
    WITHIN {rng.choice(["7", "30.5", "200", "40 EVENTS"])}
    CONSUME {rng.choice(["ALL", "(A)", "NONE"])}"""


def having(rng):
    pattern = f"A B{rng.choice(QUANTIFIERS)} C{rng.choice(QUANTIFIERS)}"
    test = rng.choice([*RUNNING, *COMPARISONS, "COUNT(*) % 7 = 3", "COUNT(C.*) = 2", "n < 2"])
    return f"""AFTER MATCH SKIP {rng.choice(["PAST LAST ROW", "TO NEXT ROW", "FOR 20"])}
    PATTERN ({pattern}) DEFINE A AS kind = 'a', B AS kind <= 'b', C AS kind >= 'b' AND n < 2
    HAVING {rng.choice(["", "NOT"])} ({test}) {rng.choice(["CONTIGUOUS", "SKIP TILL NEXT MATCH"])}
    WITHIN {rng.choice([20, 90])} EVENTS {rng.choice(["", "BEFORE id + 40 * x"])}"""


@pytest.mark.parametrize("clauses", [with_gaps, contiguous, running, giving_back, timed, having])
@pytest.mark.parametrize("seed", seeds(100))
def test_accelerators_change_nothing(clauses, seed):
    rng = random.Random(seed)
    text = f"PARTITION BY part ORDER BY id {MEASURES} {clauses(rng)}"
    query, table = spectre.compile(text), table_of(rng)
    # Without remembered failures, a repeated choice takes exponential time.
    bare = {**dict.fromkeys(ACCELERATORS, False), "memo": "|" in text or "PERMUTE" in text}
    expected = outcome(query, table, "sequential", **bare)
    assert outcome(query, table, "sequential") == expected, text
    assert outcome(query, table, "speculative", 2) == expected, text
