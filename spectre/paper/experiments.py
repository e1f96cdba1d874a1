"""Which points are run, and how each is repeated."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np
import pyarrow as pa

from spectre.engine.tuning import Simulation
from spectre.paper import queries
from spectre.paper.costs import costs_from, step_cost_of
from spectre.paper.quotes import Quotes, stretch
from spectre.paper.runs import ROWS_PER_SLICE, Run, run_as_in_paper
from spectre.query import Query
from spectre.synthetic import rand

WORKERS = (1, 2, 4, 8, 16, 32)
PAPER_SIZES = (40, 80, 160, 320, 640, 1280, 2560)
TAILS = (0.1, 0.02, 0.007, 0.005, 0.002, 0.0)
PROBABILITIES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
Q3_ROWS_PER_SLICE = 25
PERCENTILES = (0, 25, 50, 75, 100)


@dataclass(frozen=True)
class Effort:
    repeats: int
    simulated_events: int
    measured_events: int
    """For two cores. Real threads pay for each row in real time, so their stretches are shorter."""


FULL = Effort(10, 200_000, 25_000)
QUICK = Effort(3, 120_000, 25_000)


@dataclass(frozen=True)
class Series:
    query: Query
    table: Callable[[int, int], pa.Table]
    """Of some length, for a repeat."""
    sweep: str | None = None
    """The experiment that runs it at every k."""
    rows_per_slice: int = ROWS_PER_SLICE


@dataclass
class Point:
    experiment: str
    series: str
    workers: int
    source: str
    """"measured" or "simulated"."""
    events: int
    fixed_probability: float | None = None
    foresight: bool = False
    elastic: bool = False
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each quantity, its percentiles over the repeats."""

    def median(self, quantity: str) -> float:
        return self.figures[quantity]["p50"]


