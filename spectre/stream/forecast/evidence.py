"""Sightings with their outcomes.

Matches are known sooner than failures, or under NOT later. So a sighting waits until its window's
whole length has passed, whatever its outcome: a window in time until its closing, and any other
for twice as many events as nearly all settled windows have lasted.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spectre.stream.forecast.sightings import (
    ORDINAL_BITS,
    Records,
    came_true,
    is_among,
    record_type,
)

_WAITING_PER_KEPT = 4
_NEARLY_ALL = 0.99
_FEWEST_LIFETIMES = 20


@dataclass(frozen=True)
class Evidence:
    waiting: Records
    known: Records
    """The oldest first."""
    ever_known: int = 0
    patience: float = 0
    """In events, for windows that no time closes. 0 until some have settled."""
    arrived: int = 0
    """The events at the last release. Without new ones the patience stays, and so do forecasts."""

    @classmethod
    def none(cls, columns: int) -> Evidence:
        empty = np.zeros(0, record_type(columns))
        return cls(empty, empty)

    def adding(self, sightings: Records, matches: Records) -> Evidence:
        waiting = _chained(self.waiting, sightings)
        waiting["matched"] |= came_true(waiting, matches)
        return replace(self, waiting=waiting)

    def released(
        self, open_windows: Records, watermark: float, arrived: int, most_kept: int
    ) -> Evidence:
        waiting, patience = self.waiting, self.patience
        opened, is_open = (
            waiting["window"] >> ORDINAL_BITS,
            is_among(waiting["window"], open_windows),
        )
        is_timed = np.isfinite(waiting["closing"])
        ages = (waiting["moment"] - opened)[~is_timed & ~is_open]
        if len(ages) >= _FEWEST_LIFETIMES and arrived != self.arrived:
            patience = max(2 * float(np.quantile(ages, _NEARLY_ALL)) + 1, 0.9 * patience)
        is_due = np.where(
            is_timed,
            (waiting["closing"] <= watermark) & ~is_open,
            (patience > 0) & (opened + patience <= arrived),
        )
        places = np.flatnonzero(is_due)
        due = waiting.take(places[np.argsort(waiting["moment"][places], kind="stable")])
        rest = waiting.compress(~is_due)
        while (
            len(rest) > _WAITING_PER_KEPT * most_kept
        ):  # Every other one, which favours no outcome.
            rest = rest[::2].copy()
        known = _chained(self.known, due)[-most_kept:] if len(due) else self.known
        return Evidence(rest, known, self.ever_known + len(due), patience, arrived)


def _chained(first: Records, second: Records) -> Records:
    """As bytes, which NumPy copies many times faster than fields."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(first.dtype)
