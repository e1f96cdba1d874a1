"""Any schedule gives the sequential result. `make stress` runs 10,000 simulated ones."""

import pytest

import spectre
from spectre.engine.tuning import Simulation, tuned
from tests.generators import random_case, seeds
from tests.speculation.support import outcome, random_schedule, shipped

SCHEDULES_A_CASE = 5


def case_of(seed):
    consuming = True if seed % 3 else None
    case = random_case(5_000_000 + seed, consuming=consuming, clocked=seed % 7 == 0, rows=200)
    if case.may_explode:
        case = random_case(case.seed, consuming=consuming, clocked=seed % 7 == 0, rows=14)
    return case.with_random_as_of() if seed % 7 == 0 else case


def wrong_schedules(seed, *, simulated=True, **overrides):
    case = case_of(seed)
    query = spectre.compile(case.sql, params=case.params)
    expected = outcome(query, case.table, "sequential", as_of=case.as_of)
    for number in range(SCHEDULES_A_CASE):
        workers, tuning = random_schedule(f"{seed} {number}", simulated=simulated)
        tuning |= overrides
        if outcome(query, case.table, "speculative", workers, case.as_of, **tuning) != expected:
            yield f"{workers} workers, {tuning}\n{case}"


@pytest.mark.parametrize("seed", seeds(80))
def test_simulated_schedules(seed):
    assert not list(wrong_schedules(seed))


@pytest.mark.parametrize("seed", seeds(20))
def test_real_threads(seed):
    assert not list(wrong_schedules(1_000_000 + seed, simulated=False))


def test_schedules_go_wrong_without_validation_at_commit():
    assert any(next(wrong_schedules(seed, validate_commits=False), None) for seed in range(80))


@pytest.mark.parametrize("simulated", [True, False])
@pytest.mark.parametrize(
    ("name", "params"),
    [("q1", {"q": 240}), ("q2", {"low": 3, "high": 1000}), ("q4", {"q": 20}), ("q5", {"q": 40})],
)
def test_the_reference_queries(quotes, name, params, simulated):
    query, table = shipped(name, **params), quotes[:30_000]
    expected = outcome(query, table, "sequential")
    for seed in seeds(3)[:100]:
        workers, tuning = random_schedule(seed, simulated=simulated)
        tuning["rows_per_slice"] *= 100
        assert outcome(query, table, "speculative", workers, **tuning) == expected, (
            workers,
            tuning,
        )


def test_a_seed_fixes_the_schedule(quotes):
    def counts(seed):
        with tuned(simulation=Simulation(seed, stall_chance=0.1), windows_per_version=1):
            _, stats = shipped("q5", q=40).profile(quotes, strategy="speculative", workers=8)
        return stats.versions_created, stats.versions_dropped, stats.rollbacks

    assert counts(1) == counts(1) != counts(2)
