"""Conversions among numbers and among times, and the type that several values have in common."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction

from spectre.language import time_literals, types
from spectre.language.expressions import Kind
from spectre.language.lowering.nested.lambdas import field_at, map_items, unless_null
from spectre.language.lowering.site import Site, advice_on, retyped
from spectre.language.lowering.zones import in_session, in_zone, wall_clock
from spectre.language.types import DOUBLE, EXACT, MOMENTS, NUMERIC, REAL, Type, Typed, constant

_SIGNED = (types.TINYINT, types.SMALLINT, types.INTEGER, types.BIGINT, types.HUGEINT)


def bounds_of(value: Typed) -> tuple[int, int]:
    return value.type.bounds if value.integer is None else (value.integer, value.integer)


def convert(site: Site, value: Typed, target: Type) -> Typed:
    source = value.type
    if source == target:
        return value
    if value.is_null:
        return constant(None, target)
    if source.family in NUMERIC and target.family == "float":
        return _to_float(site, value, target)
    if source.family == "float" and target.family in EXACT:
        wide = site.call(
            "float_to_wide", types.HUGEINT, value, target.scale, *target.bounds, can_fail=True
        )
        return narrowed(site, wide, target, can_fail=False)
    if source.family in MOMENTS and target.family in MOMENTS:
        return _to_moment(site, value, target)
    families = {source.family, target.family}
    if families <= set(EXACT) or families in ({"time"}, {"interval"}):
        return rescale(site, value, target)
    if source.family == "string" and target.family == "binary":
        return retyped(value, target)
    if source.in_days and target.family in NUMERIC:
        return convert(site, site.call("div", types.BIGINT, value, 86400), target)
    if source == types.IPADDRESS and target == types.VARBINARY:
        return retyped(value, target)
    if target.is_nested:
        return convert_parts(site, value, target, convert)
    raise site.error(f"{source} cannot be converted to {target}")


def convert_parts(
    site: Site, value: Typed, target: Type, change: Callable[[Site, Typed, Type], Typed]
) -> Typed:
    """Of an array, a map or a row. Fields go by their places."""
    source = value.type
    if source.family != target.family or len(source.parts) != len(target.parts):
        raise site.error(f"{source} cannot be converted to {target}")
    if element := target.element:
        return retyped(map_items(site, value, lambda item: change(site, item, element)), target)
    fields = [field_at(site, value, at) for at in range(len(source.parts))]
    changed = [change(site, field, type) for field, type in zip(fields, target.parts, strict=True)]
    if all(new.expr is old.expr for new, old in zip(changed, fields, strict=True)):
        return retyped(value, target)
    return unless_null(site, value, site.call("list_of", target, *changed))


def rescale(site: Site, value: Typed, target: Type) -> Typed:
    """To another step or range. What is too fine rounds half away from zero."""
    ratio = value.type.step / target.step
    low, high = (_rounded(bound * ratio) for bound in bounds_of(value))
    can_fail = not (target.holds(low) and target.holds(high))
    if value.integer is not None and not can_fail:
        return constant(low, target)
    if ratio == 1 and target.kind is value.type.kind and not can_fail:
        return retyped(value, target)
    if ratio == 1 and target.kind is Kind.INT:
        return site.call("to_int", target, value, *target.bounds, can_fail=can_fail)
    if (
        ratio.denominator == 1
        and value.type.kind is Kind.INT
        and target.bounds == types.INT64_RANGE
    ):
        return site.call("mul", target, value, ratio.numerator, can_fail=can_fail)
    operands = (value, ratio.numerator, ratio.denominator, *target.bounds)
    wide = site.call("rescale", types.HUGEINT, *operands, can_fail=can_fail)
    return narrowed(site, wide, target, can_fail=False)


def narrowed(site: Site, wide: Typed, target: Type, *, can_fail: bool) -> Typed:
    """A WIDE that is in the target's step already, in the target's kind."""
    if target.kind is Kind.INT:
        return site.call("to_int", target, wide, *target.bounds, can_fail=can_fail)
    if can_fail:
        return site.call("rescale", target, wide, 1, 1, *target.bounds, can_fail=True)
    return retyped(wide, target)


def floored(site: Site, value: Typed, target: Type) -> Typed:
    """An INT in a coarser step, rounded down."""
    ratio = int(target.step / value.type.step)
    if value.integer is not None:
        return constant(value.integer // ratio, target)
    return retyped(value, target) if ratio == 1 else site.call("floor_div", target, value, ratio)


def _rounded(number: Fraction) -> int:
    magnitude = math.floor(abs(number) + Fraction(1, 2))
    return -magnitude if number < 0 else magnitude


def _to_float(site: Site, value: Typed, target: Type) -> Typed:
    number = value.real if value.integer is None else float(value.integer * value.type.step)
    if number is not None:
        return constant(_single(number) if target == REAL else number, target)
    if value.type.kind is Kind.INT:
        value = site.call("to_float", DOUBLE, value)
    elif value.type.kind is Kind.WIDE:
        value = site.call("wide_to_float", DOUBLE, value, value.type.scale)
    return site.call("to_real", REAL, value) if target == REAL else retyped(value, DOUBLE)


def _single(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _to_moment(site: Site, value: Typed, target: Type) -> Typed:
    if target.zone is None:
        value = wall_clock(site, value)
    if target.family == "date":
        days = floored(site, value, target)
        if value.type.step >= Fraction(1, 1000):
            return site.call("to_int", target, days, *target.bounds, can_fail=True)
        return days
    if value.type.zone is None and target.zone:
        clock = rescale(site, value, types.timestamp(value.type.unit))
        value = in_zone(site, clock, target.zone)
    if value.type.step < target.step:
        # Halves round up, also before 1970.
        half = int(target.step / value.type.step) // 2
        return floored(site, site.call("add", value.type, value, half, can_fail=True), target)
    return rescale(site, value, target)


def as_instant(site: Site, value: Typed) -> Typed:
    """A date or a clock, read in the session's zone. Without a session, it counts as UTC."""
    if site.zone is None or value.family not in MOMENTS or value.type.zone:
        return value
    return convert(site, value, types.timestamp(value.type.unit, site.zone))


