"""Functions of arrays."""

from __future__ import annotations

from collections.abc import Sequence

from spectre.language import types
from spectre.language.lowering.casts import as_text
from spectre.language.lowering.conversions import unify
from spectre.language.lowering.nested.lambdas import looped, map_items, parameter, unless_null
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site, advice_on
from spectre.language.types import BIGINT, VARCHAR, Type, Typed


def as_array(site: Site, value: Typed) -> tuple[Typed, Type]:
    """With the type of its items."""
    value = site.expect(value, "array", null_as=types.array(types.NULL))
    assert value.type.element is not None
    return value, value.type.element


def readable_array(site: Site, value: Typed) -> tuple[Typed, Type]:
    if value.type.is_opaque:
        raise site.error(f"{site.name} cannot read {value.type}{advice_on(value)}")
    return as_array(site, value)


def comparable_array(site: Site, value: Typed) -> tuple[Typed, Type]:
    if value.family == "array" and not value.type.is_comparable:
        raise site.error(f"{site.name} cannot compare the items of {value.type}{advice_on(value)}")
    return readable_array(site, value)


def holdable(site: Site, value: Typed) -> Typed:
    if value.family == "months" or value.type.is_opaque:
        raise site.error(f"an array, a map or a row cannot hold {value.type}")
    return value


@function("<array>", "array_construct")
def listed(site: Site, *items: Typed) -> Typed:
    unified = unify(site, items)
    element = holdable(site, unified[0]).type if unified else types.NULL
    return site.call("list_of", types.array(element), *unified)


def concatenated(site: Site, parts: Sequence[Typed]) -> Typed:
    """A part that is one level less deep than the others is an item."""
    depth = max(_depth(part.type) for part in parts)
    is_whole = [x.family == "null" or _depth(x.type) == depth or _is_empty(x) for x in parts]
    pairs = zip(parts, is_whole, strict=True)
    arrays = unify(site, [part if whole else listed(site, part) for part, whole in pairs])
    return site.call("list_concat", arrays[0].type, *arrays)


def _depth(type: Type) -> int:
    return 1 + _depth(type.element) if type.element and type.family == "array" else 0


def _is_empty(value: Typed) -> bool:
    return value.type.element == types.NULL


@function("cardinality", "array_size", "array_length", "size")
def _cardinality(site: Site, value: Typed) -> Typed:
    counted = value if value.family == "map" else as_array(site, value)[0]
    return site.call("cardinality", BIGINT, counted)


def _with_item(site: Site, value: Typed, item: Typed) -> tuple[Typed, Typed]:
    value, single = unify(site, [comparable_array(site, value)[0], listed(site, item)])
    return value, site.call("element_at", as_array(site, single)[1], single, 1)


def contains_item(site: Site, value: Typed, item: Typed) -> Typed:
    return site.test("list_contains", *_with_item(site, value, item))


@function("array_contains")
def _array_contains(site: Site, first: Typed, second: Typed) -> Typed:
    """Snowflake has the item first; Flink and Spark, the array."""
    is_turned = _depth(second.type) > _depth(first.type)
    return contains_item(site, *((second, first) if is_turned else (first, second)))


@function("array_position")
def _array_position(site: Site, value: Typed, item: Typed) -> Typed:
    return site.call("list_position", BIGINT, *_with_item(site, value, item))


@function("array_remove")
def _array_remove(site: Site, value: Typed, unwanted: Typed) -> Typed:
    value, unwanted = _with_item(site, value, unwanted)
    item = parameter(unwanted.type)
    stays = site.test("not", site.test("coalesce", site.test("list_equal", item, unwanted), False))
    return unless_null(site, unwanted, looped(site, "filter", value.type, value, [item], stays))


@function("array_join", "array_to_string")
def _array_join(site: Site, value: Typed, separator: Typed, for_null: Typed | None = None) -> Typed:
    texts = map_items(site, readable_array(site, value)[0], lambda item: as_text(site, item))
    options = [site.string(option) for option in (separator, for_null) if option]
    return site.call("list_join", VARCHAR, texts, *options)


@function("array_sort", "array_distinct", "array_min", "array_max")
def _ordered(site: Site, value: Typed) -> Typed:
    value, element = comparable_array(site, value)
    name = site.name.lower().replace("array", "list")
    return site.call(name, element if name in ("list_min", "list_max") else value.type, value)


def as_sets(site: Site, left: Typed, right: Typed) -> list[Typed]:
    return unify(site, [comparable_array(site, each)[0] for each in (left, right)])


def sifted(site: Site, left: Typed, right: Typed, *, is_shared: bool) -> Typed:
    """The distinct items of `left` that `right` has, or lacks."""
    kept = site.call("list_sifted", left.type, left, right, is_shared)
    return site.call("list_distinct", left.type, kept)


@function("array_intersect")
def _intersect(site: Site, left: Typed, right: Typed) -> Typed:
    """Trino keeps the order of the longer one."""
    left, right = as_sets(site, left, right)
    is_shorter = site.test("lt", *(site.call("cardinality", BIGINT, x) for x in (left, right)))
    longer = site.call("if", left.type, is_shorter, right, left)
    return sifted(site, longer, site.call("if", left.type, is_shorter, left, right), is_shared=True)


@function("array_except")
def _except(site: Site, left: Typed, right: Typed) -> Typed:
    return sifted(site, *as_sets(site, left, right), is_shared=False)


@function("array_union")
def _union(site: Site, left: Typed, right: Typed) -> Typed:
    both = concatenated(site, as_sets(site, left, right))
    return site.call("list_distinct", both.type, both)


@function("arrays_overlap")
def _overlap(site: Site, left: Typed, right: Typed) -> Typed:
    return site.test("lists_overlap", *as_sets(site, left, right))


@function("slice")
def _slice(site: Site, value: Typed, start: Typed, length: Typed) -> Typed:
    value, start, length = readable_array(site, value)[0], site.integer(start), site.integer(length)
    can_fail = not start.integer or length.integer is None or length.integer < 0
    return site.call("list_slice", value.type, value, start, length, can_fail=can_fail)


@function("flatten")
def _flatten(site: Site, value: Typed) -> Typed:
    value, element = readable_array(site, value)
    if element.family not in ("array", "null"):
        raise site.error(f"FLATTEN takes an array of arrays, not {value.type}")
    return site.call("list_flatten", element if element.element else value.type, value)
