"""Aggregates, with Spark's result types."""

from __future__ import annotations

from dataclasses import replace

from spectre.language import types
from spectre.language.dialects.spark.coercion import as_spark
from spectre.language.dialects.spark.registry import aggregate, differs, folded_by_default
from spectre.language.dialects.spark.text.casts import as_text
from spectre.language.expressions import Expr
from spectre.language.lowering import AGGREGATES, Fold
from spectre.language.lowering.conversions import convert, rescale
from spectre.language.lowering.logic import is_null
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, MAX_DIGITS, REAL, Typed, constant


def _summand(fold: Fold, value: Typed) -> Typed:
    if value.type == REAL:
        differs(fold.site, "is rounded to 32 bits", "is a DOUBLE")
        return convert(fold.site, value, DOUBLE)
    return as_spark(value)


@aggregate("sum")
def _sum(fold: Fold, value: Typed) -> Typed:
    value = _summand(fold, value)
    total = folded_by_default(fold, value)
    if value.family != "decimal":
        return total
    return convert(fold.site, total, types.decimal(value.type.precision + 10, value.type.scale))


@aggregate("avg", "mean")
def _avg(fold: Fold, value: Typed) -> Typed:
    site, value = fold.site, _summand(fold, value)
    if value.family == "interval" and value.type.unit in ("s", "ms"):
        differs(site, "is rounded to milliseconds", "is rounded to microseconds")
        value = rescale(site, value, types.interval("us"))
    if value.family != "decimal":
        return folded_by_default(fold, value)
    type = types.decimal(value.type.precision + 4, min(value.type.scale + 4, MAX_DIGITS))
    differs(site, f"rounds to {value.type.scale} decimal places", f"rounds to {type.scale}")
    total, count = fold.of("sum", HUGEINT, value), fold.of("count", BIGINT, value)
    digits = type.scale - value.type.scale
    return site.call("decimal_div", type, total, count, digits, can_fail=True)


@aggregate("any_value")
def _any_value(fold: Fold, value: Typed) -> Typed:
    differs(fold.site, "skips NULLs", "may give one")
    return AGGREGATES["min_by"].lower(fold, value, constant(0, BIGINT))


@aggregate("array_agg")
def _array_agg(fold: Fold, value: Typed) -> Typed:
    site = fold.site
    differs(site, "keeps NULLs, and is NULL over no rows", "drops them, and is empty then")
    if value.own_row:
        rows = site.call("if", BIGINT, is_null(site, value), None, value.own_row).expr
        value = replace(value, expr=rows if value.family == "opaque" else value.expr, rows=rows)
    items = folded_by_default(fold, value)

    def present(collected: Expr) -> Expr:
        kept = site.call("list_without_nulls", items.type, Typed(collected, items.type))
        return site.call("coalesce", items.type, kept, site.call("list_of", items.type)).expr

    return replace(items, expr=present(items.expr), rows=items.rows and present(items.rows))


@aggregate("listagg", "string_agg")
def _listagg(fold: Fold, value: Typed, separator: Typed | None = None) -> Typed:
    if value.family == "binary":
        raise fold.site.error("the Spark dialect does not join binary; CAST it to STRING")
    return folded_by_default(fold, as_text(fold.site, value), separator)
