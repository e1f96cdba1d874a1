"""Forecasts against known probabilities, on synthetic streams of independent events."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binom, poisson

import spectre

KEYS, LENGTH = 200, 24
DEFINE = "DEFINE A AS kind = 0, B AS kind = 1"
HEAD = "PARTITION BY k ORDER BY t MEASURES A.t AS opened"


def events(rows, chances, seed=0, first=0, keys=KEYS):
    """The keys take turns. The chances are those of kinds 0, 1 and 2."""
    random, t = np.random.default_rng(seed), np.arange(first, first + rows)
    kind = random.choice(4, rows, p=[*chances, 1 - sum(chances)])
    return pa.table({"t": t, "k": t % keys, "kind": kind})


def errors(query, table, truth, *, since, keys=KEYS, pushes=60, forecast=True):
    """The mean error against `truth(events left, forecasts)`."""
    stream, found = query.stream(table.schema, forecast=forecast), []
    size = len(table) // pushes // keys * keys
    for start in range(0, size * pushes, size):
        stream.push(table[start : start + size])
        if start >= since:
            rows = stream.forecast().to_pandas()
            left = LENGTH - 1 - (start + size - 1 - rows["opened"]) // keys
            found += list(rows["probability"] - truth(left, rows))
    assert len(found) > 100
    return np.abs(found).mean()


def counted(pattern, more="", head=HEAD):
    return spectre.compile(
        f"{head} PATTERN ({pattern}) {DEFINE} WITHIN {LENGTH} EVENTS FROM A {more}"
    )


CASES = {
    "plain": (counted("A B"), lambda left, _: binom.sf(0, left, 0.06)),
    "absence": (counted("A NOT B"), lambda left, _: binom.cdf(0, left, 0.06)),
    "until": (counted("A B", "UNTIL kind = 2"), lambda left, _: 0.6 * (1 - 0.9**left)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("keys", [KEYS, 1])
def test_count_windows(case, keys):
    query, truth = CASES[case]
    table = events(300_000, [0.1, 0.06, 0.04], keys=keys)
    assert (
        errors(query, table, truth, since=150_000, keys=keys, pushes=60 if keys > 1 else 300) < 0.03
    )


def chance_in_a_queue(lefts, p):
    """Each B goes to the oldest window that is still open."""
    served, chances, passed = np.zeros(len(lefts) + 1), np.zeros(len(lefts)), 0
    served[0] = 1
    for left in range(1, max(lefts, default=0) + 1):
        while lefts[passed] < left:
            served[passed + 1], served[passed] = served[passed + 1] + served[passed], 0
            passed += 1
        moved = served[:-1] * p
        chances += moved
        served[:-1] -= moved
        served[1:] += moved
    return chances


def test_an_earlier_window_takes_the_row():
    def truth(left, rows):
        return left.groupby(rows["k"]).transform(lambda own: chance_in_a_queue(list(own), 0.08))

    table = events(400_000, [0.1, 0.08, 0])
    assert errors(counted("A B", "CONSUME ALL"), table, truth, since=300_000, pushes=40) < 0.03


def test_a_change_of_regime():
    table = pa.concat_tables(
        [events(300_000, [0.1, 0.02, 0]), events(200_000, [0.1, 0.1, 0], seed=1, first=300_000)]
    )

    def truth(left, _):
        return binom.sf(0, left, 0.1)

    assert errors(counted("A B"), table, truth, since=350_000, pushes=50) < 0.03


def test_the_latest_value_of_a_column():
    table = events(300_000, [0.1, 0.1, 0])
    is_slow = table["k"].to_numpy() % 2 == 0
    kind = np.where(is_slow & (np.random.default_rng(2).random(len(table)) < 0.8), 3, table["kind"])
    table = table.set_column(
        2, "kind", pa.array(np.where(table["kind"].to_numpy() == 1, kind, table["kind"]))
    )
    table = table.append_column("plan", pa.array(np.where(is_slow, "slow", "fast")))

    def truth(left, rows):
        return binom.sf(0, left, np.where(rows["k"] % 2 == 0, 0.02, 0.1))

    assert errors(counted("A B"), table, truth, since=150_000, forecast=["plan"]) < 0.03
    assert errors(counted("A B"), table, truth, since=150_000) > 0.1


@pytest.mark.parametrize("pushes", [2, 200])
def test_time_windows_are_not_biased_by_early_matches(pushes):
    """The stream is only six windows long, so most of what has settled by then has matched."""
    random, rows, keys, window = np.random.default_rng(3), 240_000, 8000, 1000.0
    t = np.sort(random.uniform(0, 6 * window, rows))
    kind = random.choice(3, rows, p=[0.2, 0.3, 0.5])
    table = pa.table({"t": t, "k": random.integers(keys, size=rows), "kind": kind})
    query = spectre.compile(f"{HEAD} PATTERN (A B{{2}}) {DEFINE} WITHIN {window} FROM A")
    stream = query.stream(table.schema, forecast=True)
    for batch in table.to_batches(rows // pushes):
        stream.push(batch)
    found = stream.forecast().to_pandas()
    expected = 0.3 * rows / keys / (6 * window) * (found["opened"] + window - t[-1])
    truth = poisson.sf(np.where(found["variable"] == "A", 1, 0), expected)
    assert np.abs(found["probability"] - truth).mean() < 0.03
