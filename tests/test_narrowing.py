"""Dropping unusable rows, and reading row tests as columns, change no result. Synthetic events."""

import math
from dataclasses import dataclass, fields, replace

import pyarrow as pa
import pytest

import spectre
from spectre.engine.execution import Engine
from spectre.engine.narrowing.gates import Gates
from spectre.engine.narrowing.row_tests import any_test, with_tests_as_columns
from spectre.engine.narrowing.usable_rows import usable_rows
from spectre.language.plan import Window
from spectre.query import compiled_of
from tests.generators import random_case, seeds
from tests.spark.simulation import assert_same, outcome

EVENTS = pa.table(
    {
        "t": [1.0, 2.0, 3.0, 4.0, None, math.nan],
        "kind": ["a", "b", "c", None, "c", "c"],
        "v": [1, 2, 3, 4, 5, 6],
    }
)
PAIR = "ORDER BY t MEASURES A.v AS a PATTERN (A B) DEFINE A AS kind = 'a', B AS B.kind = 'b'"


def engine_of(sql):
    return compiled_of(spectre.compile(sql)).engine(EVENTS.schema)


def kept(sql):
    usable = usable_rows(engine_of(sql))
    return usable and EVENTS.filter(Gates(usable).on(EVENTS)[0])["v"].to_pylist()


@pytest.mark.parametrize(
    ("rest", "rows"),
    [
        ("SKIP TILL NEXT MATCH", [1, 2]),
        ("WITHIN 5 FROM A", [1, 2, 5, 6]),  # No window can be measured on the last two.
        ("WITHIN 5 FROM A UNTIL v = 3", [1, 2, 3, 5, 6]),
        ("WITHIN 5 FROM WHEN v = 4", [1, 2, 4, 5, 6]),
        ("AND v > A.v SKIP TILL NEXT MATCH", [1, 2]),
        ("AND 1 / (v - 4) > 0 SKIP TILL NEXT MATCH", [1, 2, 4]),  # NULL protects nothing.
        ("", None),
        ("CONTIGUOUS WITHIN 5 FROM A", None),
        ("WITHIN 5 EVENTS FROM A", None),
        ("WITHIN 5 FROM EVERY 2", None),  # A float may be too large to count its hops.
        ("AND v > PREV(v) SKIP TILL NEXT MATCH", None),
        ("OR v > A.v SKIP TILL NEXT MATCH", None),
        ("WITHIN 5 FROM A UNTIL 1 / v > 0", None),
    ],
)
def test_the_rows_that_stay(rest, rows):
    assert kept(f"{PAIR} {rest}") == rows


def test_a_measure_that_reads_a_neighbour_or_a_test_behind_a_risk_keeps_every_row():
    assert kept(f"{PAIR.replace('A.v AS', 'NEXT(B.v) AS')} SKIP TILL NEXT MATCH") is None
    assert kept(f"{PAIR.replace('B AS', 'B AS 1 / v > 0 AND')} SKIP TILL NEXT MATCH") is None


def test_a_clause_that_is_added_later_keeps_every_row():
    @dataclass(frozen=True)
    class Longer(Window):
        grace: int = 0

    plan = engine_of(f"{PAIR} WITHIN 5 FROM A").plan
    window = {field.name: getattr(plan.window, field.name) for field in fields(Window)}
    assert usable_rows(Engine(replace(plan, window=Longer(**window, grace=1)))) is None


def test_tests_replace_the_columns_that_only_they_read():
    def narrowed(sql):
        plan, tests = with_tests_as_columns(engine_of(sql), any_test, "#")
        return Engine(plan).columns, len(tests)

    assert narrowed(PAIR) == ({"t", "v", "#0", "#1"}, 2)
    assert narrowed(PAIR.replace("'b'", "'a' AND v > A.v")) == ({"t", "v", "#0"}, 1)
    assert narrowed(PAIR.replace("A.v AS", "A.kind AS")) == ({"t", "kind"}, 0)


@pytest.mark.parametrize("family", ["any", "failing", "as_of"])
def test_no_generated_query_can_tell_that_rows_are_gone(family):
    dropped = 0
    for seed in seeds(120):
        case = random_case(
            9_000_000 + seed, windowed=True, failing=family == "failing", clocked=family == "as_of"
        )
        case = case.with_random_as_of() if family == "as_of" else case
        query = spectre.compile(case.sql, params=case.params, limits={"search_steps": 2_000_000})
        usable = usable_rows(compiled_of(query).engine(case.table.schema))
        if usable is None or case.may_explode:
            continue
        is_usable = Gates(usable).on(case.table)[0].to_pylist()
        fewer = [case.table[row : row + 1] for row, stays in enumerate(is_usable) if stays]
        found, expected = (
            outcome(lambda: query.run(table, workers=1, as_of=case.as_of))  # noqa: B023
            for table in (pa.concat_tables([case.table[:0], *fewer]), case.table)
        )
        assert_same(found, expected, case.partition_by)
        dropped += len(fewer) < len(case.table)
    assert dropped >= 3
