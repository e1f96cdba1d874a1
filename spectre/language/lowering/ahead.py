"""Computes an expression of one row for all rows at once, so that it can be read as a column."""

from __future__ import annotations

from dataclasses import replace

from spectre.language.expressions import (
    Call,
    ColumnValue,
    Constant,
    Expr,
    HostCall,
    Input,
    Loop,
    Place,
    RowNumber,
    parts_of,
    rewritten,
)
from spectre.language.lowering.site import Site
from spectre.language.types import Typed


def computed_ahead(site: Site, value: Typed) -> Typed | None:
    """`None` unless the core can, from the columns of one row. Any row on which it fails raises."""
    parts = list(parts_of(value.expr))
    columns = [part for part in parts if isinstance(part, ColumnValue)]
    if len({column.at for column in columns}) != 1 or not all(map(_is_of_the_row, parts)):
        return None
    here = rewritten(value.expr, {column: replace(column, at=Place()) for column in columns})
    name = ", ".join(sorted({column.input.name for column in columns}))
    source = site.inputs.computed(name, value.type.roomy, here)
    return Typed(ColumnValue(value.type.kind, source, columns[0].at), value.type)


def _is_of_the_row(part: Expr) -> bool:
    if isinstance(part, HostCall):
        return isinstance(part.function, Loop) and not part.function.calls_python
    return isinstance(part, ColumnValue | Constant | Call)


def as_column(site: Site, value: Typed, name: str) -> Input:
    """Of a value that sees only the current row."""
    if value.source and isinstance(value.rows, RowNumber):
        return value.source
    if isinstance(value.expr, ColumnValue) and value.expr.input.type == value.type.arrow:
        return value.expr.input
    if value.family == "months" or value.type.is_opaque:
        raise site.error(f"{value.type} cannot be computed as a column")
    return site.inputs.computed(name, value.type.arrow, value.expr)
