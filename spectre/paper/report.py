"""The results as JSON, and in a few lines beside the paper's."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from spectre.paper.experiments import Q3_ROWS_PER_SLICE, Experiments, Point
from spectre.paper.runs import ROWS_PER_SLICE, SLICE_SECONDS
from spectre.version import VERSION

# The regime, k, and the paper's scaling over one worker.
_PAPER_Q1 = [
    ("q=40", 16, 14.3),
    ("q=40", 32, 20.2),
    ("100%", 16, 14.3),
    ("50%", 8, 3.8),
    ("13%", 16, 15.2),
]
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
            "points": [asdict(point) for point in self.points],
        }

    def summary(self) -> Iterator[str]:
        yield self.caption
        yield from self._scaling()
        yield from self._agreement()
        yield from self._models()

    def _scaling(self) -> Iterator[str]:
        yield "\nScaling over one worker    completion   k    ours  top-k sum   paper"
        rows = [
            (f"Q1 q={self.experiments.regimes.get(regime, 40)}", k, f"{paper}x")
            for regime, k, paper in _PAPER_Q1
        ]
        q2 = self.series_of("q2")
        half = min(q2, key=lambda name: abs(self._best(name, 8).median("completion") - 0.5))
        for name, k, paper in [
            *rows,
            (q2[0], 32, "19.5x"),
            (half, 8, "6.0x"),
            (q2[-1], 32, "16.8x"),
        ]:
            point = self._best(name, k)
            yield (
                f"{name:<26}{point.median('completion'):>11.0%}{k:>4}{point.median('scaling'):>7.1f}x"
                f"{point.median('survival_bound'):>11.1f}{paper:>8}  {point.source}"
            )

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
        return self.select(experiment=series[:2].lower(), series=series, workers=workers)[0]
