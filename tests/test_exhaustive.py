"""Every small pattern on every short string: the engine against the reference interpreter.

Each string is one partition of one table. With SPECTRE_SEEDS set, patterns are one size larger.
"""

import os
from functools import cache
from itertools import product

import pyarrow as pa
import pytest

from tests.generators import Case
from tests.generators.patterns import Piece
from tests.generators.runs import ACCELERATORS, Run, assert_engine_gives

IS_LONG_RUN = bool(os.environ.get("SPECTRE_SEEDS"))
QUANTIFIERS = {"*": 0, "+": 1, "?": 0, "*?": 0, "+?": 1, "??": 0}  # with their lower bounds
RUNS = [Run("sequential", without=ACCELERATORS), Run("sequential"), Run("speculative", 2)]
# The letter x satisfies both variables, and a dot neither.
CONDITIONS = {"A": "letter IN ('a', 'x')", "B": "letter IN ('b', 'x')"}


@cache
def all_strings():
    """Up to four letters. The longest have dots only in a long run, as that doubles the time."""
    alphabets = {1: "abx.", 2: "abx.", 3: "abx.", 4: "abx." if IS_LONG_RUN else "abx"}
    strings = ["".join(s) for n, letters in alphabets.items() for s in product(letters, repeat=n)]
    rows = [(string, at, letter) for string in strings for at, letter in enumerate(string)]
    return pa.table(list(zip(*rows, strict=True)), names=["string", "place", "letter"])


@cache
def pieces(size, quantifiers_on_top=2):
    """The patterns of `size` variables and operators, with at most two quantifiers in a row."""
    if size == 1:
        return [Piece("A"), Piece("B")]
    found = [
        Piece(f"({body.text}){quantifier}", body.nullable or least == 0)
        for body in (pieces(size - 1, quantifiers_on_top - 1) if quantifiers_on_top else [])
        for quantifier, least in QUANTIFIERS.items()
    ]
    for left_size in range(1, size - 1):
        for left, right in product(pieces(left_size), pieces(size - 1 - left_size)):
            found += [
                Piece(f"{left.text} {right.text}", left.nullable and right.nullable),
                Piece(f"({left.text} | {right.text})", left.nullable or right.nullable),
                Piece(f"PERMUTE({left.text}, {right.text})", left.nullable and right.nullable),
            ]
    return found


def small_patterns():
    """Swapping A and B gives nothing new, so A comes first."""
    every = [piece for size in range(1, 5 + IS_LONG_RUN) for piece in pieces(size)]
    return [piece for piece in every if "A" in piece.text.partition("B")[0]]


def selective_patterns():
    elements = ["B", "B+", "A*?", "B?", "NOT A", "NOT B", "EACH B", "SET(A B)"]
    tails = [tail for n in range(1, 3 + IS_LONG_RUN) for tail in product(elements, repeat=n)]
    return [" ".join(["A", *tail]) for tail in tails]


def check(pattern, extensions=""):
    defines = [f"{name} AS {test}" for name, test in CONDITIONS.items() if name in pattern]
    sql = f"""PARTITION BY string ORDER BY place
        MEASURES ARRAY_AGG(place) AS places, ARRAY_AGG(CLASSIFIER()) AS variables
        PATTERN ({pattern}) DEFINE {", ".join(defines)} {extensions}"""
    case = Case(0, sql, all_strings(), params={}, partition_by=["string"], clock="place")
    assert_engine_gives(case.expected(steps=None), case, RUNS)


@pytest.mark.parametrize("pattern", small_patterns(), ids=lambda piece: piece.text)
def test_contiguous(pattern):
    check(pattern.text)


@pytest.mark.parametrize("pattern", small_patterns(), ids=lambda piece: piece.text)
def test_skip_till_next_match(pattern):
    # This mode refuses a pattern that can match no rows; S holds on every row.
    check(f"S {pattern.text}" if pattern.nullable else pattern.text, "SKIP TILL NEXT MATCH")


@pytest.mark.parametrize("pattern", selective_patterns())
def test_guards_enumeration_and_consumption(pattern):
    consumed = "(B)" if "EACH" in pattern else "ALL"
    check(pattern, f"WITHIN 4 EVENTS FROM A CONSUME {consumed}")
