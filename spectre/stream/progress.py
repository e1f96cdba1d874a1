"""How far a stream has come: what its sources have promised, and the watermark that follows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from spectre.errors import DataError, QueryError
from spectre.language.diagnostics import listed
from spectre.language.plan import Plan
from spectre.stream.clock import NO_CLOCK, Clock, has_clock, read_length

if TYPE_CHECKING:
    from spectre._core import Time

LatePolicy = Literal["error", "set_aside", "repair"]


class Lateness(NamedTuple):
    """As the user gave them to `Query.stream`."""

    lateness: object = 0
    late: LatePolicy = "error"
    retention: object = None
    max_ahead: object = None


@dataclass(frozen=True)
class Settings:
    """Lengths are in the clock's stored unit."""

    lateness: int | float
    late: LatePolicy
    retention: int | float | None
    sources: list[str] | None
    max_ahead: int | float | None = None

    @classmethod
    def checked(cls, plan: Plan, given: Lateness, sources: object = None) -> Settings:
        lateness, late, retention, max_ahead = given
        if late not in get_args(LatePolicy):
            raise QueryError(f"late is one of {', '.join(get_args(LatePolicy))}, not {late!r}")
        if retention is not None and late != "repair":
            raise QueryError('retention is for late="repair", which alone keeps a history')
        names = _source_names(sources)
        lateness = 0 if lateness is None else lateness
        if max_ahead is not None and not read_length(max_ahead, "max_ahead")[0]:
            raise QueryError("max_ahead must be more than 0")
        if has_clock(plan):
            clock = Clock(plan)
            kept = None if retention is None else clock.length(retention, "retention")
            ahead = None if max_ahead is None else clock.length(max_ahead, "max_ahead") or 1
            return cls(clock.length(lateness, "lateness"), late, kept, names, ahead)
        lengths = {"lateness": read_length(lateness, "lateness")[0] or None, "retention": retention}
        for name, value in {**lengths, "sources": names, "max_ahead": max_ahead}.items():
            if value is not None:
                raise QueryError(f"{name} {NO_CLOCK}")
        return cls(0, late, None, None)

    def amended(self, plan: Plan, lateness: object, retention: object, ahead: object) -> Settings:
        """With those of these lengths that are not `None`."""
        new = Settings.checked(plan, Lateness(lateness, self.late, retention, ahead))
        given = {"lateness": lateness, "retention": retention, "max_ahead": ahead}
        return replace(self, **{x: getattr(new, x) for x in given if given[x] is not None})

    def check_follows(self, old: Settings) -> None:
        """A history that was not kept cannot be had."""
        if (self.late == "repair") != (old.late == "repair"):
            raise DataError(f"it was taken with late={old.late!r}, and repairs cannot be switched")
        if old.retention is not None and (self.retention is None or self.retention > old.retention):
            raise DataError("it was taken with a shorter retention, which cannot be lengthened")

    @property
    def ahead_limit(self) -> int | float:
        """An event that is in time for `lateness` is not ahead either."""
        return math.inf if self.max_ahead is None else max(self.max_ahead, self.lateness)

    def source_number(self, source: object) -> int:
        if self.sources is None:
            if source is not None:
                raise QueryError(f"this stream has no source {source!r}; name them in sources=")
            return 0
        if not isinstance(source, str) or source not in self.sources:
            raise QueryError(f"source is one of {listed(self.sources)}, not {source!r}")
        return self.sources.index(source)


def _source_names(sources: object) -> list[str] | None:
    if sources is None:
        return None
    names = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else []
    if not names or not all(isinstance(name, str) for name in names) or len({*names}) < len(names):
        raise QueryError(f"sources is a list of different names, not {sources!r}")
    return names


class Progress(NamedTuple):
    """A value, so that a push which fails leaves the old one."""

    watermark: Time
    promised: tuple[Time, ...]
    """By source: nothing before this will come from it."""
    idle: tuple[bool, ...]

    @classmethod
    def start(cls, settings: Settings) -> Progress:
        count = len(settings.sources or [None])
        return cls(None, (None,) * count, (False,) * count)

    def with_promise(self, source: int, time: Time) -> Progress:
        if len(self.promised) == 1 and not self.idle[0]:
            latest = _later(self.promised[0], time)
            return Progress(latest, (latest,), self.idle)
        promised, idle = list(self.promised), list(self.idle)
        promised[source] = _later(promised[source], time)
        idle[source] = False
        return self._following(promised, idle)

    def with_promise_of_all(self, time: Time) -> Progress:
        promised = [_later(own, time) for own in self.promised]
        return self._replace(watermark=_later(self.watermark, time))._following(promised, self.idle)

    def hastened(self, gain: int | float) -> Progress:
        """Under a lateness that is so much shorter. The watermark follows with the next push."""
        return self._replace(promised=tuple(x if x is None else x + gain for x in self.promised))

    def with_idle(self, source: int) -> Progress:
        return self._following(self.promised, [*self.idle[:source], True, *self.idle[source + 1 :]])

    def _following(self, promised: Iterable[Time], idle: Iterable[bool]) -> Progress:
        """The watermark is that of the slowest source that is not idle, and never goes back."""
        promised, idle = tuple(promised), tuple(idle)
        active = [time for time, is_idle in zip(promised, idle, strict=True) if not is_idle]
        known = [time for time in active if time is not None]
        slowest = min(known) if known and len(known) == len(active) else None
        return Progress(_later(self.watermark, slowest), promised, idle)


def _later(one: Time, other: Time) -> Time:
    return other if one is None or (other is not None and other > one) else one
