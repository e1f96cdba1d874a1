"""Measures, on this machine, what the simulator is to charge."""

from __future__ import annotations

import statistics
import threading
import time
from queue import SimpleQueue

import numpy as np
import pyarrow as pa
from scipy.optimize import nnls

from spectre.engine.tuning import Simulation
from spectre.paper.runs import Run, speculate
from spectre.query import Query

_HAND_OFFS = 200


def costs_from(threaded: list[Run], simulated: list[Run], step_cost: float) -> Simulation:
    """Fits the cost of a cycle, and of each node or word that it visits, to real times.

    Only a simulated run has the large trees of many workers. Its real time is nearly all upkeep.
    """
    cycles, visits = (
        np.array([run.counters[name] for run in [*threaded, *simulated]], float)
        for name in ("cycles", "upkeep_visits")
    )
    seconds = np.array(
        [
            *(run.counters["upkeep_seconds"] for run in threaded),
            *(x.real_seconds for x in simulated),
        ]
    )
    (cycle_cost, visit_cost), _ = nnls(
        np.column_stack([cycles, visits]) / cycles[:, None], seconds / cycles
    )
    return Simulation(
        step_cost=step_cost,
        cycle_cost=float(cycle_cost),
        visit_cost=float(visit_cost),
        wake_cost=_wake_cost(),
    )


def step_cost_of(query: Query, table: pa.Table, **tuning: object) -> float:
    """From one speculative worker, less its upkeep."""
    runs = [speculate(query, table, 1, **tuning) for _ in range(5)]
    return statistics.median(
        float(run.seconds - run.counters["upkeep_seconds"]) / max(1, run.counters["steps"])
        for run in runs
    )


def _wake_cost() -> float:
    """From waking a sleeping thread until it runs."""
    calls: SimpleQueue[float] = SimpleQueue()
    delays: list[float] = []

    def sleeper() -> None:
        for _ in range(_HAND_OFFS):
            called = calls.get()
            delays.append(time.perf_counter() - called)

    thread = threading.Thread(target=sleeper, daemon=True)
    thread.start()
    for _ in range(_HAND_OFFS):
        calls.put(time.perf_counter())
        time.sleep(0.0005)
    thread.join()
    return statistics.median(delays)
