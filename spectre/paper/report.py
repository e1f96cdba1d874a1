"""The results as JSON, and in a few lines beside the paper's."""

from __future__ import annotations

import heapq
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from spectre.paper.experiments import Q3_ROWS_PER_SLICE, Experiments, Point
from spectre.paper.runs import ROWS_PER_SLICE, SLICE_SECONDS
from spectre.version import VERSION

SWEEPS = {"q1": "Q1", "q1_any": "Q1 on any symbol", "q2": "Q2"}
_PAPER_Q3 = {"Q3 n=2": "99%", "Q3 n=100": "92%"}


@dataclass(frozen=True)
class Report:
    data: str
    """What the quotes are, in words."""
    experiments: Experiments
    points: list[Point]

    @property
    def caption(self) -> str:
        repeats = self.experiments.effort.repeats
        return f"Medians of {repeats} repeats. Q1 and Q2 on {self.data}; Q3 on synthetic rand."

    def select(self, **wanted: object) -> list[Point]:
        return [p for p in self.points if all(getattr(p, k) == v for k, v in wanted.items())]

    def series_of(self, experiment: str) -> list[str]:
        return list(dict.fromkeys(point.series for point in self.select(experiment=experiment)))

    def as_json(self) -> dict[str, Any]:
        experiments = self.experiments
        costs = asdict(experiments.costs)
        return {
            "format": 1,
            "spectre": VERSION,
            "machine": {"platform": platform.platform(), "cores": experiments.cores},
            "data": {
                "Q1, Q2": self.data,
                "Q1 alternating": f"synthetic: {self.data}, thinned",
                "Q3": "synthetic rand",
            },
            "repeats": experiments.effort.repeats,
            "seconds_per_row_visit": {
                "Q1, Q2": SLICE_SECONDS / ROWS_PER_SLICE,
                "Q3": SLICE_SECONDS / Q3_ROWS_PER_SLICE,
            },
            "measured_costs_in_seconds": {k: v for k, v in costs.items() if k.endswith("_cost")},
            "q_by_completion": experiments.regimes,
            "q_of_any_by_completion": experiments.regimes_of_any,
            "completion_by_series": experiments.completions,
            "points": [asdict(point) for point in self.points],
        }

    def summary(self) -> Iterator[str]:
        yield self.caption
        yield from self._scaling()
        yield from self._agreement()
        yield from self._models()
        yield from self._elasticity()

    def _scaling(self) -> Iterator[str]:
        columns = "completion   k  Markov    sum  blind  foresight  paper"
        yield f"\n{'Scaling over one worker':<26} {columns}"
        for name, k, paper in self._beside_the_paper():
            point, completion = self._best(name, k), self.experiments.completions[name]
            sighted = self.select(experiment="foresight", series=name, workers=k)
            foresight = f"{sighted[0].median('scaling'):.1f}x" if sighted else ""
            # In the other form, most windows have lost their first row, and have no group.
            blind = "" if " any " in name else f"{blind_bound(completion, k):.1f}"
            yield (
                f"{name:<26}{completion:>11.0%}{k:>4}{point.median('scaling'):>7.1f}x"
                f"{point.median('survival_bound'):>7.1f}{blind:>7}{foresight:>11}{paper:>6.1f}x"
                f"  {point.source}"
            )

    def _beside_the_paper(self) -> Iterator[tuple[str, int, float]]:
        """A series, k, and the paper's scaling over one worker."""
        own = self.experiments
        for form, regimes in (("Q1", own.regimes), ("Q1 any", own.regimes_of_any)):
            yield f"{form} q=40", 16, 14.3
            yield f"{form} q=40", 32, 20.2
            yield f"{form} q={regimes['50%']}", 8, 3.8
            yield f"{form} q={regimes['13%']}", 16, 15.2
        q2 = self.series_of("q2")
        yield from [(q2[0], 16, 13.8), (q2[0], 32, 19.5), (own.half_q2, 8, 6.0)]
        yield from [(q2[-1], 16, 10.4), (q2[-1], 32, 16.8)]

    def _elasticity(self) -> Iterator[str]:
        yield f"\n{'Elasticity (simulated)':<26} completion  16 to 32  throughput  CPU time"
        for point in self.select(experiment="elasticity"):
            gain, kept, work = self.elasticity_of(point)
            completion = self.experiments.completions[point.series]
            yield f"{point.series:<26}{completion:>11.0%}{gain:>+10.0%}{kept:>12.0%}{work:>10.0%}"

    def elasticity_of(self, point: Point) -> tuple[float, float, float]:
        """What the last doubling of a fixed k gains; the point's share of the best throughput of
        any; and its share of the CPU time of the most workers, were they busy throughout."""
        fixed = [x.median("scaling") for x in self._sweep(point.series) if x.source == "simulated"]
        work = point.median("work") * fixed[-1] / point.workers
        return fixed[-1] / fixed[-2] - 1, point.median("scaling") / max(fixed), work

    def _agreement(self) -> Iterator[str]:
        if simulated := self.select(experiment="agreement"):
            yield f"\n{'Events a second at k = 2':<26}{'measured':>11}{'simulated':>11}"
        for point in simulated:
            real, virtual = (
                p.median("events_per_second") for p in (self._best(point.series, 2), point)
            )
            yield f"{point.series:<26}{real:>11,.0f}{virtual:>11,.0f}  {virtual / real - 1:+.0%}"

    def _models(self) -> Iterator[str]:
        yield "\nModels (simulated)       k  Markov  fixed 0  fixed 1  best fixed  share  paper"
        for name in self.series_of("models"):
            points = self.select(experiment="models", series=name)
            markov, *fixed = (point.median("scaling") for point in points)
            yield (
                f"{name:<22}{points[0].workers:>4}{markov:>7.1f}x{fixed[0]:>8.1f}x{fixed[-1]:>8.1f}x"
                f"{max(fixed):>11.1f}x{markov / max(fixed):>7.0%}{_PAPER_Q3.get(name, ''):>7}"
            ).rstrip()

    def _best(self, series: str, workers: int) -> Point:
        """Measured if there were cores for it."""
        return next(point for point in self._sweep(series) if point.workers == workers)

    def _sweep(self, series: str) -> list[Point]:
        return [point for point in self.select(series=series) if point.experiment in SWEEPS]


def blind_bound(completion: float, workers: int) -> float:
    """The most that any scheduler gains, if each window has a group whose outcome is independent
    of all that it knows: the sum of the greatest survival probabilities in the whole tree."""
    places, total = [-1.0], 0.0
    for _ in range(workers):
        best = heapq.heappop(places)
        total -= best
        heapq.heappush(places, best * completion)
        heapq.heappush(places, best * (1 - completion))
    return total
