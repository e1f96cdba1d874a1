"""What a run has found so far, and the statistics of all its tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

from spectre.engine.stats import Stats
from spectre.errors import DataError
from spectre.spark.cluster.passes import Handle

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_STATS = "_spectre_stats"
_COUNTED_BY_THE_DRIVER = ("events", "buckets", "ranges", "ranges_repaired")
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
    figures = asdict(max(runs, key=lambda run: run.seconds)) | _totals([*map(asdict, runs)])
    figures["route"] = "; then ".join(run.route for run in runs)
    return SparkStats(**figures)


def summed(counters: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Of the rules of one run. The strategy and its reason are those of the most windows."""
    return {**max(counters, key=lambda each: each["windows"]), **_totals(counters)}


def _totals(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Of each number in `SparkStats`. One that a run lacks counts as 0."""
    return {
        name: (max if name in _GREATEST else sum)([0, *(run.get(name, 0) for run in runs)])
        for name in {each.name for each in fields(SparkStats)} - {"strategy", "reason", "route"}
    }


@dataclass
class Results:
    output: list[Handle] = field(default_factory=list)
    route: str = "there were no events"
    events: int | None = None
    """`None` if only the runs have counted them."""
    buckets: int = 0
    ranges: int = 0
    ranges_repaired: int = 0
    _counters: list[Mapping[str, Any]] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Sequence[Results]) -> Results:
        """Of runs over the same events."""
        whole = cls(route="; ".join(dict.fromkeys(part.route for part in parts)))
        whole.events = max(part.events or 0 for part in parts)
        for name in ("output", "buckets", "ranges", "ranges_repaired", "_counters"):
            setattr(whole, name, reduce(add, (getattr(part, name) for part in parts)))
        return whole

    def add(self, output: Sequence[Handle], counters: Mapping[str, Any]) -> None:
        self.output += output
        self._counters.append(counters)

    def stats(self, passes: int, seconds: float) -> SparkStats:
        """The strategy and its reason are those of the most windows."""
        windows: Counter[tuple[str, str]] = Counter()
        for each in self._counters:
            windows[each["strategy"], each["reason"]] += each["windows"]
        strategy, reason = max(windows, key=windows.__getitem__, default=("sequential", self.route))
        own = {x: count for x in _COUNTED_BY_THE_DRIVER if (count := getattr(self, x)) is not None}
        figures = _totals(self._counters) | own
        figures.update(passes=passes, seconds=seconds)
        return SparkStats(**figures, strategy=strategy, reason=reason, route=self.route)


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