class Experiments:
    def __init__(self, quotes: Quotes, effort: Effort, cores: int) -> None:
        self.effort = effort
        self.cores = cores
        self.regimes = {
            # A little short of the limit: all groups complete, yet each must wait for the last.
            "100%": max(1, quotes.largest_q(queries.q1, 0.99) * 19 // 20),
            "50%": quotes.largest_q(queries.q1, 0.5),
            "13%": quotes.largest_q(queries.q1, 0.13),
        }
        self.regimes_of_any = {
            "50%": quotes.largest_q(queries.q1_any, 0.5),
            "13%": quotes.largest_q(queries.q1_any, 0.13),
        }
        self._quotes, self._half_tail = quotes, quotes.thinnest_tail(0.5)
        self.half_q2 = _name_of_q2(quotes.band(self._half_tail))
        self._series = dict(self._list_series())
        self.completions = {
            name: quotes.completion(each.query) for name, each in self._series.items() if each.sweep
        }
        self._alone: dict[tuple[str, str, int, int], Run] = {}
        self.costs = self._measure_costs()

    @property
    def uncertain(self) -> list[str]:
        """The series in which about half of the groups complete, or 13%."""
        ours = [f"Q1 q={self.regimes[regime]}" for regime in self.regimes_of_any]
        return [*ours, *(f"Q1 any q={q}" for q in self.regimes_of_any.values()), self.half_q2]

    def points(self, *, measures: bool = True) -> Iterator[Point]:
        """Real threads up to the cores, and the simulator for every k, which needs no quiet."""
        long = self.effort.simulated_events
        short = self.effort.measured_events * max(1, min(self.cores, WORKERS[-1]) // 2)
        sweeps = [partial(Point, x.sweep, name) for name, x in self._series.items() if x.sweep]
        real = [k for k in WORKERS if measures and k <= self.cores]
        yield from (sweep(k, "measured", short) for sweep in sweeps for k in real)
        yield from (sweep(k, "simulated", long) for sweep in sweeps for k in WORKERS)
        for name in self.completions:
            yield Point("elasticity", name, WORKERS[-1], "simulated", long, elastic=True)
        for name, k in product(dict.fromkeys(self.uncertain), WORKERS[3:]):
            yield Point("foresight", name, k, "simulated", long, foresight=True)
        for name in (f"Q1 q={q}" for q in dict.fromkeys([40, *self.regimes.values()])):
            if len(real) > 1:  # On the very stretches of the measured points.
                yield Point("agreement", name, 2, "simulated", short)
            yield from (
                Point("models", name, 16, "simulated", long, p) for p in (None, *PROBABILITIES)
            )
        for name, k, events in (
            ("Q1 alternating", 16, 2 * long),
            ("Q3 n=2", 32, long // 4),
            ("Q3 n=100", 32, long // 4),
        ):
            yield from (
                Point("models", name, k, "simulated", events, p) for p in (None, *PROBABILITIES)
            )

    def run(self, point: Point, on_run: Callable[[], object]) -> None:
        samples = []
        with ThreadPoolExecutor(self.cores if point.source == "simulated" else 1) as pool:
            for sample in pool.map(partial(self._sample, point), range(self.effort.repeats)):
                samples.append(sample)
                on_run()
        for quantity in samples[0]:
            values = np.percentile([sample[quantity] for sample in samples], PERCENTILES)
            point.figures[quantity] = {
                f"p{p}": float(v) for p, v in zip(PERCENTILES, values, strict=True)
            }

    def _sample(self, point: Point, repeat: int) -> dict[str, float]:
        series = self._series[point.series]
        table = series.table(point.events, repeat)
        simulation = replace(self.costs, seed=repeat) if point.source == "simulated" else None
        run_with = partial(
            run_as_in_paper,
            series.query,
            table,
            simulation=simulation,
            rows_per_slice=series.rows_per_slice,
        )
        key = (point.series, point.source, point.events, repeat)
        if key not in self._alone:
            self._alone[key] = run_with(1)
        run = alone = self._alone[key]
        if point.workers > 1:
            run = run_with(
                point.workers,
                fixed_probability=point.fixed_probability,
                foresight=point.foresight,
                elastic=point.elastic,
            )
        counters, seconds = run.counters, max(run.seconds, 1e-9)
        return {
            "events_per_second": len(table) / seconds,
            "scaling": alone.seconds / seconds,
            "survival_bound": run.survival_bound,
            "completion": counters["matches"] / max(1, counters["windows"]),
            "cycles_per_second": counters["cycles"] / max(counters["upkeep_seconds"], 1e-9),
            "work": counters["version_seconds"] / alone.seconds,
            "largest_tree": counters["max_tree_size"],
        }

    def _list_series(self) -> Iterator[tuple[str, Series]]:
        quotes, repeats = self._quotes, self.effort.repeats

        def of_quotes(events: int, repeat: int) -> pa.Table:
            return stretch(quotes.table, events, repeat, repeats)

        def alternating(events: int, repeat: int) -> pa.Table:
            kept = self.regimes["100%"] / self.regimes["13%"]
            return quotes.thinned(of_quotes(events, repeat), kept, repeat)

        def of_rand(events: int, repeat: int) -> pa.Table:
            return rand(events, repeat).read_all()

        for q in sorted({*PAPER_SIZES, *self.regimes.values()}):
            yield f"Q1 q={q}", Series(queries.q1(q, quotes.leaders), of_quotes, "q1")
        for q in sorted({*PAPER_SIZES, *self.regimes_of_any.values()}):
            yield f"Q1 any q={q}", Series(queries.q1_any(q, quotes.leaders), of_quotes, "q1_any")
        for band in map(quotes.band, sorted({*TAILS, self._half_tail}, reverse=True)):
            yield _name_of_q2(band), Series(queries.q2(*band), of_quotes, "q2")
        yield (
            "Q1 alternating",
            Series(queries.q1(self.regimes["100%"], quotes.leaders), alternating),
        )
        for members in (2, 100):
            yield f"Q3 n={members}", Series(queries.q3(members), of_rand, None, Q3_ROWS_PER_SLICE)

    def _measure_costs(self) -> Simulation:
        series = [self._series[f"Q1 q={q}"] for q in (40, *self.regimes.values())]
        table = series[0].table(self.effort.measured_events // 2, 0)
        runs = [
            run_as_in_paper(each.query, table, k, None)
            for each in series
            for k in {1, min(self.cores, WORKERS[-1])}
        ]
        longer = series[0].table(self.effort.measured_events * 2, 0)
        simulated = [
            min(
                (run_as_in_paper(each.query, longer, WORKERS[-1], Simulation()) for _ in range(3)),
                key=lambda run: run.real_seconds,
            )
            for each in [*series[1:], self._series[self.half_q2]]
        ]
        sliced = {"rows_per_slice": ROWS_PER_SLICE, "windows_per_version": 1, "lookahead": False}
        return costs_from(runs, simulated, step_cost_of(series[-1].query, table, **sliced))


def _name_of_q2(band: tuple[float, float]) -> str:
    return f"Q2 {band[0]:.4g} to {band[1]:.4g}"
