"""Measures a window's sizes in the stored unit of the first ORDER BY column."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import pyarrow as pa

from spectre.language import types
from spectre.language.binding.deadlines import bind_deadline
from spectre.language.binding.scope import Scope
from spectre.language.checking.checker import CheckedQuery
from spectre.language.checking.sizes import Size
from spectre.language.diagnostics import Mistake
from spectre.language.expressions import Input
from spectre.language.plan import Skip, SortKey, Window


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
        periods=query.periods,
    )
    if within.before:
        key = order_by[0].input
        deadline = bind_deadline(scope, within.before, key.name, _stored_unit(key))
        window = replace(window, before=deadline)
    step = hop.amount if hop else size.amount if within.periods else Fraction()
    if size.measure == "count":
        return replace(window, measure="events", size=int(size.amount), hop=int(step))
    key = order_by[0].input
    _check_measurable(key, size, counts=True)
    if (unit := _stored_unit(key)) is None:
        whole = float(size.amount) * query.periods
        return replace(window, measure="distance", size=whole, hop=float(step))
    length, step = size.amount * query.periods / unit, step / unit
    scale = math.lcm(length.denominator, step.denominator)
    _check_fits(max(int(length * scale), int(step * scale), scale), key, size)
    return replace(
        window, measure="distance", size=int(length * scale), hop=int(step * scale), scale=scale
    )


def bind_skip(query: CheckedQuery, order_by: tuple[SortKey, ...]) -> Skip:
    if (quiet := query.quiet) is None:
        return query.skip
    key = order_by[0].input
    # Zero is the same in every unit.
    if quiet.amount or types.type_of(key.type).family not in (*types.NUMERIC, *types.TEMPORAL):
        _check_measurable(key, quiet, counts=False)
    if (unit := _stored_unit(key)) is None:
        return replace(query.skip, duration=float(quiet.amount))
    duration = math.ceil(quiet.amount / unit)
    _check_fits(duration, key, quiet)
    return replace(query.skip, duration=duration)


def _check_fits(number: int, key: Input, size: Size) -> None:
    if not types.BIGINT.holds(number):
        message = f"this size is too large or too fine for {key.name}, which is {key.type}"
        raise Mistake(message, size.start)


def _check_measurable(key: Input, size: Size, *, counts: bool) -> None:
    """`counts` says whether the clause could be written in EVENTS."""
    type = types.type_of(key.type)
    wanted = types.TEMPORAL if size.measure == "duration" else types.NUMERIC
    if type.family in (*wanted, "null"):
        return
    advice, or_count = "order by a timestamp or a number first", ", or write the size in EVENTS"
    if type.family in types.NUMERIC:
        advice, or_count = "write a bare number in that column's unit", ", or n EVENTS"
    elif type.family in types.TEMPORAL:
        advice, or_count = "add a unit, such as SECONDS", " or EVENTS"
    message = f"a {size.measure} is measured on the first ORDER BY column, but {key.name} is {type}"
    raise Mistake(f"{message}; {advice}{or_count if counts else ''}", size.start)


def _stored_unit(key: Input) -> Fraction | None:
    """`None` for a floating-point key."""
    if pa.types.is_date64(types.decoded(key.type)):
        return Fraction(1, 1000)
    type = types.type_of(key.type)
    return None if type.family == "float" else type.step
