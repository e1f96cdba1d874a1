"""Functions in machine code: from C by ctypes, and the Cython example."""

import ctypes
import math
import os
import pickle
import subprocess
import sys
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int, c_long, c_void_p
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import LowLevelCallable

import spectre

C_SOURCE = """
int PyGILState_Check(void);
int holds_gil(double x) { return PyGILState_Check(); }
long mixed(double a, long b, const char *c, double d, int e, _Bool f) {
  return b + (long)(a - d) * e + c[1] + f;
}
double total(int n, double *x, void *start) {
  double sum = start ? *(double *)start : 0;
  while (n--) sum += x[n];
  return sum;
}
_Bool is_odd(long n) { return n & 1; }
"""
SIGNATURES = {
    "holds_gil": (c_int, c_double),
    "mixed": (c_long, c_double, c_long, c_char_p, c_double, c_int, c_bool),
    "total": (c_double, c_int, POINTER(c_double), c_void_p),
    "is_odd": (c_bool, c_long),
}
PUTS = """MEASURES A.i AS a, B.i AS b, put(B.price, A.price, 3) AS worth PATTERN (A B)
DEFINE B AS put(price, A.price, steps) > 9 WITHIN 20 EVENTS FROM A CONSUME ALL"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "own.so"
    command = [*os.environ.get("CC", "cc").split(), "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=C_SOURCE, text=True, check=True)
    loaded = ctypes.CDLL(str(path))
    for name, (result, *parameters) in SIGNATURES.items():
        getattr(loaded, name).restype, getattr(loaded, name).argtypes = result, parameters
    return loaded


@pytest.fixture(scope="module")
def functions(library, option_pricing):
    own = {name: LowLevelCallable(getattr(library, name)) for name in SIGNATURES}
    return {**own, "put": LowLevelCallable.from_cython(option_pricing, "american_put")}


def prices(steps):
    price = 100 + 10 * np.random.default_rng(1).standard_normal(len(steps))
    return pa.table({"i": np.arange(len(steps)), "price": price, "steps": steps})


def values(expression, functions, v):
    query = spectre.compile(f"MEASURES {expression} AS r PATTERN (A)", functions=functions)
    return query.run(pa.table({"v": v}))["r"].to_pylist()


def american_put(spot, strike, steps):
    up, growth = math.exp(0.3 * math.sqrt(0.25 / steps)), math.exp(0.05 * 0.25 / steps)
    chance = (growth - 1 / up) / (up - 1 / up)

    def worth(price, left):
        if not left:
            return max(0, strike - price)
        later = chance * worth(price * up, left - 1) + (1 - chance) * worth(price / up, left - 1)
        return max(later / growth, strike - price)

    return worth(spot, steps)


def test_signatures(functions, library):
    big = 2**62 + 1
    given = values("mixed(9, v, 'ab', 2.0, -3, TRUE)", functions, [big, None])
    assert given == [big - 21 + ord("b") + 1, None]
    assert values("total(v, 2, 3.5) + total()", functions, [1]) == [6.5]
    assert values("is_odd(v)", functions, [big, 2]) == [True, False]
    start = c_double(100)
    data = ctypes.cast(ctypes.pointer(start), c_void_p)
    assert values("f(v)", {"f": LowLevelCallable(library.total, data)}, [1]) == [101]


def test_the_gil_is_not_held(functions):
    text = """MEASURES holds_gil(A.price) AS held PATTERN (A B)
    DEFINE A AS NOT holds_gil(price), B AS holds_gil(price + A.price) = 0
    WITHIN 2 EVENTS FROM A CONSUME ALL"""
    query = spectre.compile(text, functions=functions)
    found = query.run(prices([1] * 2000), strategy="speculative", workers=2)
    assert found["held"].to_pylist() == [0] * 1000


@pytest.mark.parametrize("strategy", ["sequential", "speculative"])
def test_the_cython_example_gives_what_python_does(functions, strategy):
    table = prices([4] * 300)
    expected = spectre.compile(PUTS, functions={"put": american_put}).run(table)
    found = spectre.compile(PUTS, functions=functions).run(table, strategy=strategy, workers=2)
    assert expected.num_rows > 50
    assert found.select(["a", "b"]) == expected.select(["a", "b"])
    assert found["worth"].to_pylist() == pytest.approx(expected["worth"].to_pylist())


@pytest.mark.parametrize("strategy", ["sequential", "speculative"])
def test_its_exception_arrives_if_it_is_reached(functions, strategy):
    query = spectre.compile(PUTS, functions=functions)
    assert query.run(prices([0] + [4] * 3000), strategy=strategy, workers=2).num_rows > 0
    with pytest.raises(ValueError, match="steps must be from 1 to 1000"):
        query.run(prices([4] * 3000 + [0] * 3000), strategy=strategy, workers=2)


def test_every_kind_reaches_another_process(functions):
    cosine = ctypes.CDLL("libm.so.6").cos
    cosine.restype, cosine.argtypes = c_double, [c_double]
    offset = 5
    more = {"cosine": LowLevelCallable(cosine), "plain": lambda v: v + offset, "root": np.sqrt}
    text = "MEASURES put(1, v, 1) a, total(v, v) b, cosine(0) c, plain(v) d, root(v) e PATTERN (A)"
    script = (
        "import pickle, sys, pyarrow as pa; query = pickle.load(sys.stdin.buffer);"
        "print(*query.run(pa.table({'v': [9]})).to_pylist()[0].values())"
    )
    sent = pickle.dumps(spectre.compile(text, functions=functions | more))
    root = Path(spectre.__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-c", script], input=sent, cwd=root)
    assert list(map(float, printed.split())) == pytest.approx([8, 18, 1, 14, 3])


def test_what_cannot_reach_another_process_says_so(library):
    callback = ctypes.CFUNCTYPE(c_double, c_double)(lambda x: x)
    with_data = LowLevelCallable(library.total, c_void_p(8))
    for f, cause in [(LowLevelCallable(callback), "this process alone"), (with_data, "user_data")]:
        query = spectre.compile("MEASURES f(v) AS r PATTERN (A)", functions={"f": f})
        with pytest.raises(spectre.QueryError, match=cause):
            pickle.dumps(query)


def test_wrong_calls(functions):
    narrow = LowLevelCallable(ctypes.CFUNCTYPE(c_float, c_float)(lambda x: x))
    for call, more, message in [
        ("put(v)", {}, "it takes 3"),
        ("is_odd(v / 2e0)", {}, "takes an integer, not DOUBLE"),
        ("f(v)", {"f": narrow}, r"its signature is float \(float\)"),
    ]:
        with pytest.raises(spectre.QueryError, match=message):
            values(call, functions | more, [1])
