"""What the tree and the model achieve in virtual time, which no load on the machine can change."""

import pytest

import spectre
from spectre.engine.tuning import Simulation, tuned
from spectre.paper.runs import run_as_in_paper
from tests.speculation.support import shipped


def scaling(quotes, q, workers, probability=None):
    query = shipped("q1", q=q)
    alone = run_as_in_paper(query, quotes, 1, Simulation())
    run = run_as_in_paper(query, quotes, workers, Simulation(), fixed_probability=probability)
    return alone.seconds / run.seconds, run.survival_bound


def test_one_worker_pays_for_every_row_of_every_window(quotes):
    early, late = (run_as_in_paper(shipped("q1", q=q), quotes, 1, Simulation()) for q in (40, 2560))
    assert early.seconds == pytest.approx(late.seconds, rel=0.01)
    assert early.seconds == pytest.approx(early.counters["windows"] * 8000e-6, rel=0.06)


def test_groups_that_all_complete_scale_as_in_the_paper(quotes):
    assert scaling(quotes, 40, 16)[0] > 14.3


@pytest.mark.parametrize("q", [240, 930])
def test_the_workers_achieve_what_the_probabilities_promise(quotes, q):
    achieved, promised = scaling(quotes, q, 8)
    assert 0.8 * promised < achieved < 1.2 * promised


@pytest.mark.parametrize(("q", "right", "wrong"), [(118, 1, 0), (930, 0, 1)])
def test_the_model_finds_the_right_edge(quotes, q, right, wrong):
    learned = scaling(quotes, q, 16)[0]
    assert learned > 0.92 * scaling(quotes, q, 16, right)[0]
    assert learned > 1.5 * scaling(quotes, q, 16, wrong)[0]


def test_two_threads_commit_from_under_both_edges(quotes):
    counters = run_as_in_paper(shipped("q1", q=240), quotes[:30_000], 2, None).counters
    assert counters["commits_under_completion"] > 0
    assert counters["commits_under_abandon"] > 0


@pytest.mark.parametrize(
    ("bound", "largest"), [({"most_versions": 5}, 5), ({"most_buffered_bytes": 1}, 17)]
)
def test_the_tree_is_bounded(quotes, bound, largest):
    def size(**tuning):
        with tuned(simulation=Simulation(stall_chance=0.05), windows_per_version=1, **tuning):
            return (
                shipped("q4", q=20)
                .profile(quotes, strategy="speculative", workers=16)[1]
                .max_tree_size
            )

    assert size(**bound) <= largest < size()


def test_groups_that_cannot_matter_split_nothing(quotes):
    query = spectre.compile(
        """ORDER BY ts, symbol MEASURES COUNT(*) AS size PATTERN (A B{900}) DEFINE B AS close > open
        WITHIN 4000 EVENTS FROM EVERY 4000 EVENTS LIMIT 1 PER WINDOW CONSUME ALL"""
    )
    counters = run_as_in_paper(query, quotes, 8, Simulation()).counters
    assert counters["versions_dropped"] == 0
    assert counters["rollbacks"] == counters["commits_under_completion"] == 0
