"""Makes BEFORE's time a number that the first ORDER BY column can be held against."""

from __future__ import annotations

from fractions import Fraction

from spectre.language import types
from spectre.language.binding.scope import Scope
from spectre.language.lowering import Site
from spectre.language.lowering.conversions import convert, read_like
from spectre.language.plan import Deadline
from spectre.language.syntax import Node
from spectre.language.types import Typed


def bind_deadline(scope: Scope, node: Node, name: str, unit: Fraction | None) -> Deadline:
    """The column has this `name` and is stored in this `unit`, or else is a float."""
    key = scope.bind(scope.query.syntax.order_by[0].value).type

    def comparable(site: Site, value: Typed) -> Typed:
        value, families = read_like(site, value, key), {key.family}
        families.add(value.family)
        if key.family not in (*types.NUMERIC, *types.TEMPORAL, "null"):
            message = f"BEFORE is measured on the first ORDER BY column, but {name} is {key}"
            raise site.error(f"{message}; order by a timestamp or a number first")
        if "null" in families:
            return types.constant(None, types.DOUBLE)
        if families <= set(types.NUMERIC):
            return convert(site, value, types.DOUBLE) if unit is None else value
        if families <= set(types.MOMENTS) and bool(key.zone) != bool(value.type.zone):
            return convert(site, value, types.timestamp(value.type.unit, key.zone))
        if families <= set(types.MOMENTS) or len(families) == 1:
            return value
        advice = f"write {name} + that" if value.family == "interval" else "convert it with CAST"
        message = f"BEFORE takes a time that compares with {name}, which is {key}"
        raise site.error(f"{message}, not {value.type}; {advice}")

    value = scope.settled(node, "BEFORE", comparable)
    step = Fraction(1) if value.family == "float" else value.type.step
    return Deadline(value.expr, step / (unit or 1))
