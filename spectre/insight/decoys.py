"""Finds the steps in the middle of a pattern whose choice of row decides what follows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spectre.engine.patterns import fewest_rows, leading_variable, walk
from spectre.language import Plan
from spectre.language.expressions import (
    Aggregate,
    Call,
    ColumnValue,
    Constant,
    Expr,
    HostCall,
    Input,
    Place,
)
from spectre.language.plan import Pattern


def decoys(plan: Plan, steps: Sequence[Pattern]) -> dict[int, str]:
    """By the place of each such step, the first variable or clause that reads its row."""
    found = {}
    for at, step in enumerate(steps):
        if step.op != "variable" or not any(map(fewest_rows, steps[:at])):
            continue
        (middle,) = step.variables
        later = [v for each in steps[at + 1 :] for node in walk(each) for v in node.variables]
        readers = {plan.variables[v].name: plan.variables[v].condition for v in later}
        alike = set(_pinned_columns(plan, middle))
        for name, condition in (readers | {"HAVING": plan.having}).items():
            if middle not in later and condition and _reads(condition, middle, alike):
                found[at] = name
                break
    return found


def _reads(condition: Expr, variable: int, alike: set[Input]) -> bool:
    """Whether it names the variable for anything but the columns that are `alike` in its rows."""
    seen, pending = set(), [condition]
    while pending:
        if (expr := pending.pop()) in seen:
            continue
        seen.add(expr)
        if isinstance(expr, Call | HostCall):
            pending += expr.args
        elif isinstance(expr, Aggregate) and expr.args and variable in (expr.variables or ()):
            return True
        elif isinstance(expr, ColumnValue):
            differs = expr.at.shift or expr.input not in alike
            if differs and variable in (expr.at.variables or ()):
                return True
    return False


def _pinned_columns(plan: Plan, variable: int) -> Iterator[Input]:
    """Those that have one value in every row that the variable could bind, as by `id = A.id`."""
    leader, _ = leading_variable(plan.pattern)
    yield from plan.partition_by
    pending = [plan.variables[variable].condition]
    while pending:
        if not isinstance(test := pending.pop(), Call):
            continue
        pending += test.args if test.name == "and" else ()
        for own, other in (test.args, test.args[::-1]) if test.name == "eq" else ():
            is_fixed = isinstance(other, Constant) or (
                isinstance(other, ColumnValue) and other.at.variables == frozenset([leader])
            )
            if is_fixed and isinstance(own, ColumnValue) and own.at == Place():
                yield own.input
