"""Runs a lambda's body over the items of a list, in the core."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spectre.language import types
from spectre.language.expressions import (
    Argument,
    Call,
    Constant,
    Expr,
    HostCall,
    Kind,
    Loop,
    LoopForm,
    from_leaves,
    may_fail,
    operands_of,
    rewritten,
)
from spectre.language.lowering.site import Site
from spectre.language.types import Type, Typed

Lambda = Callable[..., Typed]
"""Binds the body to values of its parameters."""


def parameter(type: Type) -> Typed:
    return types.constant(None, type) if type.family == "null" else Typed(Argument(type.kind), type)


def looped(
    site: Site,
    form: LoopForm,
    type: Type,
    items: Typed,
    parameters: Sequence[Typed],
    body: Typed,
    initial: Typed | None = None,
) -> Typed:
    """`parameters` are the item, and for a reduction the state, which begins as `initial`."""
    own = [x.expr if isinstance(x.expr, Argument) else Argument(x.type.kind) for x in parameters]
    captured = {expr: Argument(expr.kind) for expr in _outside(body.expr, own)}
    closed = rewritten(body.expr, captured)
    values = (*([initial.expr] if initial else []), *captured)
    loop = Loop(form, (*own, *captured.values()), closed)
    can_grow = form != "filter" and body.type.kind in (Kind.TEXT, Kind.LIST)
    args = (items.expr, Call("list_of", Kind.LIST, values))
    return Typed(HostCall(loop, type.kind, args, site.source, can_grow or may_fail(closed)), type)


def _outside(body: Expr, own: Sequence[Expr]) -> list[Expr]:
    """The largest parts that are the same for each item. What can fail does so only for an item."""
    inside: dict[Expr, bool] = {}
    for expr in from_leaves(body):
        is_risky = isinstance(expr, Call | HostCall) and expr.can_fail
        inside[expr] = is_risky or expr in own or any(map(inside.get, operands_of(expr)))
    parts = [body, *(arg for expr in inside if inside[expr] for arg in operands_of(expr))]
    return [x for x in dict.fromkeys(parts) if not inside[x] and not isinstance(x, Constant)]


def map_items(site: Site, items: Typed, change: Lambda) -> Typed:
    assert items.type.element is not None
    item = parameter(items.type.element)
    changed = change(item)
    type = types.array(changed.type)
    if changed.expr is item.expr or (changed.is_null and item.is_null):
        return Typed(items.expr, type)
    return looped(site, "transform", type, items, [item], changed)


def field_at(site: Site, row: Typed, index: int) -> Typed:
    return site.call("element_at", row.type.fields[index][1], row, index + 1)


def unless_null(site: Site, value: Typed, result: Typed) -> Typed:
    return site.call("if", result.type, site.test("is_null", value), None, result)
