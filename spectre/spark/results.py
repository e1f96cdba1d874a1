"""What a run has found so far, and the statistics of all its tasks."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from spectre.engine.stats import Stats, stats_from
from spectre.spark.parcels import Receipt

_GREATEST = ("workers", "max_tree_size")


@dataclass(frozen=True, kw_only=True)
class SparkStats(Stats):
    """Counts are sums over the runs that stood, on all executors. `workers` is that of a task."""

    route: str
    """How the events reached the tasks, in words."""
    buckets: int
    ranges: int
    ranges_repaired: int
    """Those whose guess of the state at their seam was wrong."""
    passes: int
    """Over the events or their bitmaps."""


def combined(runs: Sequence[SparkStats]) -> SparkStats:
    """Of runs that followed each other. The strategy and its reason are those of the longest."""
    figures = asdict(max(runs, key=lambda run: run.seconds))
    for name, value in figures.items():
        if not isinstance(value, str):
            figures[name] = (max if name in _GREATEST else sum)(getattr(run, name) for run in runs)
    figures["route"] = "; then ".join(run.route for run in runs)
    return SparkStats(**figures)


@dataclass
class Results:
    output: list[Receipt] = field(default_factory=list)
    route: str = "there were no events"
    events: int = 0
    buckets: int = 0
    ranges: int = 0
    ranges_repaired: int = 0
    passes: int = 0
    _counters: Counter[str] = field(default_factory=Counter)
    _decisions: Counter[tuple[str, str]] = field(default_factory=Counter)
    _started: float = field(default_factory=time.perf_counter)

    def add(self, output: Sequence[Receipt], counters: Mapping[str, Any]) -> None:
        self.output += output
        self._decisions[counters["strategy"], counters["reason"]] += counters["windows"]
        for name, count in counters.items():
            if name in _GREATEST:
                self._counters[name] = max(self._counters[name], count)
            elif isinstance(count, int | float):
                self._counters[name] += count  # type: ignore[assignment]

    def stats(self) -> SparkStats:
        decisions = self._decisions or Counter({("sequential", self.route): 0})
        (strategy, reason), _ = decisions.most_common(1)[0]
        counters = dict.fromkeys(Stats.__dataclass_fields__, 0) | self._counters
        summed = stats_from(
            {**counters, "strategy": strategy, "reason": reason},
            events=self.events,
            seconds=time.perf_counter() - self._started,
        )
        return SparkStats(
            **asdict(summed),
            route=self.route,
            buckets=self.buckets,
            ranges=self.ranges,
            ranges_repaired=self.ranges_repaired,
            passes=self.passes,
        )
