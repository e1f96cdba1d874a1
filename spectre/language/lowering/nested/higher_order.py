"""The functions that take lambdas."""

from __future__ import annotations

from spectre.language import types
from spectre.language.expressions import LoopForm
from spectre.language.lowering.conversions import common_type, convert
from spectre.language.lowering.logic import negation, truth
from spectre.language.lowering.nested.arrays import holdable, readable_array
from spectre.language.lowering.nested.lambdas import Lambda, field_at, looped, map_items, parameter
from spectre.language.lowering.nested.maps import as_map, entries_of
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, BOOLEAN, Type, Typed

LAMBDAS = {
    **{name: {1: 1} for name in ("any_match", "all_match", "none_match", "exists", "forall")},
    **{name: {1: 1} for name in ("filter", "transform")},
    **{name: {1: 2} for name in ("map_filter", "transform_values")},
    **{name: {2: 2, 3: 1} for name in ("reduce", "aggregate")},
    "zip_with": {2: 2},
}
"""By function: where it takes lambdas, and the number of the parameters of each."""
_MOST_WIDENINGS = 3


def _tested(site: Site, form: LoopForm, items: Typed, test: Lambda) -> Typed:
    items, element = readable_array(site, items)
    item = parameter(element)
    type = BOOLEAN if form == "any" else items.type
    return looped(site, form, type, items, [item], truth(site, test(item)))


@function("any_match", "exists")
def _any_match(site: Site, items: Typed, test: Lambda) -> Typed:
    return _tested(site, "any", items, test)


@function("none_match")
def _none_match(site: Site, items: Typed, test: Lambda) -> Typed:
    return negation(site, _any_match(site, items, test))


@function("all_match", "forall")
def _all_match(site: Site, items: Typed, test: Lambda) -> Typed:
    return _none_match(site, items, lambda item: negation(site, test(item)))


@function("filter")
def _filter(site: Site, items: Typed, test: Lambda) -> Typed:
    return _tested(site, "filter", items, test)


@function("transform")
def _transform(site: Site, items: Typed, change: Lambda) -> Typed:
    return map_items(site, readable_array(site, items)[0], lambda x: holdable(site, change(x)))


def _on_pair(site: Site, body: Lambda) -> Lambda:
    return lambda pair: body(field_at(site, pair, 0), field_at(site, pair, 1))


@function("zip_with")
def _zip_with(site: Site, left: Typed, right: Typed, join: Lambda) -> Typed:
    (left, first), (right, second) = readable_array(site, left), readable_array(site, right)
    pairs = site.call("list_zip", types.array(types.row([first, second])), left, right)
    return _transform(site, pairs, _on_pair(site, join))


@function("map_filter")
def _map_filter(site: Site, pairs: Typed, test: Lambda) -> Typed:
    return as_map(_filter(site, entries_of(site, pairs), _on_pair(site, test)))


@function("transform_values")
def _transform_values(site: Site, pairs: Typed, change: Lambda) -> Typed:
    def changed(key: Typed, value: Typed) -> Typed:
        value = holdable(site, change(key, value))
        return site.call("list_of", types.row([key.type, value.type]), key, value)

    return as_map(_transform(site, entries_of(site, pairs), _on_pair(site, changed)))


@function("reduce", "aggregate")
def _reduce(
    site: Site, items: Typed, initial: Typed, step: Lambda, finish: Lambda | None = None
) -> Typed:
    """The state has a type that holds both its first value and what a step makes of it."""
    items, element = readable_array(site, items)
    item, type = parameter(element), _roomiest(holdable(site, initial).type)
    for _ in range(_MOST_WIDENINGS):
        after = holdable(site, step(state := parameter(type), item))
        if (wider := common_type(type, after.type)) is None:
            break
        if wider == type:
            body, first = convert(site, after, type), convert(site, initial, type)
            last = looped(site, "reduce", type, items, [item, state], body, first)
            done = finish(last) if finish else last
            # A failed step fails the whole, also where `finish` does not read the state.
            done = site.call("if", done.type, site.test("is_null", last), done, done)
            return site.call("if", done.type, site.test("is_null", items), None, done)
        type = _roomiest(wider)
    raise site.error(f"the state of {site.name} is {type}, but a step gives {after.type}; CAST one")


def _roomiest(type: Type) -> Type:
    if type.family == "decimal":
        return types.decimal(types.MAX_DIGITS, type.scale)
    return BIGINT if type.family == "integer" and BIGINT.holds(type.bounds[1]) else type
