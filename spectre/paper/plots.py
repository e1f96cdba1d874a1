"""One picture for each of the paper's figures. Measured points are solid, simulated ones hollow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spectre.paper.experiments import WORKERS, Point
from spectre.paper.report import SWEEPS, Report

_STYLES: dict[str, dict[str, Any]] = {
    "measured": {"marker": "o", "ls": "-"},
    "simulated": {"marker": "o", "ls": "--", "mfc": "white"},
}


def draw(report: Report) -> Iterator[tuple[str, Figure]]:
    pictures: dict[str, Callable[[Figure], None]] = {
        "q1_throughput": lambda figure: _throughput(report, "q1", figure.subplots()),
        "q1_any_throughput": lambda figure: _throughput(report, "q1_any", figure.subplots()),
        "q2_throughput": lambda figure: _throughput(report, "q2", figure.subplots()),
        "completion": lambda figure: _completion(report, figure),
        "upkeep": lambda figure: _upkeep(report, figure),
        "models": lambda figure: _models(report, figure),
        "foresight": lambda figure: _foresight(report, figure),
        "elasticity": lambda figure: _elasticity(report, figure.subplots()),
    }
    for name, fill in pictures.items():
        figure = Figure(figsize=(9.5, 5.2), layout="constrained")
        fill(figure)
        note = f"{report.caption} Bars show the quartiles."
        figure.supxlabel(note, fontsize=8, color="dimgrey", parse_math=False)
        yield name, figure


def _spread(points: list[Point], quantity: str) -> tuple[Any, Any]:
    low, middle, high = (
        np.array([p.figures[quantity][at] for p in points]) for at in ("p25", "p50", "p75")
    )
    return middle, [middle - low, high - middle]


def _against_workers(axes: Axes, points: list[Point], quantity: str, colour: Any) -> None:
    for source, style in _STYLES.items():
        if own := [point for point in points if point.source == source]:
            middle, errors = _spread(own, quantity)
            order = 3 if source == "measured" else 2
            axes.errorbar(
                [p.workers for p in own], middle, errors, color=colour, zorder=order, **style
            )
    axes.set_xscale("log", base=2)
    axes.set_xticks(WORKERS, list(map(str, WORKERS)))
    axes.set_xlabel("workers, k")
    axes.grid(alpha=0.25)


def _key() -> list[Line2D]:
    return [
        Line2D([], [], color="black", label=source, **style) for source, style in _STYLES.items()
    ]


def _throughput(report: Report, experiment: str, axes: Axes) -> None:
    names, key = report.series_of(experiment), _key()
    for name, colour in zip(
        names, colormaps["turbo"](np.linspace(0.05, 0.95, len(names))), strict=True
    ):
        points = report.select(experiment=experiment, series=name)
        _against_workers(axes, points, "events_per_second", colour)
        key.append(
            Line2D(
                [],
                [],
                color=colour,
                label=f"{name} ({report.experiments.completions[name]:.0%} complete)",
            )
        )
    axes.set(
        title=f"{SWEEPS[experiment]}: throughput in the paper's cost mode",
        ylabel="events a second",
        yscale="log",
    )
    axes.legend(handles=key, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)


def _completion(report: Report, figure: Figure) -> None:
    for axes, (experiment, title) in zip(figure.subplots(1, 3), SWEEPS.items(), strict=True):
        names = report.series_of(experiment)
        labels = [name[3:].removeprefix("any ") for name in names]
        axes.bar(labels, [report.experiments.completions[name] for name in names])
        axes.set(title=f"{title}: groups that complete", ylim=(0, 1.05))
        axes.tick_params("x", rotation=90)


def _upkeep(report: Report, figure: Figure) -> None:
    titles = {
        "cycles_per_second": "cycles a second of upkeep",
        "largest_tree": "versions in the largest tree",
    }
    for axes, (quantity, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        _against_workers(axes, report.select(experiment="q1", series="Q1 q=80"), quantity, "C0")
        axes.set(title=f"Q1 q=80: {title}", ylim=(0, None))
        axes.legend(handles=_key())


def _models(report: Report, figure: Figure) -> None:
    names = report.series_of("models")
    grid = figure.subplots(2, (len(names) + 1) // 2).ravel()
    for axes, name in zip(grid, names, strict=False):
        points = report.select(experiment="models", series=name)
        middle, errors = _spread(points, "scaling")
        labels = ["M", *(f"{point.fixed_probability:g}" for point in points[1:])]
        axes.bar(labels, middle, yerr=errors, color=["C1", *["C0"] * (len(points) - 1)])
        axes.set_title(f"{name}, k={points[0].workers}", fontsize=10)
    for axes in grid[len(names) :]:
        axes.remove()
    figure.suptitle(
        "Simulated scaling over one worker: the Markov model (M) and fixed probabilities"
    )


def _foresight(report: Report, figure: Figure) -> None:
    names = report.series_of("foresight")
    grid = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, name in zip(grid, names, strict=True):
        points = report.select(series=name, source="simulated")
        _against_workers(axes, [x for x in points if x.experiment in SWEEPS], "scaling", "C1")
        _against_workers(axes, [x for x in points if x.foresight], "scaling", "C0")
        axes.set_title(f"{name}\n{report.experiments.completions[name]:.0%} complete", fontsize=10)
    figure.suptitle("Simulated scaling over one worker: the Markov model (orange), and foresight")


def _elasticity(report: Report, axes: Axes) -> None:
    points = report.select(experiment="elasticity")
    _, kept, work = np.transpose([report.elasticity_of(point) for point in points])
    names = [point.series for point in points]
    axes.bar(names, work, label="CPU time, against 32 busy workers")
    axes.plot(names, kept, "o", color="C1", label="throughput, against the best fixed k")
    axes.set(title="Elasticity with 32 workers on offer (simulated)", ylim=(0, 1.25))
    axes.tick_params("x", rotation=90, labelsize=8)
    axes.legend(ncols=2, loc="upper center")