def as_double(site: Site, value: Typed) -> Typed:
    return convert(site, site.expect(value, *NUMERIC), DOUBLE)


def read_like(site: Site, value: Typed, other: Type) -> Typed:
    """A string constant that meets a date, a time or an interval is read as one."""
    if value.text is None:
        return value
    if other.family in MOMENTS:
        return in_session(site, time_literals.read_moment(value.text, site.offset))
    if other.family == "time":
        return time_literals.read_time(value.text, site.offset)
    if other.family == "interval":
        return time_literals.read_interval(value.text, None, None, site.offset)
    return value


def common_type(left: Type, right: Type) -> Type | None:
    families = {left.family, right.family}
    if left == right or "null" in families:
        return left if right.family == "null" else right
    if families == {"integer"}:
        ends = (*left.bounds, *right.bounds)
        return next(type for type in (left, right, *_SIGNED) if all(map(type.holds, ends)))
    if families <= set(EXACT):
        scale = max(left.scale, right.scale)
        whole = max(left.precision - left.scale, right.precision - right.scale)
        return types.decimal(whole + scale, scale)
    if families <= set(NUMERIC):
        return DOUBLE if DOUBLE in (left, right) else REAL
    if families <= set(MOMENTS):
        return types.timestamp(types.finest(left.unit, right.unit), left.zone or right.zone)
    if families in ({"time"}, {"interval"}):
        make = types.time_of_day if left.family == "time" else types.interval
        return make(types.finest(left.unit, right.unit))
    if families == {"string", "binary"}:
        return types.VARBINARY
    if families == {"binary"}:
        return types.VARBINARY
    if len(families) > 1 or not left.is_nested or len(left.parts) != len(right.parts):
        return None
    parts = list(filter(None, map(common_type, left.parts, right.parts)))
    if len(parts) < len(left.parts):
        return None
    if left.family == "row":
        return types.row(parts, [name for name, _ in left.fields])
    return types.array(parts[0]) if left.family == "array" else types.map_of(*parts[0].parts)


def unify(site: Site, values: Sequence[Typed]) -> list[Typed]:
    model = next((value.type for value in values if value.family in types.TEMPORAL), types.NULL)
    values = [read_like(site, value, model) for value in values]
    type = types.NULL
    for value in values:
        merged = common_type(type, value.type)
        if merged is None or merged.is_opaque:
            what = value.type if type.family == "null" or merged else f"{type} with {value.type}"
            raise site.error(f"{site.name} cannot combine {what}{advice_on(*values)}")
        type = merged
    return [convert(site, value, type) for value in values]
