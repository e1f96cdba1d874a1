"""The terms of a condition that see only their own row, and cannot fail.

Such a *row test* has one value wherever and whenever it is evaluated. So it can be computed ahead,
even by another engine, and can stand in for the columns that it reads.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.language import expressions as ex
from spectre.language.expressions import (
    Call,
    ColumnValue,
    Constant,
    Expr,
    Input,
    Kind,
    Place,
    parts_of,
)
from spectre.language.plan import Plan
from spectre.language.types import type_of

Accepts = Callable[[Expr], bool]
"""Whether whoever is to compute a row test can do so."""

# A test is walked as a tree, though its parts may be shared. The items of an IN do not count.
_MOST_CALLS = 200
_MOST_COLUMNS_OF_TESTS = 8


class Split(NamedTuple):
    """The condition is the AND of all these terms, in this order."""

    tests: tuple[Expr, ...]
    rest: tuple[Expr, ...]


def any_test(_: Expr) -> bool:
    return True


def split(condition: Expr | None, variable: int | None, accepts: Accepts) -> Split:
    """`variable` is the one that the row would be bound to; `None` for WHEN and UNTIL."""
    tests: list[Expr] = []
    rest: list[Expr] = []
    follows_a_risk = False
    for term in _terms(condition):
        # Ahead of a term that can fail, a test would hide that failure.
        test = None if follows_a_risk else _as_row_test(term, variable)
        if test is not None and accepts(test):
            tests.append(test)
        else:
            rest.append(term)
            follows_a_risk = follows_a_risk or can_fail(term)
    return Split(tuple(tests), tuple(rest))


def with_tests_as_columns(
    engine: Engine, accepts: Accepts, prefix: str
) -> tuple[Plan, dict[str, Expr]]:
    """The same plan on fewer columns, if row tests can replace any, and those tests by name."""
    plan = engine.plan
    splits = [split(v.condition, index, accepts) for index, v in enumerate(plan.variables)]

    def rewritten(replaces: Callable[[Expr], bool]) -> tuple[Plan, dict[str, Expr]]:
        columns: dict[Hashable, ColumnValue] = {}
        tests, variables = {}, list(plan.variables)
        for index, (own, rest) in enumerate(splits):
            if own and replaces(test := joined("and", own)):
                new = column_value(f"{prefix}{len(columns)}", pa.bool_())
                column = columns.setdefault(_shape(test), new)
                tests[column.input.name] = test
                variables[index] = replace(
                    variables[index], condition=joined("and", (column, *rest))
                )
        return replace(plan, variables=tuple(variables)), tests

    spared = engine.columns - Engine(rewritten(any_test)[0]).columns
    narrow, tests = rewritten(lambda test: bool(columns_of(test) & spared))
    return (narrow, tests) if len(tests) <= _MOST_COLUMNS_OF_TESTS else (plan, {})


def can_fail(*terms: Expr) -> bool:
    return any(_fails_itself(part) for term in terms for part in parts_of(term))


def column_input(name: str, arrow: pa.DataType) -> Input:
    return Input(name, arrow, frozenset({name}), lambda table: table.column(name))


def column_value(name: str, arrow: pa.DataType) -> ColumnValue:
    return ColumnValue(type_of(arrow).kind, column_input(name, arrow))


def logical(name: str, *args: Expr) -> Call:
    return Call(name, Kind.BOOL, args)


def joined(name: str, terms: tuple[Expr, ...]) -> Expr:
    """By `and` or `or`. There is at least one term."""
    return logical(name, *terms) if len(terms) > 1 else terms[0]


def columns_of(root: Expr) -> set[str]:
    return {name for x in parts_of(root) if isinstance(x, ColumnValue) for name in x.input.columns}


def _terms(condition: Expr | None) -> Iterator[Expr]:
    pending = [condition] if condition else []
    while pending:
        term = pending.pop()
        if isinstance(term, Call) and term.name == "and":
            pending += reversed(term.args)
        else:
            yield term


def _as_row_test(term: Expr, variable: int | None) -> Expr | None:
    calls = 0

    def of_the_row(part: Expr) -> Expr | None:
        nonlocal calls
        if isinstance(part, ColumnValue):
            at = part.at
            is_own = at.variables is None or variable in at.variables
            is_own &= at == Place(at.variables) and not part.input.can_fail
            return replace(part, at=Place()) if is_own else None
        if not isinstance(part, Call) or part.can_fail or (calls := calls + 1) > _MOST_CALLS:
            return part if isinstance(part, Constant) else None
        args = tuple(filter(None, map(of_the_row, part.args)))
        return replace(part, args=args) if len(args) == len(part.args) else None

    return of_the_row(term)


def _fails_itself(part: Expr) -> bool:
    if isinstance(part, ColumnValue | ex.RowNumber | ex.Classifier):
        return part.at.shift > 0  # In an open input, for want of the row.
    return part.can_fail if isinstance(part, Call | ex.HostCall) else not isinstance(part, Constant)


def _shape(test: Expr) -> Hashable:
    """Equal for tests that are written alike."""
    if isinstance(test, Call):
        return test.name, test.kind, *map(_shape, test.args)
    return test.input if isinstance(test, ColumnValue) else repr(test)
