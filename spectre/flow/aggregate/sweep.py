"""Any kind of window, as one pass over a key's events in order. No Spark.

A window is evaluated once progress has reached its last tick: any event still unknown starts after
it. Each event enters the evaluators once and leaves once, and a key in no open window has no state.
"""

from __future__ import annotations

import heapq
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from spectre.errors import DataError
from spectre.flow.aggregate.evaluators import Bounds, Calling, Evaluator
from spectre.flow.aggregate.modules import Output
from spectre.flow.aggregate.windows import Counted, Grid, Landmark
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.events import Event, Item
from spectre.flow.runtime.keyed import Operator
from spectre.flow.runtime.values import in_order, settled


@dataclass
class _Key:
    """Checkpoints store these fields by name."""

    waiting: deque[tuple[int, int, int, Item]] = field(default_factory=deque)
    """The start and the end on the grid, the number, and the event."""
    ends: list[tuple[int, int, int]] = field(default_factory=list)
    """A heap of the events in the last window: their end on the grid, number and time."""
    left: list[int] = field(default_factory=list)
    states: list[Any] | None = None
    last: Bounds | None = None
    reach: float = -math.inf
    count: int = 0

    def upcoming(self) -> int | None:
        return self.waiting[0][0] if self.waiting else None

    def next_edge(self, start: int) -> int:
        edges = [end for end, _, _ in self.ends[:1]]
        for low, high, _, _ in self.waiting:
            edges.append(low if low > start else high)
            if low > start:
                break
        return min(edges)


def evicts(grid: Grid, has_lifetimes: bool) -> bool:
    """Whether an event can leave while others stay."""
    return not isinstance(grid, Landmark) or bool(grid.reset and has_lifetimes)


@dataclass(frozen=True)
class Sweep(Operator):
    """Gives each window's start and end, and a result for each evaluator."""

    grid: Grid
    evaluators: Sequence[Evaluator]
    evicts: bool

    @property
    def classes(self) -> list[type]:
        codes = [each.module.code for each in self.evaluators if isinstance(each, Calling)]
        return [code for code in codes if isinstance(code, type)]

    def begin(self) -> _Key:
        return _Key()

    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        key: _Key = state
        by_rows = isinstance(self.grid, Counted)
        for item in items:
            extent = (key.count, key.count + 1) if by_rows else (item.start, item.end)
            key.waiting.append((*extent, key.count, item))
            key.count += 1
        while (start := self.grid.start(key)) is not None:
            self._evict(key, start)
            window = start, self.grid.end(key, start)
            if window[1] > (key.count if by_rows else progress + 1):
                return
            key.last, entered = window, self._admit(key, window)
            if key.reach <= start:  # All that was admitted lay between two windows.
                continue
            if by_rows:
                window = key.ends[0][2], entered[window[1] - 1].start + 1
            key.states = key.states or [each.begin() for each in self.evaluators]
            left, key.left = key.left, []
            pairs = zip(self.evaluators, key.states, strict=True)
            results = (each.evaluate(own, entered, left, window) for each, own in pairs)
            yield (*window, *map(settled, results))

    def is_spent(self, state: Any, progress: int) -> bool:
        if isinstance(self.grid, Counted):
            return not state.waiting and self.grid.size == self.grid.hop
        is_over = state.reach <= self.grid.horizon(progress)
        return is_over and not state.waiting and self.grid.start(state) is None

    def stored(self, state: Any) -> Any:
        waiting = [(*place, tuple(item)) for *place, item in state.waiting]
        pairs = zip(self.evaluators, state.states or (), strict=False)
        states = [each.stored(own) for each, own in pairs] or None
        return vars(state) | {"waiting": waiting, "states": states}

    def restored(self, stored: Any) -> Any:
        waiting = deque((*place, Item._make(item)) for *place, item in stored["waiting"])
        pairs = zip(self.evaluators, stored["states"] or (), strict=False)
        states = [each.restored(own) for each, own in pairs] or None
        return _Key(**stored | {"waiting": waiting, "states": states})

    def _evict(self, key: _Key, start: int) -> None:
        if key.reach <= start:
            key.ends, key.left, key.states = [], [], None
        while key.ends and key.ends[0][0] <= start:
            key.left.append(heapq.heappop(key.ends)[1])

    def _admit(self, key: _Key, window: Bounds) -> dict[int, Item]:
        entered = {}
        while key.waiting and key.waiting[0][0] < window[1]:
            _, end, number, item = key.waiting.popleft()
            if end > window[0]:
                entered[number], key.reach = item, max(key.reach, end)
                if self.evicts:
                    heapq.heappush(key.ends, (end, number, item.start))
        return entered


@dataclass(frozen=True)
class Stamping(Sweep):
    """For a user's operator. Gives the window's bounds, a lifetime, and a row's values."""

    axis: Axis
    names: Sequence[str]
    is_timed: bool
    output: Output

    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        for low, high, results in super().advance(state, items, progress):
            if not isinstance(results, list | tuple) or isinstance(results, Event):
                raise DataError(f"an operator gives a list of rows, not {results!r}")
            for result in results:
                start, end = self._lifetime(result, low, high)
                if start < end:
                    row = result.row if self.is_timed else result
                    yield (low, high, start, end, *in_order(row, self.names))

    def _lifetime(self, event: Any, low: int, high: int) -> Bounds:
        if self.is_timed and not isinstance(event, Event):
            raise DataError(f"a timed operator gives flow.Event(row, start, end), not {event!r}")
        if self.output == "aligned":
            return low, high
        start = self.axis.ticks_of(event.start)
        end = start + 1 if event.end is None else self.axis.ticks_of(event.end)
        if end <= start:
            raise DataError(f"an event must end after its start, and {event!r} does not")
        return (max(start, low), min(end, high)) if self.output == "clipped" else (start, end)
