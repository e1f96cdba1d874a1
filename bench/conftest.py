"""Races: contenders take turns, round after round, so that a noisy machine slows them alike."""

import json
import math
import os
import statistics
import time
from contextlib import suppress

import psutil
import pytest

from bench import tables
from bench.workloads import WORKLOADS

FIGURES = tables.ROOT / "build/bench/figures.json"
_figures = {}
_TURNS = [int(each) for each in os.environ.get("SPECTRE_BENCH_TURNS", "").split()]
"""Under against.py: the pipes from and to the run of the other tree."""


def pass_turn():
    """Lets the other tree run until it passes, or ends."""
    if _TURNS:
        with suppress(BrokenPipeError):
            os.write(_TURNS[1], b".")
        os.read(_TURNS[0], 1)


def pytest_collection_finish():
    if _TURNS:
        os.read(_TURNS[0], 1)


def pytest_runtest_setup():
    pass_turn()


def wait_until_idle(tries=50):
    """A JVM goes on compiling and collecting after its answer."""
    while tries and psutil.cpu_percent(0.2) > 10:
        tries -= 1


@pytest.fixture
def race(benchmark):
    """Gives the median seconds of each contender. pytest-benchmark keeps those of the first.

    With `settles`, the first waits until what the others left running has ended.
    """

    def run(contenders, rounds=9, *, settles=False):
        seconds = {name: [] for name in contenders}
        first, *others = contenders
        if _TURNS:  # The other tree is the only contender.
            seconds, others = {**dict.fromkeys(others, [math.nan] * 2), first: []}, []

        def take_turn():
            pass_turn()
            lap(*others)
            return (first,), {}

        def lap(*names):
            for name in names:
                started = time.perf_counter()
                contenders[name]()
                seconds[name].append(time.perf_counter() - started)
                if settles and name != first:
                    wait_until_idle()

        benchmark.pedantic(lap, setup=take_turn, rounds=rounds, warmup_rounds=1)
        return {name: statistics.median(laps[1:]) for name, laps in seconds.items()}

    return run


@pytest.fixture
def record(request, benchmark):
    def add(**figures):
        benchmark.extra_info.update(figures)
        _figures.setdefault(request.node.name.removeprefix("test_"), {}).update(figures)
        if _TURNS:
            return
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
    if not _figures or _TURNS:
        return
    terminalreporter.section("figures")
    for name, figures in _figures.items():
        shown = (f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
        terminalreporter.line(f"{name:<44}{', '.join(shown)}")
