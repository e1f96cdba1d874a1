"""Workers sleep where further versions are too unlikely to survive. All in virtual time."""

import pytest

from spectre.engine.tuning import Simulation, tuned
from spectre.paper.runs import run_as_in_paper
from tests.speculation.support import shipped


@pytest.mark.parametrize(("q", "most_work"), [(40, 1.01), (118, 0.85), (240, 0.995), (930, 0.995)])
def test_it_keeps_the_throughput_with_less_work(quotes, q, most_work):
    fixed, elastic = (
        run_as_in_paper(shipped("q1", q=q), quotes, 32, Simulation(), elastic=is_elastic)
        for is_elastic in (False, True)
    )
    assert fixed.seconds / elastic.seconds > 0.95
    assert elastic.counters["version_seconds"] < most_work * fixed.counters["version_seconds"]


def test_it_takes_under_half_of_the_workers_where_more_add_nothing(quotes):
    """Nearly all matches of this band complete, and each must wait for the last."""
    query = shipped("q2", low=2.96, high=656)
    half, fixed = (run_as_in_paper(query, quotes, k, Simulation()) for k in (16, 32))
    elastic = run_as_in_paper(query, quotes, 32, Simulation(), elastic=True)
    assert half.seconds / fixed.seconds < 1.1
    assert min(half.seconds, fixed.seconds) / elastic.seconds > 0.95
    assert elastic.counters["version_seconds"] < 0.5 * 32 * fixed.seconds


def test_many_workers_keep_the_tree_and_its_upkeep_small(quotes):
    counters = run_as_in_paper(shipped("q2", low=2, high=740), quotes, 32, Simulation()).counters
    assert counters["max_tree_size"] < 300
    assert counters["upkeep_visits"] < 200 * counters["cycles"]


def test_the_time_that_is_not_dropped_is_about_one_workers(quotes):
    alone, many = (run_as_in_paper(shipped("q1", q=240), quotes, k, Simulation()) for k in (1, 8))
    assert alone.counters["dropped_seconds"] == 0
    assert alone.counters["version_seconds"] == pytest.approx(alone.seconds, rel=0.02)
    kept = many.counters["version_seconds"] - many.counters["dropped_seconds"]
    assert kept == pytest.approx(alone.seconds, rel=0.15)


@pytest.mark.parametrize("simulation", [None, Simulation()])
def test_the_statistics(quotes, simulation):
    query = shipped("q1", q=240)
    with tuned(simulation=simulation, windows_per_version=1, oversubscribe=True):
        stats = query.profile(quotes, strategy="speculative", workers=4)[1]
    assert 0 <= stats.dropped_seconds < stats.version_seconds
    assert 0 < stats.workers_used <= 4
    assert stats.workers_used == stats.version_seconds / stats.tree_seconds
    alone = query.profile(quotes, strategy="sequential")[1]
    assert (alone.workers_used, alone.dropped_seconds) == (alone.workers, 0)
