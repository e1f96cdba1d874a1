"""Real use fits within the limits; beyond them comes a LimitError, and Ctrl-C works throughout."""

import pickle
import signal
import threading
from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.language import Limits

# Every way to split the rows has a sum of its own, so no failure can be reused.
EXPLOSIVE = """MEASURES COUNT(*) AS n PATTERN ((A | B)+ C)
DEFINE C AS SUM(A.v) - SUM(B.v) = 0.5"""
NOISE = pa.table({"v": np.random.default_rng(0).integers(2**40, size=200)})
BEYOND = {
    "query_length": ("MEASURES 1 AS n PATTERN (A)" + " " * 1_000_000, {}),
    "nesting": (f"MEASURES {'ABS(' * 101}v{')' * 101} AS n PATTERN (A)", {}),
    "quantifier": ("MEASURES 1 AS n PATTERN (A{1,10000001})", {}),
    "search_steps": (EXPLOSIVE, {"search_steps": 100_000}),
    "search_memory": (
        f"MEASURES 1 AS n PATTERN (PERMUTE({', '.join(f'X{n}' for n in range(24))}) Z) "
        "DEFINE Z AS v < FIRST(v) - 1e15",
        {"search_memory": 100_000},
    ),
}


def rows(count):
    return pa.table({"v": np.arange(count)})


@pytest.mark.parametrize("name", sorted({each.name for each in fields(Limits)} - {"stream_memory"}))
@pytest.mark.parametrize("strategy", ["sequential", "speculative"])
def test_each_limit_ends_in_an_error_that_names_it(name, strategy):
    text, limits = BEYOND[name]
    with pytest.raises(spectre.LimitError, match=f"--limit {name}=N") as caught:
        spectre.compile(text, limits=limits).run(NOISE, strategy=strategy, workers=2)
    assert pickle.loads(pickle.dumps(caught.value)).limit == name


@pytest.mark.parametrize("name", ["query_length", "nesting", "quantifier"])
def test_a_limit_can_be_raised(name):
    raised = {name: getattr(Limits(), name) * 2}
    assert spectre.compile(BEYOND[name][0], limits=raised).run(rows(1)).num_rows == 1


def test_the_manual_gives_the_defaults():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
    for field in fields(Limits):
        assert f"| `{field.name}` | {field.default:,} |" in page


def test_a_set_of_a_thousand_members():
    members = range(1, 1001)
    query = spectre.compile(
        f"""MEASURES COUNT(*) AS n, LAST(v) AS last
        PATTERN (A SET({" ".join(f"X{n}" for n in members)}))
        DEFINE A AS v = 0, {", ".join(f"X{n} AS v = {n}" for n in members)}
        WITHIN 4000 EVENTS FROM EVERY 100 EVENTS LIMIT 1 PER WINDOW CONSUME ALL"""
    )
    shuffled = np.random.default_rng(1).permutation(np.arange(1, 1001))
    found = query.run(pa.table({"v": np.tile([0, *shuffled], 5)}))
    assert found.to_pylist() == [{"n": 1001, "last": shuffled[-1]}] * 5


@pytest.mark.parametrize(
    ("pattern", "size"),
    [("A{100000}", 100_000), ("(A B){100000}", 200_000), ("(A | B){100000}", 100_000)],
)
def test_a_bound_of_a_hundred_thousand(pattern, size):
    query = spectre.compile(f"MEASURES COUNT(*) AS n PATTERN ({pattern}) DEFINE B AS v % 2 = 1")
    assert query.run(rows(200_000))["n"].to_pylist() == [size] * (200_000 // size)


@pytest.mark.parametrize(
    "rest",
    [
        "PATTERN (A+)",
        "PATTERN ((A B)+) DEFINE A AS v % 2 = 0",
        "PATTERN (A+? B) DEFINE A AS SUM(v) >= 0, B AS NEXT(v) IS NULL",
    ],
)
def test_a_match_of_millions_of_rows(rest):
    count = 2_000_000
    found = spectre.compile(f"MEASURES COUNT(*) AS n, SUM(v) AS total {rest}").run(rows(count))
    assert found.to_pylist() == [{"n": count, "total": count * (count - 1) // 2}]


def test_permute_is_not_expanded():
    members = range(20)
    query = spectre.compile(
        f"""MEASURES COUNT(*) AS n PATTERN (PERMUTE({", ".join(f"X{n}" for n in members)}))
        DEFINE {", ".join(f"X{n} AS v = {19 - n}" for n in members)}"""
    )
    assert query.run(rows(20))["n"].to_pylist() == [20]


@pytest.mark.parametrize("strategy", ["auto", "sequential", "speculative"])
def test_ctrl_c_stops_a_native_run(strategy):
    """Uninterrupted, the search would go on to its limit, and raise another error."""
    query = spectre.compile(EXPLOSIVE, limits={"search_steps": 2_000_000_000})
    query.run(NOISE[:2])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            threading.Timer(0.15, signal.raise_signal, [signal.SIGINT]).start()
            query.run(NOISE, strategy=strategy, workers=2)
    finally:
        signal.signal(signal.SIGINT, before)
    assert "engine" in str(caught.traceback[-1].path)
    assert query.run(NOISE[:2], strategy=strategy, workers=2).num_rows == 0
