"""docs/expressions.md names every function, and its examples give what it says."""

import re
from pathlib import Path

import pytest

from spectre.language.lowering import AGGREGATES, FUNCTIONS
from tests.language.support import evaluate

PAGE = (Path(__file__).parents[2] / "docs" / "expressions.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"\| `(.+)` \| `(.+)` \|", PAGE.split("## Examples")[1])


def test_every_function_is_listed():
    listed = {name.lower() for name in re.findall(r"`([A-Z_0-9]+)[`(]", PAGE)}
    assert set(filter(str.isidentifier, FUNCTIONS | AGGREGATES)) <= listed


@pytest.mark.parametrize(("expression", "result"), EXAMPLES)
def test_example(expression, result):
    assert evaluate(f"COALESCE(CAST({expression} AS VARCHAR), 'NULL')").to_pylist() == [result]
