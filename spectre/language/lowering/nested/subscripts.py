"""`x[i]` and ELEMENT_AT, on arrays, maps and rows."""

from __future__ import annotations

from dataclasses import replace

from spectre.language.diagnostics import listed
from spectre.language.expressions import Kind
from spectre.language.lowering.nested.arrays import as_array
from spectre.language.lowering.nested.lambdas import field_at
from spectre.language.lowering.nested.maps import value_at
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, Typed


@function("element_at", "<subscript>")
def _element(site: Site, value: Typed, index: Typed) -> Typed:
    is_strict = site.name == "SUBSCRIPT"
    if value.family == "map":
        return value_at(site, value, index, must_exist=is_strict)
    if value.family == "row":
        return _field(site, value, index)
    (value, element), index = as_array(site, value), site.integer(index)
    name, can_fail = site.name.lower(), is_strict or not index.integer
    item = site.call(name, element, value, index, can_fail=can_fail)
    if value.rows is None or value.rows.kind is not Kind.LIST:
        return item
    row = site.call(name, BIGINT, Typed(value.rows, value.type), index, can_fail=can_fail)
    return replace(item, source=value.source, rows=row.expr)


def _field(site: Site, row: Typed, index: Typed) -> Typed:
    """By name too, since the objects of a JSON file are read as rows."""
    names = [name for name, _ in row.type.fields]
    if index.text in names:
        return field_at(site, row, names.index(index.text))
    if index.family == "integer" and 1 <= (index.integer or 0) <= len(names):
        return field_at(site, row, (index.integer or 0) - 1)
    choices = f"a constant from 1 to {len(names)}, or a name in quotes: {listed(names)}"
    raise site.error(f"the subscript of this row is {choices}")
