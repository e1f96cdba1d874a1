"""Holds the events that lie too far ahead, until later ones show what to do with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.stream.ahead.verdict import Number, Run, Standard, judge
from spectre.stream.arrow_columns import Numbers
from spectre.stream.clock import Clock


class Guard(NamedTuple):
    """A value, so that a push which fails leaves the old one."""

    held: pa.Table
    latest: Number | None = None
    runs: Sequence[Run] = ()
    pushes: Sequence[int] = ()
    """For each held event, the `push` of its run."""

    def described(self) -> dict[str, Any]:
        return {"latest": self.latest, "runs": self.runs, "pushes": self.pushes}

    @classmethod
    def of(cls, held: pa.Table, described: dict[str, Any]) -> Guard:
        runs = [Run(*each) for each in described["runs"]]
        return cls(held, described["latest"], runs, described["pushes"])

    def screen(
        self, events: pa.Table | None, runs: Sequence[Run], clock: Clock, standard: Standard
    ) -> Screened:
        """The `runs` are those of the whole push, of which `events` may be a part."""
        push = max((run.push for run in self.runs), default=0) + 1
        runs = [*self.runs, *(run._replace(push=push) for run in runs)]
        latest, doubted, by_source = judge(runs, self.latest, standard)
        if not self.runs and all(latest is not None and run.high <= latest for run in runs):
            return Screened(Guard(self.held, latest), events, None, None, by_source)
        whole = self.held if events is None else pa.concat_tables([self.held, events])
        pushes = np.append(self.pushes, np.full(len(whole) - len(self.held), push)).astype(np.int64)
        times, has_time = clock.times(whole)
        is_ahead, is_held = has_time, np.zeros(len(whole), np.bool_)
        if latest is not None:
            is_ahead = has_time & (times > latest)
        for run in doubted:
            is_held |= is_ahead & (pushes == run.push) & (times >= run.low) & (times <= run.high)
        taken, held, refused = map(np.flatnonzero, (~is_ahead, is_held, is_ahead & ~is_held))
        guard = Guard(take(whole, held), latest, doubted, pushes[held].tolist())
        rows = taken - len(self.held)
        return Screened(guard, take(whole, taken), rows, take(whole, refused), by_source)


class Screened(NamedTuple):
    guard: Guard
    taken: pa.Table | None
    rows: Numbers | None
    """Those of `taken` in the push, unless they are the same. Negative for held events."""
    refused: pa.Table | None
    by_source: dict[str, Number]
    """The latest time that was taken of each."""
