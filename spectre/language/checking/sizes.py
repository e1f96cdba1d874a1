"""The sizes of windows, before they meet the column that they are measured on."""

from __future__ import annotations

from fractions import Fraction
from typing import Literal, NamedTuple

from spectre.language.diagnostics import Mistake, suggestion
from spectre.language.syntax import Interval, Parameter, Query
from spectre.language.types import BIGINT
from spectre.language.units import UNIT_SPELLINGS, find_unit
from spectre.language.values import Values, number_in

_FORMS = "write n EVENTS, a duration such as 90 SECONDS, or a bare number for a numeric distance"


class Size(NamedTuple):
    measure: Literal["count", "duration", "distance"]
    amount: Fraction
    """Of a duration, in seconds."""
    start: int


def read_size(node: Interval, values: Values) -> Size:
    size = _read(node, values)
    if size.amount <= 0:
        raise Mistake("a window's size must be greater than zero", node.start)
    return size


def read_quiet(node: Interval, values: Values) -> Size:
    """That of AFTER MATCH SKIP FOR."""
    if node.unit and node.unit.key in ("EVENT", "EVENTS"):
        advice = "write a duration, or a bare number for a numeric distance"
        raise Mistake(f"SKIP FOR does not count EVENTS; {advice}", node.start)
    size = _read(node, values)
    if size.amount < 0:
        raise Mistake("the duration of SKIP FOR must be zero or more", node.start)
    return size


def check_clock(query: Query, what: str, start: int, otherwise: str = "") -> None:
    """For `what` is measured on the first ORDER BY column."""
    if not query.order_by:
        message = f"{what} is measured on the first ORDER BY column"
        raise Mistake(f"{message}; add ORDER BY{otherwise}", start)
    if query.order_by[0].descending:
        message = f"{what} needs the first ORDER BY column ascending"
        raise Mistake(f"{message}; leave DESC out{otherwise}", start)


def _read(node: Interval, values: Values) -> Size:
    amount, unit = node.children[0], node.unit
    if unit and unit.key in ("EVENT", "EVENTS"):
        count = values.count(amount, "a number of EVENTS", 1)
        return Size("count", Fraction(min(count, BIGINT.bounds[1])), node.start)
    if unit and not find_unit(unit.text):
        hint = suggestion(unit.text, ["EVENTS", *map(str.upper, UNIT_SPELLINGS)])
        raise Mistake(f"{unit.text} is no unit of a window; {_FORMS}{hint}", unit.start)
    given = values.of(amount)
    if not unit and node.start == amount.start:
        if (number := number_in(given)) is not None:
            return Size("distance", number, node.start)
        if given.family not in ("string", "interval"):
            what = f"the parameter :{amount.name}" if isinstance(amount, Parameter) else "this"
            raise Mistake(f"{what} is no size; {_FORMS}", node.start)
    value = values.of(node)
    if value.family == "months":
        raise Mistake("months and years vary in length; write the size in DAYS", node.start)
    return Size("duration", (value.integer or 0) * value.type.step, node.start)
