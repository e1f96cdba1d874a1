"""What a run has found so far, and the statistics of all its tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from spectre.engine.stats import Stats, stats_from
from spectre.errors import DataError
from spectre.spark.cluster.passes import Handle

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_STATS = "_spectre_stats"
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
    output: list[Handle] = field(default_factory=list)
    route: str = "there were no events"
    events: int = 0
    buckets: int = 0
    ranges: int = 0
    ranges_repaired: int = 0
    _counters: Counter[str] = field(default_factory=Counter)
    _decisions: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, output: Sequence[Handle], counters: Mapping[str, Any]) -> None:
        self.output += output
        self._decisions[counters["strategy"], counters["reason"]] += counters["windows"]
        for name, count in counters.items():
            if name in _GREATEST:
                self._counters[name] = max(self._counters[name], count)
            elif isinstance(count, int | float):
                self._counters[name] += count  # type: ignore[assignment]

    def stats(self, passes: int, seconds: float) -> SparkStats:
        decisions = self._decisions or Counter({("sequential", self.route): 0})
        (strategy, reason), _ = decisions.most_common(1)[0]
        counters: dict[str, Any] = dict.fromkeys(Stats.__dataclass_fields__, 0) | self._counters
        counters |= {"strategy": strategy, "reason": reason}
        summed = stats_from(counters, events=self.events, seconds=seconds)
        return SparkStats(
            **asdict(summed),
            route=self.route,
            buckets=self.buckets,
            ranges=self.ranges,
            ranges_repaired=self.ranges_repaired,
            passes=passes,
        )


def stats(matches: DataFrame) -> SparkStats:
    """The statistics of the run that made `matches`, from all its executors."""
    found = getattr(matches, "__dict__", {}).get(_STATS)
    if not isinstance(found, SparkStats):
        raise DataError(
            "stats takes the very DataFrame that match_recognize, match_files or sql gave, "
            "from a batch run of a pattern"
        )
    return found


def with_stats(frame: DataFrame, figures: SparkStats) -> DataFrame:
    frame.__dict__[_STATS] = figures
    return frame
