"""Aggregates, built from the six folds that the core has."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from spectre.language import types
from spectre.language.expressions import Aggregate, Kind
from spectre.language.lowering.casts import as_text
from spectre.language.lowering.conversions import as_double, convert, narrowed, rescale
from spectre.language.lowering.logic import is_null, truth
from spectre.language.lowering.registry import aggregate
from spectre.language.lowering.site import Site, advice_on, retyped
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, NUMERIC, Type, Typed, constant

_Function = Literal["count", "sum", "squared_error", "min_by", "max_by", "array_agg"]


@dataclass(frozen=True, eq=False)
class Fold:
    """A call of an aggregate, with the rows that it covers."""

    site: Site
    variables: frozenset[int] | None = None
    distinct: bool = False
    running: bool = True

    def of(self, function: _Function, type: Type, *values: Typed) -> Typed:
        if self.distinct and any(value.family == "opaque" for value in values):
            raise self.site.error(f"DISTINCT cannot compare {values[0].type}{advice_on(*values)}")
        args = tuple(value.expr for value in values)
        options = (self.variables, self.distinct, self.running, self.site.source)
        return Typed(Aggregate(function, type.kind, args, *options), type)


@aggregate("count")
def _count(fold: Fold, value: Typed | None = None) -> Typed:
    if value is None:
        if fold.distinct:
            raise fold.site.error("COUNT(DISTINCT ...) needs a column")
        return fold.of("count", BIGINT)
    if value.family == "opaque" and not fold.distinct:
        value = fold.site.call("if", BIGINT, is_null(fold.site, value), None, 1)
    return fold.of("count", BIGINT, value)


@aggregate("count_if")
def _count_if(fold: Fold, test: Typed) -> Typed:
    return fold.of("count", BIGINT, fold.site.call("if", BIGINT, truth(fold.site, test), 1, None))


@aggregate("sum")
def _sum(fold: Fold, value: Typed) -> Typed:
    value = fold.site.expect(value, *NUMERIC, "interval", null_as=BIGINT)
    if value.family == "float":
        return convert(fold.site, fold.of("sum", DOUBLE, value), value.type)
    if value.type.kind is Kind.INT:
        return fold.of("sum", value.type if value.family == "interval" else BIGINT, value)
    type = (
        HUGEINT if value.family == "integer" else types.decimal(types.MAX_DIGITS, value.type.scale)
    )
    # It takes 2^63 rows to overflow with 19 digits each.
    return narrowed(
        fold.site, fold.of("sum", type, value), type, can_fail=value.type.precision > 19
    )


@aggregate("avg", "mean")
def _avg(fold: Fold, value: Typed) -> Typed:
    site = fold.site
    value = site.expect(value, *NUMERIC, "interval", null_as=BIGINT)
    if value.family == "interval":
        value = rescale(site, value, types.interval(types.finest(value.type.unit, "ms")))
    count = fold.of("count", BIGINT, value)
    if value.family in ("decimal", "interval"):
        # Over no rows the sum is NULL, so nothing is divided by zero.
        mean = site.call("decimal_div", HUGEINT, fold.of("sum", HUGEINT, value), count, 0)
        return narrowed(site, mean, value.type, can_fail=False)
    mean = site.call("div", DOUBLE, fold.of("sum", DOUBLE, value), as_double(site, count))
    return convert(site, mean, value.type) if value.family == "float" else mean


@aggregate("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop")
def _spread(fold: Fold, value: Typed) -> Typed:
    site = fold.site
    value = as_double(site, value)
    degrees = fold.of("count", BIGINT, value)
    if not site.name.endswith("POP"):
        degrees = site.call("sub", BIGINT, degrees, 1)
    squares = fold.of("squared_error", DOUBLE, value)
    ratio = site.call("div", DOUBLE, squares, as_double(site, degrees))
    variance = site.call("if", DOUBLE, site.test("gt", degrees, 0), ratio, None)
    return site.call("sqrt", DOUBLE, variance) if site.name.startswith("STDDEV") else variance


def _best(fold: Fold, function: _Function, value: Typed, key: Typed) -> Typed:
    if key.type.is_opaque:
        raise fold.site.error(f"{fold.site.name} cannot compare {key.type}{advice_on(key)}")
    best = replace(fold, distinct=False).of(function, value.type, value, key)
    if value.family == "opaque":
        return Typed(best.expr, value.type, value.source, best.expr)
    return best


@aggregate("min_by", "arg_min")
def _min_by(fold: Fold, value: Typed, key: Typed) -> Typed:
    return _best(fold, "min_by", value, key)


@aggregate("max_by", "arg_max")
def _max_by(fold: Fold, value: Typed, key: Typed) -> Typed:
    return _best(fold, "max_by", value, key)


@aggregate("min")
def _min(fold: Fold, value: Typed) -> Typed:
    return _best(fold, "min_by", value, value)


@aggregate("max")
def _max(fold: Fold, value: Typed) -> Typed:
    return _best(fold, "max_by", value, value)


@aggregate("bool_and", "every", "booland_agg")
def _bool_and(fold: Fold, test: Typed) -> Typed:
    return _min(fold, truth(fold.site, test))


@aggregate("bool_or", "boolor_agg")
def _bool_or(fold: Fold, test: Typed) -> Typed:
    return _max(fold, truth(fold.site, test))


@aggregate("any_value", "arbitrary")
def _any_value(fold: Fold, value: Typed) -> Typed:
    """The first that is not NULL."""
    key = fold.site.call("if", BIGINT, is_null(fold.site, value), None, 0)
    return _best(fold, "min_by", value, key)


@aggregate("array_agg")
def _array_agg(fold: Fold, value: Typed) -> Typed:
    if value.family in ("array", "months"):
        raise fold.site.error(f"ARRAY_AGG cannot collect {value.type}")
    items = fold.of("array_agg", types.array(value.type), value)
    if value.family == "opaque":
        return Typed(items.expr, items.type, value.source, items.expr)
    return items


@aggregate("listagg", "string_agg")
def _listagg(fold: Fold, value: Typed, separator: Typed | None = None) -> Typed:
    site = fold.site
    between = site.constant_text(separator or constant("", types.VARCHAR), "separator")
    text = retyped(as_text(site, value, scientific=False), types.VARCHAR)
    joined = site.call("list_join", types.VARCHAR, _array_agg(fold, text), between)
    any_text = site.test("gt", fold.of("count", BIGINT, text), 0)
    return site.call("if", types.VARCHAR, any_text, joined, None)
