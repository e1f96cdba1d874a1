"""Races: contenders take turns, round after round, so that a noisy machine slows them alike."""

import json
import statistics
import time

import pytest

from bench import tables
from bench.workloads import WORKLOADS

FIGURES = tables.ROOT / "build/bench/figures.json"
_figures = {}


@pytest.fixture
def race(benchmark):
    """Gives the median seconds of each contender. pytest-benchmark keeps those of the first."""

    def run(contenders, rounds=9):
        seconds = {name: [] for name in contenders}
        first, *others = contenders

        def lap(*names):
            for name in names:
                started = time.perf_counter()
                contenders[name]()
                seconds[name].append(time.perf_counter() - started)

        benchmark.pedantic(
            lap, setup=lambda: lap(*others) or ((first,), {}), rounds=rounds, warmup_rounds=1
        )
        return {name: statistics.median(laps[1:]) for name, laps in seconds.items()}

    return run


@pytest.fixture
def record(request, benchmark):
    def add(**figures):
        benchmark.extra_info.update(figures)
        _figures.setdefault(request.node.name.removeprefix("test_"), {}).update(figures)
        FIGURES.parent.mkdir(parents=True, exist_ok=True)
        earlier = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
        FIGURES.write_text(json.dumps(earlier | _figures, indent=1))

    return add


@pytest.fixture
def compare(race, record):
    """Records each contender's seconds, and the first one's time against each other's."""

    def run(contenders, rounds):
        seconds = race(contenders, rounds)
        first, *others = seconds
        record(**seconds, **{f"against_{name}": seconds[first] / seconds[name] for name in others})

    return run


@pytest.fixture
def workload(name):
    """The query and the table."""
    try:
        return WORKLOADS[name].compile(), WORKLOADS[name].table()
    except FileNotFoundError:
        pytest.skip(f"needs the real quotes, {tables.REAL_QUOTES}")


def pytest_terminal_summary(terminalreporter):
    if not _figures:
        return
    terminalreporter.section("figures")
    for name, figures in _figures.items():
        shown = (f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
        terminalreporter.line(f"{name:<44}{', '.join(shown)}")
