"""How far from a window's first row its result can depend on the partition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.engine.times import Time, clock_values
from spectre.language.expressions import Input
from spectre.language.plan import Pattern


@dataclass(frozen=True)
class Reach:
    back: int
    """Rows before a window: those of PREV, and one that tells where hopping windows open."""
    ahead: int
    """Rows after a window: those of NEXT, and one that tells that the partition goes on."""
    rows: int | None = None
    """The most rows in a window, if they are counted."""
    clock: Input | None = None
    """The column that windows are measured on, if they are."""
    size: Time = 0
    scale: int = 1

    @property
    def is_bounded(self) -> bool:
        return self.rows is not None or self.clock is not None

    def times(self, events: pa.Table) -> pa.ChunkedArray:
        assert self.clock is not None
        return clock_values(self.clock, events)

    def holds(self, opening: Time | None, time: Time | None) -> bool:
        """Whether a window that opens no later than `opening` can hold a row of that time."""
        if opening is None or time is None:
            return False
        return opening <= time and time * self.scale < opening * self.scale + self.size


def reach_of(engine: Engine) -> Reach:
    plan, window = engine.plan, engine.plan.window
    back, ahead = (shift + 1 for shift in engine.shifts)
    if window.measure == "distance":
        return Reach(back, ahead, None, plan.order_by[0].input, window.size, window.scale)
    if window.measure == "events":
        return Reach(back, ahead, int(window.size))
    # Where a match skips no row, the pattern itself may bound it.
    skips = engine.core_plan.consumes or not plan.contiguous
    return Reach(back, ahead, None if skips else _longest(plan.pattern))


def widest(reaches: Sequence[Reach]) -> Reach:
    """Of queries with one ORDER BY. It may have both rows and a clock."""
    back, ahead = max(x.back for x in reaches), max(x.ahead for x in reaches)
    if not all(reach.is_bounded for reach in reaches):
        return Reach(back, ahead)
    rows = max((reach.rows for reach in reaches if reach.rows is not None), default=None)
    longest = max(reaches, key=lambda x: (x.clock is not None, Fraction(x.size) / x.scale))
    return replace(longest, back=back, ahead=ahead, rows=rows)


def _longest(pattern: Pattern) -> int | None:
    parts = [length for child in pattern.children if (length := _longest(child)) is not None]
    if len(parts) < len(pattern.children):
        return None
    if pattern.op == "repeat":
        return None if pattern.maximum is None else parts[0] * pattern.maximum
    return max(parts) if pattern.op == "alternation" else sum(parts) + len(pattern.variables)
