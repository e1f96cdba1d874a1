"""Speculation against our own best sequential run."""

import subprocess
import sys
from functools import partial

import pytest

from spectre.paper.costs import costs_from, step_cost_of
from spectre.paper.runs import speculate


def forced(query, table, strategy, workers):
    return partial(query.run, table, strategy=strategy, workers=workers)


@pytest.mark.parametrize(
    "name", ["q1_40", "q1_640", "q2", "q3_2", "q3_100", "q4_20", "q4_80", "q5"]
)
def test_strategies(workload, race, record):
    choices = {"auto": 2, "sequential": 2, "speculative": 2}
    runs = {strategy: forced(*workload, strategy, k) for strategy, k in choices.items()}
    seconds = race({**runs, "alone": forced(*workload, "sequential", 1)}, rounds=11)
    record(
        speculation_gains=seconds["alone"] / seconds["speculative"],
        auto_over_best=seconds["auto"] / min(seconds["sequential"], seconds["speculative"]),
    )


@pytest.mark.parametrize("name", ["q4_20"])
@pytest.mark.parametrize(("workers", "busy"), [(8, False), (2, True), (8, True)])
def test_crowded(workload, race, record, workers, busy):
    neighbour = subprocess.Popen([sys.executable, "-c", f"while {busy}: pass"])
    try:
        seconds = race(
            {
                "ours": forced(*workload, "speculative", workers),
                "alone": forced(*workload, "sequential", 1),
            }
        )
    finally:
        neighbour.kill()
        neighbour.wait()
    record(times_sequential=seconds["ours"] / seconds["alone"])


@pytest.mark.parametrize("name", ["q4_20", "q4_80", "q5"])
def test_simulator_at_two_workers(workload, race, record):
    """Outside the paper's cost mode; `spectre bench paper` compares within it."""
    runs = {1: [], 2: []}
    race({k: lambda k=k: runs[k].append(speculate(*workload, k)) for k in runs})
    costs = costs_from(runs[1] + runs[2], [], step_cost_of(*workload))
    measured = sorted(run.seconds for run in runs[2])[len(runs[2]) // 2]
    record(simulated_over_measured=speculate(*workload, 2, simulation=costs).seconds / measured)
