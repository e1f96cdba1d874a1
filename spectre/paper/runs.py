"""One run in the paper's cost mode, on real threads or in the simulator.

In that mode each version holds one window, and visits every row of it at a fixed cost, whether or
not it has matched already. What a row does becomes known only once it is paid for.
"""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from spectre.engine.execution import Prepared
from spectre.engine.tuning import Simulation, tuned
from spectre.query import Query, compiled_of

SLICE_SECONDS = 100e-6
ROWS_PER_SLICE = 100


@dataclass(frozen=True)
class Run:
    seconds: float
    counters: dict[str, Any]
    real_seconds: float

    @property
    def survival_bound(self) -> float:
        """What the survival probabilities of the top k sum to, on average."""
        return float(self.counters["survival_sum"] / max(1, self.counters["cycles"]))


def speculate(query: Query, table: pa.Table, workers: int, **tuning: Any) -> Run:
    """Times the matching alone. It is virtual time if `tuning` has a simulation."""
    with tuned(never_yields=True, **tuning):
        prepared = Prepared(compiled_of(query).engine(table.schema), table, workers=workers)
        started = time.perf_counter()
        counters = prepared.match("speculative").counters
        elapsed = time.perf_counter() - started
    return Run(
        counters["simulated_seconds"] if tuning.get("simulation") else elapsed, counters, elapsed
    )


def run_as_in_paper(
    query: Query,
    table: pa.Table,
    workers: int,
    simulation: Simulation | None,
    *,
    fixed_probability: float | None = None,
    rows_per_slice: int = ROWS_PER_SLICE,
    elastic: bool = False,
    foresight: bool = False,
) -> Run:
    return speculate(
        query,
        table,
        workers,
        simulation=simulation,
        fixed_probability=fixed_probability,
        row_cost=SLICE_SECONDS / rows_per_slice,
        rows_per_slice=rows_per_slice,
        windows_per_version=1,
        lookahead=False,
        oversubscribe=True,
        elastic=elastic,
        foresight=foresight,
    )
