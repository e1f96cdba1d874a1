"""Measures a window's sizes in the stored unit of the first ORDER BY column."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import pyarrow as pa

from spectre.language import types
from spectre.language.binding.scope import Scope
from spectre.language.checking.sizes import Size
from spectre.language.diagnostics import Mistake
from spectre.language.expressions import Input
from spectre.language.plan import SortKey, Window


def bind_window(scope: Scope, order_by: tuple[SortKey, ...]) -> Window:
    query = scope.query
    within, size, hop = query.syntax.within, query.size, query.hop
    if within is None or size is None:
        return Window()
    opens: Literal["row", "variable", "every", "when"] = (
        "variable" if within.variable else "every" if hop else "when" if within.when else "row"
    )
    window = Window(
        opens,
        when=scope.condition(within.when) if within.when else None,
        until=scope.condition(within.until) if within.until else None,
        limit=query.window_limit,
    )
    step = hop.amount if hop else Fraction()
    if size.measure == "count":
        return replace(window, measure="events", size=int(size.amount), hop=int(step))
    key = order_by[0].input
    unit = _stored_unit(key, size)
    if unit is None:
        return replace(window, measure="distance", size=float(size.amount), hop=float(step))
    length, step = size.amount / unit, step / unit
    scale = math.lcm(length.denominator, step.denominator)
    if not types.BIGINT.holds(max(int(length * scale), int(step * scale), scale)):
        message = f"this size is too large or too fine for {key.name}, which is {key.type}"
        raise Mistake(message, size.start)
    return replace(
        window, measure="distance", size=int(length * scale), hop=int(step * scale), scale=scale
    )


def _stored_unit(key: Input, size: Size) -> Fraction | None:
    """`None` for a floating-point key."""
    type = types.type_of(key.type)
    wanted = types.TEMPORAL if size.measure == "duration" else types.NUMERIC
    if type.family not in (*wanted, "null"):
        advice = "order by a timestamp or a number first, or write the size in EVENTS"
        if type.family in types.NUMERIC:
            advice = "write a bare number in that column's unit, or n EVENTS"
        elif type.family in types.TEMPORAL:
            advice = "add a unit, such as SECONDS or EVENTS"
        message = f"a {size.measure} is measured on the first ORDER BY column"
        raise Mistake(f"{message}, but {key.name} is {type}; {advice}", size.start)
    if pa.types.is_date64(types.decoded(key.type)):
        return Fraction(1, 1000)
    return None if type.family == "float" else type.step
