"""Merges inputs that each have their own progress, such as the partitions of a topic.

The stream breaks ties by arrival, which among partitions is an accident. So their events wait here
until the watermark has passed them, and then go on by time, partition and offset.

They lie in runs that are sorted by time. Runs are merged like the digits of a counter, so there are
few, and an event is copied a logarithmic number of times.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.engine.places import PLACE
from spectre.service.operators.places import inputs_of
from spectre.stream.clock import Clock

if TYPE_CHECKING:
    from spectre._core import Time


class _Run(NamedTuple):
    events: pa.Table
    times: npt.NDArray[Any]

    def part(self, rows: slice) -> _Run:
        return _Run(self.events[rows], self.times[rows])


class Merger(NamedTuple):
    """A value, so that a push which fails leaves the old one."""

    runs: Sequence[_Run] = ()

    @property
    def rows(self) -> int:
        return sum(len(run.times) for run in self.runs)

    @property
    def bytes(self) -> int:
        return sum(run.events.nbytes for run in self.runs)

    def events(self) -> pa.Table | None:
        return pa.concat_tables(run.events for run in self.runs) if self.runs else None

    def adding(self, events: pa.Table | None, clock: Clock) -> Merger:
        if not events:
            return self
        runs = [*self.runs, _sorted([_Run(events, clock.times(events)[0])])]
        while len(runs) > 2 and len(runs[-3].times) < 2 * len(runs[-2].times):
            runs[-3:-1] = [_sorted(runs[-3:-1])]  # The newest is likely to leave soon.
        return Merger(runs)

    def releasing(
        self, until: Time, with_ties: bool, name_of: Callable[[int], str]
    ) -> tuple[Merger, pa.Table | None]:
        """`None` releases all."""
        ends = [len(run.times) for run in self.runs]
        if until is not None:
            ends = [_rows_before(run.times, until, with_ties) for run in self.runs]
        pairs = list(zip(self.runs, ends, strict=True))
        due = [run.part(slice(end)) for run, end in pairs if end]
        left = Merger([run.part(slice(end, None)) for run, end in pairs if end < len(run.times)])
        return left, _in_order(due, name_of) if due else None

    def count_beyond(self, time: int | float | None) -> dict[int, int]:
        """By the number of their input."""
        starts = (0 if time is None else _rows_before(run.times, time, True) for run in self.runs)
        places = [
            x.events[PLACE.name][at:].to_numpy() for x, at in zip(self.runs, starts, strict=True)
        ]
        numbers, counts = np.unique(inputs_of(np.concatenate(places)), return_counts=True)
        return dict(zip(numbers.tolist(), counts.tolist(), strict=True))


def _rows_before(times: npt.NDArray[Any], until: int | float, with_ties: bool) -> int:
    return int(np.searchsorted(times, until, "right" if with_ties else "left"))


def _joined(runs: Sequence[_Run]) -> _Run:
    events = pa.concat_tables(run.events for run in runs)
    return _Run(events, np.concatenate([run.times for run in runs]))


def _sorted(runs: Sequence[_Run]) -> _Run:
    events, times = _joined(runs)
    order = np.argsort(times, kind="stable")
    return _Run(take(events, order), times[order])


def _in_order(runs: Sequence[_Run], name_of: Callable[[int], str]) -> pa.Table:
    """Every sort is stable, so the events of one input are still in the order of their offsets."""
    events, times = _joined(runs)
    numbers = inputs_of(events[PLACE.name].to_numpy())
    present = np.flatnonzero(np.bincount(numbers)).tolist()
    ranks = np.zeros(present[-1] + 1, np.uint16)
    ranks[sorted(present, key=lambda number: _rank_of(name_of(number)))] = range(len(present))
    order = np.argsort(ranks[numbers], kind="stable")
    return take(events, order[np.argsort(times[order], kind="stable")])


def _rank_of(name: str) -> tuple[str, int, str]:
    topic, _, partition = name.rpartition("/")
    return topic, len(partition), partition
