"""The engine against the reference interpreter, on generated queries and synthetic tables.

SPECTRE_SEEDS=5000, or a range such as SPECTRE_SEEDS=1000:2000, makes a long run of it.
"""

from functools import lru_cache

import pytest

from tests.generators import random_case, seeds
from tests.generators.runs import assert_engine_gives, runs_for
from tests.reference.comparison import ERROR

# Each family has its own seeds and its number of cases in a usual run.
FAMILIES = {
    "any": (lambda seed: random_case(seed), 130),
    "standard": (lambda seed: random_case(1_000_000 + seed, standard=True), 30),
    "consuming": (
        lambda seed: random_case(2_000_000 + seed, consuming=True, partitioned=False, rows=260),
        40,
    ),
    "failing": (lambda seed: random_case(3_000_000 + seed, failing=True), 60),
    "as_of": (lambda seed: random_case(4_000_000 + seed, clocked=True).with_random_as_of(), 70),
}


@lru_cache(maxsize=500)
def judged(family, seed):
    """The case, what it must give, and whether its table had to be cut short."""
    whole = FAMILIES[family][0](seed)
    case, expected = whole.within_budget()
    return case, expected, case is not whole


@pytest.mark.parametrize(
    ("family", "seed"),
    [(family, seed) for family, (_, usual) in FAMILIES.items() for seed in seeds(usual)],
)
def test_every_run_gives_what_the_reference_gives(family, seed):
    case, expected, _ = judged(family, seed)
    assert_engine_gives(expected, case, runs_for(seed))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_cases_are_worth_running(family):
    cases = [judged(family, seed) for seed in range(FAMILIES[family][1])]
    cut_short = sum(was_cut for _, _, was_cut in cases)
    errors = sum(expected == ERROR for _, expected, _ in cases)
    with_rows = sum(bool(expected) for _, expected, _ in cases) - errors
    assert cut_short <= 0.12 * len(cases)
    assert with_rows >= 0.6 * (len(cases) - errors)
    if family == "failing":
        assert 0.2 * len(cases) <= errors <= 0.7 * len(cases)
    else:
        assert errors <= 0.15 * len(cases)
