"""The kinds of window. Each is half open, and a row is in it by its values, never its arrival.

A grid is a kind on an axis, in ticks. From a key's `Position`, it names the sweep's next window.
The windows of a key come with starts and ends that never go back.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from spectre.errors import QueryError
from spectre.flow.runtime.axis import Axis, Length


class Position(Protocol):
    """How far the sweep has come along one key."""

    last: tuple[int, int] | None
    """The latest window."""
    reach: float
    """The latest end among the events that have been in a window."""

    def upcoming(self) -> int | None:
        """The start of the first event that has been in none."""

    def next_edge(self, start: int) -> int:
        """The first start or end of an event after `start`."""


class Grid:
    @property
    def longest(self) -> int | None:
        return None

    def start(self, key: Position) -> int | None:
        """Of the next window, or `None` if no known event is in one."""
        raise NotImplementedError

    def end(self, key: Position, start: int) -> int:
        raise NotImplementedError

    def horizon(self, progress: int) -> float:
        """No window that is not yet complete starts before it."""
        return -math.inf if self.longest is None else progress + 2 - self.longest


@dataclass(frozen=True)
class Hopping(Grid):
    size: int
    hop: int

    @property
    def pane(self) -> int:
        return math.gcd(self.size, self.hop)

    @property
    def longest(self) -> int | None:
        return self.size

    def start(self, key: Position) -> int | None:
        if key.last and key.reach > key.last[0] + self.hop:
            return key.last[0] + self.hop
        time = key.upcoming()
        return None if time is None else ((time - self.size) // self.hop + 1) * self.hop

    def end(self, key: Position, start: int) -> int:
        return start + self.size


@dataclass(frozen=True)
class Counted(Hopping):
    """It hops over a key's row numbers, which start at 0."""

    @property
    def longest(self) -> int | None:
        return None

    def start(self, key: Position) -> int | None:
        start = super().start(key)
        return None if start is None else max(start, 0)


@dataclass(frozen=True)
class Sliding(Grid):
    size: int

    @property
    def longest(self) -> int | None:
        return self.size

    def start(self, key: Position) -> int | None:
        time = key.upcoming()
        return None if time is None else time + 1 - self.size

    def end(self, key: Position, start: int) -> int:
        return start + self.size


@dataclass(frozen=True)
class Landmark(Grid):
    every: int
    reset: int | None

    @property
    def longest(self) -> int | None:
        return self.reset

    def start(self, key: Position) -> int | None:
        if (time := key.upcoming()) is None:
            return None
        if self.reset:
            return time - time % self.reset
        return key.last[0] if key.last else time - time % self.every

    def end(self, key: Position, start: int) -> int:
        time = key.upcoming()
        assert time is not None
        return time - time % self.every + self.every


@dataclass(frozen=True)
class Snapshot(Grid):
    def start(self, key: Position) -> int | None:
        return key.last[1] if key.last and key.reach > key.last[1] else key.upcoming()

    def end(self, key: Position, start: int) -> int:
        return key.next_edge(start)

    def horizon(self, progress: int) -> float:
        return progress + 1


@dataclass(frozen=True)
class Window:
    """Made by `tumbling`, `hopping`, `landmark`, `counted`, `sliding` or `snapshot`."""

    _grid: Callable[[Axis], Grid]


def grid_of(window: Window, axis: Axis) -> Grid:
    if not isinstance(window, Window):
        raise QueryError(f"{window!r} is no window, such as flow.tumbling('1 minute')")
    return window._grid(axis)


def tumbling(size: Length) -> Window:
    """Windows of `size`, one after the other, counted from 1970-01-01 or from 0."""
    return hopping(size, size)


def hopping(size: Length, hop: Length) -> Window:
    """A window of `size` starts at every multiple of `hop`."""
    return Window(lambda axis: Hopping(axis.length(size, "size"), axis.length(hop, "hop")))


def landmark(every: Length, *, reset: Length | None = None) -> Window:
    """All so far, at the end of each period of `every` in which an event of the key starts.

    The landmark is the start of the key's first such period, or the last multiple of `reset`.
    """

    def grid(axis: Axis) -> Grid:
        step = axis.length(every, "every")
        period = None if reset is None else axis.length(reset, "reset")
        if period and period % step:
            raise QueryError(f"reset is a multiple of every, and {reset!r} is none of {every!r}")
        return Landmark(step, period)

    return Window(grid)


def counted(size: int, hop: int | None = None) -> Window:
    """`size` rows of a key, every `hop` rows, by time and then the other columns. Only if full."""
    for number in (size, size if hop is None else hop):
        if not isinstance(number, int) or isinstance(number, bool) or number < 1:
            raise QueryError(f"a count of rows is a positive integer, not {number!r}")
    return Window(lambda _: Counted(size, hop or size))


def sliding(size: Length) -> Window:
    """For each time at which a key has an event, the window of `size` that ends with it."""
    return Window(lambda axis: Sliding(axis.length(size, "size")))


def snapshot() -> Window:
    """The spans in which no event of the key starts or ends."""
    return Window(lambda _: Snapshot())
