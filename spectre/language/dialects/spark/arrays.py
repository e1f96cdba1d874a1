"""Functions of arrays. A subscript counts from 0, and ELEMENT_AT from 1."""

from __future__ import annotations

from dataclasses import replace

from spectre.language import types
from spectre.language.dialects.spark.coercion import as_int, widened
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.lowering import FUNCTIONS
from spectre.language.lowering.nested.arrays import as_sets, listed, sifted
from spectre.language.lowering.nested.lambdas import map_items
from spectre.language.lowering.nested.maps import value_at
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, Typed, constant


@function("<array>", "array")
def _array(site: Site, *items: Typed) -> Typed:
    return listed(site, *widened(site, items))


@function("cardinality", "array_size", "size")
def _cardinality(site: Site, value: Typed) -> Typed:
    return as_int(by_default(site, value))


@function("<subscript>")
def _subscript(site: Site, value: Typed, index: Typed) -> Typed:
    if value.family == "map":
        return value_at(site, value, index, must_exist=False)
    if value.family == "row":
        return by_default(site, value, index)
    differs(site, "counts from 1", "counts from 0")
    index = site.integer(index)
    # -1 must not become the index 0, whose error speaks of counting from 1.
    after = site.call("add", BIGINT, index, 1, can_fail=True)
    return by_default(site, value, site.call("if", BIGINT, site.test("lt", index, 0), index, after))


@function("element_at")
def _element_at(site: Site, value: Typed, index: Typed) -> Typed:
    """A subscript fails outside the array, as this does in Spark."""
    if value.family in ("map", "row"):
        return by_default(site, value, index)
    index, size = site.integer(index), FUNCTIONS["cardinality"].lower(site, value)
    from_end = site.call("add", BIGINT, site.call("add", BIGINT, size, 1), index)
    index = site.call("if", BIGINT, site.test("lt", index, 0), from_end, index)
    return FUNCTIONS["<subscript>"].lower(replace(site, name="SUBSCRIPT"), value, index)


@function("array_contains", "array_position")
def _search(site: Site, value: Typed, item: Typed) -> Typed:
    if value.family != "array" or item.family == "array":
        return by_default(site, value, item)
    value, single = widened(site, [value, listed(site, item)])
    assert single.type.element is not None
    sought = site.call("element_at", single.type.element, single, 1)
    found = by_default(site, value, sought)
    if item.family != "float" or sought.family != "float":
        return found
    are_nan = map_items(site, value, lambda each: site.test("is_nan", each))
    nan_found = by_default(site, are_nan, constant(True, types.BOOLEAN))
    return site.call("if", found.type, site.test("is_nan", sought), nan_found, found)


@function("array_intersect")
def _intersect(site: Site, left: Typed, right: Typed) -> Typed:
    differs(site, "has the order of the longer array", "has that of the first")
    return sifted(site, *as_sets(site, left, right), is_shared=True)


@function("flatten")
def _flatten(site: Site, value: Typed) -> Typed:
    differs(site, "skips arrays that are NULL", "is NULL if one is")
    flat = by_default(site, value)
    present = site.call("list_without_nulls", value.type, value)
    counts = (site.call("cardinality", BIGINT, each) for each in (value, present))
    return site.call("if", flat.type, site.test("eq", *counts), flat, None)


@function("array_min", "array_max")
def _extreme(site: Site, value: Typed) -> Typed:
    differs(site, "is NULL if any item is", "skips NULLs")
    if value.family == "array" and not value.type.is_opaque:
        value = site.call("list_without_nulls", value.type, value)
    return by_default(site, value)


@function("array_join")
def _array_join(site: Site, value: Typed, separator: Typed, for_null: Typed | None = None) -> Typed:
    element = value.type.element
    if element and element.family in ("float", "timestamp", "time", "interval"):
        differs(site, "writes the items as Trino does", "writes them as Spark's CAST does")
        advice = "CAST each to STRING before it is collected"
        raise site.error(f"the Spark dialect does not join items of {element}; {advice}")
    return by_default(site, value, separator, for_null)
