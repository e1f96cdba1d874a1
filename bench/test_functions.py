"""The user's own functions: what a call costs, and what a second worker gains on a compiled one."""

import ctypes
import math
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from scipy import LowLevelCallable

import spectre
from tests.building import build_option_pricing

# Each window values its own option on each of its rows, and few windows want the same row.
COSTLY = """ORDER BY ts MEASURES A.ts AS bought, B.ts AS sold
PATTERN (A B) DEFINE A AS volume = 0, B AS put(price, A.price, 50) > 0.3 * A.price
WITHIN 500 EVENTS FROM A CONSUME ALL"""
CHEAP = "MEASURES ts AS ts PATTERN (A) DEFINE A AS f(price, volume) > 200"


def quotes(rows):
    """Synthetic."""
    random = np.random.default_rng(1)
    price = 100 * np.exp(0.1 * random.standard_normal(rows))
    return pa.table(
        {"ts": np.arange(rows), "price": price, "volume": random.integers(100, size=rows)}
    )


def test_two_speculative_workers_on_a_compiled_condition(compare, tmp_path):
    put = LowLevelCallable.from_cython(build_option_pricing(tmp_path, "-O2"), "american_put")
    query, table = spectre.compile(COSTLY, functions={"put": put}), quotes(30_000)
    two = partial(query.run, table, strategy="speculative", workers=2)
    one = partial(query.run, table, strategy="sequential", workers=1)
    assert two() == one() and one().num_rows
    compare({"one": one, "two": two}, rounds=5)


@pytest.mark.benchmark(group="a cheap function on a million rows")
@pytest.mark.parametrize("kind", ["plain", "vectorized", "vectorized, in blocks", "compiled"])
def test_cost_of_a_call(benchmark, kind):
    hypot = ctypes.CDLL("libm.so.6").hypot
    hypot.restype, hypot.argtypes = ctypes.c_double, [ctypes.c_double] * 2
    f = {"plain": math.hypot, "compiled": LowLevelCallable(hypot)}.get(kind, np.hypot)
    text = CHEAP.replace("volume", "volume + 0") if "blocks" in kind else CHEAP
    query, table = spectre.compile(text, functions={"f": f}), quotes(1_000_000)
    benchmark.pedantic(lambda: query.run(table, workers=1), rounds=3)
