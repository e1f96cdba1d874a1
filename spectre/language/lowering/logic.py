"""Three-valued logic, and tests for NULL."""

from __future__ import annotations

import pyarrow as pa

from spectre.language.expressions import Call, ColumnValue, Expr, Kind, RowNumber
from spectre.language.inputs import decoded_column
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import BOOLEAN, Typed, constant


def truth(site: Site, value: Typed) -> Typed:
    return site.expect(value, "boolean", null_as=BOOLEAN)


def _connect(site: Site, name: str, operands: tuple[Typed, ...]) -> Typed:
    args: list[Expr] = []
    for operand in operands:
        expr = truth(site, operand).expr
        args.extend(expr.args if isinstance(expr, Call) and expr.name == name else [expr])
    if not args:
        return constant(name == "and", BOOLEAN)
    joined = Call(name, Kind.BOOL, tuple(args), source=site.source)
    return Typed(joined if len(args) > 1 else args[0], BOOLEAN)


@function("<and>")
def all_of(site: Site, *operands: Typed) -> Typed:
    return _connect(site, "and", operands)


@function("<or>")
def any_of(site: Site, *operands: Typed) -> Typed:
    return _connect(site, "or", operands)


@function("<not>")
def negation(site: Site, operand: Typed) -> Typed:
    return site.test("not", truth(site, operand))


@function("<is null>", "isnull")
def is_null(site: Site, value: Typed) -> Typed:
    if value.family == "opaque" and not isinstance(value.rows, RowNumber):
        raise site.error(f"{value.type} can be tested for NULL only as a column")
    if not (value.own_row and value.source and isinstance(value.rows, RowNumber)):
        return site.test("is_null", value)
    name = f"{value.source.name} IS NULL"
    missing = site.inputs.derived(
        name, pa.bool_(), "is null", [value.source], lambda column: decoded_column(column).is_null()
    )
    at_row = Typed(ColumnValue(Kind.BOOL, missing, value.rows.at), BOOLEAN)
    return site.test("coalesce", at_row, True)


@function("<is unknown>")
def _is_unknown(site: Site, value: Typed) -> Typed:
    return site.test("is_null", truth(site, value))


@function("<is true>")
def _is_true(site: Site, value: Typed) -> Typed:
    return site.test("coalesce", truth(site, value), False)


@function("<is false>")
def _is_false(site: Site, value: Typed) -> Typed:
    return site.test("coalesce", negation(site, value), False)
