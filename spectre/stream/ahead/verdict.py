"""Tells a bad clock from a real gap, by the events that follow the jump.

It works on *runs*: events that came one after another, each within the limit of the last. A run is
taken or doubted as a whole. Runs are few, so on Spark every bucket gets them all, and comes to the
same verdict.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

Number: TypeAlias = int | float

WITNESSES = 10
"""So many events ahead prove a jump, and so many behind disprove it."""
_WITNESSES_OF_WILD = 100
_FEWEST_WITNESSES_OF_WILD = 3
_WILD_JUMP_IN_TIME, _WILD_JUMP_IN_NUMBERS = 100, 10_000


class Run(NamedTuple):
    low: Number
    high: Number
    size: int
    source: str
    push: int = 0
    against: int = 0
    """The events of its source that came in the pushes since, and did not follow it."""


class Standard(NamedTuple):
    limit: Number
    present: Number | None
    """The wall clock, if the times are of a calendar."""
    trusts_past: bool
    closes: bool
    """No more events will come."""

    def reach(self, latest: Number) -> Number:
        if self.trusts_past and self.present is not None:
            return max(latest, self.present) + self.limit
        return latest + self.limit

    def is_wild(self, time: Number, latest: Number) -> bool:
        """Whether a jump is too long to be a pause."""
        if self.present is None:
            return time > latest + _WILD_JUMP_IN_NUMBERS * self.limit
        return time > max(self.present + self.limit, latest + _WILD_JUMP_IN_TIME * self.limit)


class Verdict(NamedTuple):
    latest: Number | None
    """The events up to this time are taken."""
    doubted: list[Run]
    """These wait. Any others are refused."""
    by_source: dict[str, Number]
    """The latest time that was taken of each."""


def runs_in(times: npt.NDArray[Any], limit: Number, source: str) -> list[Run]:
    if not len(times):
        return []
    low, high = (x if isinstance(x, int) else x.item() for x in (times.min(), times.max()))
    if not high - low > limit:
        return [Run(low, high, len(times), source)]
    steps = np.maximum(times[1:], times[:-1]) - np.minimum(times[1:], times[:-1])
    steps = steps.view(np.uint64) if steps.dtype == np.int64 else steps  # It may have wrapped.
    starts = np.append(0, np.flatnonzero(steps > limit) + 1)
    lows, highs = (each.reduceat(times, starts).tolist() for each in (np.minimum, np.maximum))
    sizes = (end - start for start, end in pairwise([*starts.tolist(), len(times)]))
    return [Run(*each, source) for each in zip(lows, highs, sizes, strict=True)]


def judge(runs: Sequence[Run], latest: Number | None, standard: Standard) -> Verdict:
    """`runs` are in the order in which they came."""
    if latest is None and (latest := _first_time(runs, standard)) is None:
        return Verdict(None, list(runs), {})
    latest = _moved_on(runs, latest, standard)
    doubted, by_source, behind = [], dict[str, Number](), Counter[str]()
    for run in reversed(runs):
        if run.low <= latest:
            behind[run.source] += run.size
            by_source[run.source] = max(by_source.get(run.source, run.high), run.high)
        elif not (standard.closes or (behind and standard.is_wild(run.low, latest))):
            doubted.append(run._replace(against=run.against + behind[run.source]))
    return Verdict(latest, [x for x in reversed(doubted) if x.against < WITNESSES], by_source)


def _first_time(runs: Sequence[Run], standard: Standard) -> Number | None:
    """The median, since the very first event may be the bad one. The future counts last."""
    present = math.inf if standard.present is None else standard.present
    likely = [run for run in runs if run.low <= present + standard.limit]
    total = left = sum(run.size for run in likely or runs)
    if not likely and total < _FEWEST_WITNESSES_OF_WILD and not standard.closes:
        return None
    for run in sorted(likely or runs):
        left -= run.size
        if 2 * left <= total:
            return run.low
    return None


def _moved_on(runs: Sequence[Run], latest: Number, standard: Standard) -> Number:
    total = ahead = sum(run.size for run in runs)
    sources: dict[str, list[Run]] = {}
    for run in runs:
        sources.setdefault(run.source, []).append(run)
    for run in sorted(runs):
        if run.low > standard.reach(latest):
            is_wild = standard.is_wild(run.low, latest)
            # A source that lags says nothing against another's pause.
            witnesses: Sequence[Sequence[Run]] = [runs] if is_wild else list(sources.values())
            is_most = 2 * ahead > total and ahead >= (_WITNESSES_OF_WILD if is_wild else WITNESSES)
            if not (is_most or any(_ends_ahead(x, run.low, is_wild, standard) for x in witnesses)):
                break
        latest, ahead = max(latest, run.high), ahead - run.size
    return latest


def _ends_ahead(runs: Sequence[Run], time: Number, is_wild: bool, standard: Standard) -> bool:
    """Whether the last events prove a jump to this time."""
    needed, tolerated = (_WITNESSES_OF_WILD, 0) if is_wild else (WITNESSES, WITNESSES - 1)
    ahead = behind = 0
    for run in reversed(runs):
        behind += run.size * (run.low < time)
        if (against := behind + run.against) > tolerated:
            break
        ahead += run.size * (run.low >= time)
        if standard.closes:
            needed = _FEWEST_WITNESSES_OF_WILD if is_wild else against + 1
        if ahead >= needed:
            return True
    return False
