"""Runs a query over batches that are in order, in memory that follows the open windows."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spectre.engine.execution import Engine, Strategy
from spectre.engine.stats import Stats, stats_from
from spectre.errors import DataError
from spectre.language.expressions import Constant, Kind
from spectre.language.plan import Plan
from spectre.stream.clock import has_clock
from spectre.stream.holder import Effort
from spectre.stream.query_core import PlanHolder

if TYPE_CHECKING:
    from spectre._core import Time

_ROWS_A_PUSH = 1 << 18


class OutOfOrderError(DataError):
    """What came out before this is not the query's result."""


class OrderedRun:
    """Iterate it, once, for the output. Rows of errors are counted over all batches."""

    def __init__(
        self,
        plan: Plan,
        batches: Iterable[pa.RecordBatch | pa.Table],
        workers: int,
        strategy: Strategy,
        by_time: bool,
    ) -> None:
        self._plan = plan
        self._batches = batches
        self._effort = Effort(workers, strategy)
        self._by_time = by_time and has_clock(plan)
        self._core: PlanHolder | None = None
        self._watermark: Time = None
        self._seconds = 0.0

    def __iter__(self) -> Iterator[pa.Table]:
        for batch in self._batches:
            self._core = self._core or PlanHolder(
                self._plan, batch.schema, self._effort, clocked=self._by_time, is_live=False
            )
            for start in range(0, batch.num_rows, _ROWS_A_PUSH):
                yield from self._push(self._core, batch.slice(start, _ROWS_A_PUSH))
        if self._core:
            yield from self._push(self._core, None)

    @property
    def counters(self) -> dict[str, Any]:
        """The core's, summed so far."""
        if self._core:
            return self._core.native.stats()
        idle = {"strategy": "sequential", "reason": "there are no events", "workers": 1}
        return {**dict.fromkeys([*Stats.__dataclass_fields__, "keys"], 0), **idle}

    @property
    def stats(self) -> Stats:
        events = self._core.arrived if self._core else 0
        return stats_from(self.counters, events=events, seconds=self._seconds)

    def _push(
        self, core: PlanHolder, events: pa.RecordBatch | pa.Table | None
    ) -> Iterator[pa.Table]:
        started = time.perf_counter()
        if events is not None:
            latest, late = core.stage(events)
            if late:
                message = "this row belongs before one that came earlier"
                raise OutOfOrderError(message, row=core.arrived + late[0] + 1)
            self._watermark = self._watermark if latest is None else latest
        matches = core.results.table(core.native.advance(self._watermark, None, events is None))
        core.commit()
        self._seconds += time.perf_counter() - started
        if matches.num_rows:
            yield matches


def run_ordered(
    engine: Engine,
    batches: Iterable[pa.RecordBatch | pa.Table],
    *,
    workers: int,
    strategy: Strategy,
    by_time: bool = False,
) -> OrderedRun:
    """Each partition's rows must come in the order of ORDER BY, or `OutOfOrderError` is raised.

    To see that, it keeps the last row of every key. With `by_time`, all rows must come in the order
    of the first ORDER BY column, which lets it close the windows of quiet keys and forget them.
    Partitions are interleaved in the output.
    """
    return OrderedRun(engine.plan, batches, workers, strategy, by_time)


def is_ordered(engine: Engine, batches: Iterable[pa.RecordBatch], *, by_time: bool) -> bool:
    """Whether `run_ordered` would find the order kept, had it not stopped at an error."""
    plan = engine.plan.only_ordering(Constant(Kind.BOOL, False))
    try:
        list(OrderedRun(plan, batches, 1, "sequential", by_time))
    except OutOfOrderError:
        return False
    return True
