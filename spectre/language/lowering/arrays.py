"""Functions of the arrays that ARRAY_AGG, SPLIT and ARRAY[...] make."""

from __future__ import annotations

from collections.abc import Sequence

from spectre.language import types
from spectre.language.lowering.casts import as_text
from spectre.language.lowering.conversions import map_items, unify
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site, advice_on
from spectre.language.types import BIGINT, VARCHAR, Type, Typed


def _array(site: Site, value: Typed) -> tuple[Typed, Type]:
    """With the type of its items."""
    value = site.expect(value, "array", null_as=types.array(types.NULL))
    assert value.type.element is not None
    return value, value.type.element


def _readable_array(site: Site, value: Typed) -> tuple[Typed, Type]:
    if value.type.is_opaque:
        raise site.error(f"{site.name} cannot read {value.type}{advice_on(value)}")
    return _array(site, value)


@function("<array>", "array_construct")
def listed(site: Site, *items: Typed) -> Typed:
    unified = unify(site, items)
    element = unified[0].type if unified else types.NULL
    if element.family in ("array", "months"):
        raise site.error(f"an array cannot hold {element}")
    return site.call("list_of", types.array(element), *unified)


def concatenated(site: Site, parts: Sequence[Typed]) -> Typed:
    arrays = unify(site, [p if p.family in ("array", "null") else listed(site, p) for p in parts])
    return site.call("list_concat", arrays[0].type, *arrays)


@function("cardinality", "array_size", "array_length")
def _cardinality(site: Site, value: Typed) -> Typed:
    return site.call("cardinality", BIGINT, _array(site, value)[0])


@function("element_at", "<subscript>")
def _element(site: Site, value: Typed, index: Typed) -> Typed:
    value, element = _array(site, value)
    can_fail = site.name == "SUBSCRIPT" or not index.integer
    item = site.call(site.name.lower(), element, value, site.integer(index), can_fail=can_fail)
    return Typed(item.expr, element, value.source, item.expr) if element.is_opaque else item


def _with_item(site: Site, value: Typed, item: Typed) -> tuple[Typed, Typed]:
    value, single = unify(site, [_readable_array(site, value)[0], listed(site, item)])
    return value, site.call("element_at", _array(site, single)[1], single, 1)


def contains_item(site: Site, value: Typed, item: Typed) -> Typed:
    return site.test("list_contains", *_with_item(site, value, item))


@function("array_contains")
def _array_contains(site: Site, first: Typed, second: Typed) -> Typed:
    """Snowflake has the item first; Flink and Spark, the array."""
    value, item = (second, first) if second.family == "array" else (first, second)
    return contains_item(site, value, item)


@function("array_position")
def _array_position(site: Site, value: Typed, item: Typed) -> Typed:
    return site.call("list_position", BIGINT, *_with_item(site, value, item))


@function("array_join", "array_to_string")
def _array_join(site: Site, value: Typed, separator: Typed, for_null: Typed | None = None) -> Typed:
    texts = map_items(site, _readable_array(site, value)[0], lambda item: as_text(site, item))
    options = [site.string(option) for option in (separator, for_null) if option]
    return site.call("list_join", VARCHAR, texts, *options)


@function("array_sort", "array_distinct", "array_min", "array_max")
def _ordered(site: Site, value: Typed) -> Typed:
    value, element = _readable_array(site, value)
    name = site.name.lower().replace("array", "list")
    return site.call(name, element if name in ("list_min", "list_max") else value.type, value)
