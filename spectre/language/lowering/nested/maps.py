"""Functions of maps and rows."""

from __future__ import annotations

from spectre.language import types
from spectre.language.lowering.conversions import unify
from spectre.language.lowering.nested.arrays import comparable_array, holdable, readable_array
from spectre.language.lowering.nested.lambdas import field_at
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site, retyped
from spectre.language.types import BIGINT, Typed


def entries_of(site: Site, pairs: Typed) -> Typed:
    pairs = site.expect(pairs, "map", null_as=types.map_of(types.VARCHAR, types.NULL))
    assert pairs.type.element is not None
    return retyped(pairs, types.array(pairs.type.element))


def as_map(entries: Typed) -> Typed:
    assert entries.type.element is not None
    return retyped(entries, types.map_of(*(type for _, type in entries.type.element.fields)))


function("map_entries")(entries_of)


def _column(site: Site, entries: Typed, index: int) -> Typed:
    assert entries.type.element is not None
    type = types.array(entries.type.element.fields[index][1])
    return site.call("list_column", type, entries, index + 1)


@function("map_keys", "map_values")
def _keys_or_values(site: Site, pairs: Typed) -> Typed:
    return _column(site, entries_of(site, pairs), int(site.name == "MAP_VALUES"))


def _entry(site: Site, pairs: Typed, key: Typed) -> Typed:
    assert pairs.type.element is not None
    (_, own), (_, value) = pairs.type.element.fields
    key = unify(site, [types.constant(None, own), key])[1]
    (pairs, _) = unify(site, [pairs, types.constant(None, types.map_of(key.type, value))])
    assert pairs.type.element is not None
    return site.call("map_entry", pairs.type.element, pairs, key)


def _lacks(site: Site, pairs: Typed, key: Typed) -> Typed:
    """NULL if either is."""
    is_unknown = site.test("or", site.test("is_null", pairs), site.test("is_null", key))
    return site.test("if", is_unknown, None, site.test("is_null", _entry(site, pairs, key)))


def value_at(site: Site, pairs: Typed, key: Typed, *, must_exist: bool) -> Typed:
    value = field_at(site, _entry(site, pairs, key), 1)
    if not must_exist:
        return value
    missing = site.failure(value.type, "a key that the map lacks (ELEMENT_AT gives NULL for it)")
    return site.call("if", value.type, _lacks(site, pairs, key), missing, value)


@function("map_contains_key")
def _contains_key(site: Site, pairs: Typed, key: Typed) -> Typed:
    return site.test("not", _lacks(site, as_map(entries_of(site, pairs)), key))


@function("map", "map_from_arrays")
def _map(site: Site, keys: Typed, values: Typed) -> Typed:
    (keys, key), (values, value) = comparable_array(site, keys), readable_array(site, values)
    if key.family == "null":
        key = types.VARCHAR
    type = types.map_of(key, value)
    proper = site.call("list_without_nulls", keys.type, site.call("list_distinct", keys.type, keys))
    size, others, apart = (site.call("cardinality", BIGINT, x) for x in (keys, values, proper))
    made = site.call("list_zip", type, keys, values)
    for count, fault in (
        (apart, "a key that is NULL or comes twice"),
        (others, "keys and values that are not as many"),
    ):
        made = site.call("if", type, site.test("ne", size, count), site.failure(type, fault), made)
    return site.call("if", type, site.test("is_null", values), None, made)


@function("row", "struct")
def row_of(site: Site, first: Typed, *rest: Typed) -> Typed:
    fields = [holdable(site, each) for each in (first, *rest)]
    return site.call("list_of", types.row([each.type for each in fields]), *fields)


@function("named_struct")
def _named_row(site: Site, name: Typed, value: Typed, *rest: Typed) -> Typed:
    if len(rest) % 2:
        raise site.error(f"{site.name} takes a name and a value for each field")
    names = [site.constant_text(each, "name") for each in (name, *rest[::2])]
    if len(set(names)) < len(names):
        raise site.error("two fields of this row have one name; rename one")
    row = row_of(site, value, *rest[1::2])
    return retyped(row, types.row([type for _, type in row.type.fields], names))
