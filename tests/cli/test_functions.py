import pickle
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from spectre.cli.arguments.functions import load_functions

FUNCTIONS = """
from math import hypot, log
RATE = 2

def doubled(price):
    return price * RATE

def refuse(price):
    raise BrokenPipeError(price)

def count(): ...
"""


@pytest.fixture
def call(run, monkeypatch):
    monkeypatch.syspath_prepend(".")  # So that the path is restored.
    Path("own.py").write_text(FUNCTIONS)

    def run_call(expression, *options, code=0):
        query = f"MEASURES {expression} AS r PATTERN (^A)"
        return run("--functions", "own.py", *options, query=query, code=code)

    return run_call


def test_own_and_imported_functions_are_offered_but_imports_hide_nothing(call):
    assert call("doubled(price) + hypot(3, 4) + LOG(2, 8)").stdout == "r\n27.0\n"
    assert "Did you mean DOUBLED?" in call("dubled(price)", code=3).stderr


def test_an_exception_is_shown_with_the_call_and_the_user_s_frames(call):
    assert call("refuse(price)", code=1).stderr.splitlines() == [
        "error: the call refuse(9.5) failed",
        "Traceback (most recent call last):",
        '  File "own.py", line 9, in refuse',
        "    raise BrokenPipeError(price)",
        "BrokenPipeError: 9.5",
    ]


def test_a_faulty_or_missing_file_is_named_and_none_is_overwritten(call):
    assert "no file 'other.py'" in call("1", "--functions", "other.py", code=2).stderr
    assert "is an input too" in call("1", "-o", "own.py", "--format", "csv", code=4).stderr
    Path("own.py").write_text("def f(:")
    assert "own.py cannot be loaded" in call("1", code=1).stderr


def test_functions_are_pickled_without_their_file(call):
    functions = load_functions(["own.py"], [])
    sent = pickle.dumps(spectre.compile("MEASURES doubled(v) r PATTERN (A)", functions=functions))
    Path("own.py").unlink()
    assert pickle.loads(sent).run(pa.table({"v": [4]})).to_pylist() == [{"r": 8}]
