"""Skips the row groups in which a filter can keep no row, as Spark would."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from spectre.language.expressions import Call, ColumnValue, Constant, Expr

Extremes = Callable[[str], tuple[Any, Any] | None]
"""Of a column: bounds on its values, if any are known."""

_POSSIBLE: dict[str, Callable[[Any, Any, Any], bool]] = {
    "eq": lambda least, greatest, value: least <= value <= greatest,
    "in": lambda least, greatest, value: least <= value <= greatest,
    "lt": lambda least, _, value: least < value,
    "le": lambda least, _, value: least <= value,
    "gt": lambda _, greatest, value: greatest > value,
    "ge": lambda _, greatest, value: greatest >= value,
}


def may_hold(test: Expr, extremes: Extremes) -> bool:
    if not isinstance(test, Call):
        return True
    if test.name in ("and", "or"):
        return (all if test.name == "and" else any)(may_hold(arg, extremes) for arg in test.args)
    column, *others = test.args
    values = [x.value for x in others if isinstance(x, Constant) and x.value is not None]
    if (
        test.name not in _POSSIBLE
        or not isinstance(column, ColumnValue)
        or len(values) < len(others)
    ):
        return True
    known = extremes(column.input.name)
    return known is None or any(_POSSIBLE[test.name](*known, value) for value in values)
