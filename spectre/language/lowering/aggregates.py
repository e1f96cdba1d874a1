"""Aggregates, built from the six folds that the core has."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from spectre.language import types
from spectre.language.expressions import Aggregate, Kind
from spectre.language.lowering.casts import as_text
from spectre.language.lowering.categories import ranks_of, with_rank
from spectre.language.lowering.conversions import as_double, convert, narrowed, rescale
from spectre.language.lowering.logic import is_null, truth
from spectre.language.lowering.registry import aggregate
from spectre.language.lowering.site import Site, advice_on, retyped
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, NUMERIC, Type, Typed, constant

_Function = Literal["count", "sum", "squared_error", "min_by", "max_by", "array_agg"]


class SortedBy(NamedTuple):
    value: Typed
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True, eq=False)
class Fold:
    """A call of an aggregate, with the rows that it covers."""

    site: Site
    variables: frozenset[int] | None = None
    distinct: bool = False
    running: bool = True
    only: Typed | None = None
    """FILTER's condition."""
    order: tuple[SortedBy, ...] = ()
    order_of_rows: tuple[SortedBy, ...] = ()
    """The query's own ORDER BY."""

    @property
    def reorders(self) -> bool:
        """Whether its ORDER BY says more than that the rows keep their order."""
        own, given = (
            [(key.value.source or key.value, *key[1:]) for key in keys]
            for keys in (self.order, self.order_of_rows)
        )
        return own != given[: len(own)]

    def of(self, function: _Function, type: Type, *values: Typed) -> Typed:
        """It leaves ORDER BY to the caller, and for `array_agg` FILTER too."""
        if self.distinct and not all(value.type.is_comparable for value in values):
            raise self.site.error(f"DISTINCT cannot compare {values[0].type}{advice_on(*values)}")
        if self.only and function != "array_agg":
            given = values or (constant(1, BIGINT),)
            values = tuple(self.site.call("if", v.type, self.only, v, None) for v in given)
        args = tuple(value.expr for value in values)
        options = (self.variables, self.distinct, self.running, self.site.source)
        return Typed(Aggregate(function, type.kind, args, *options), type)


@aggregate("count")
def _count(fold: Fold, value: Typed | None = None) -> Typed:
    if value is None:
        if fold.distinct:
            raise fold.site.error("COUNT(DISTINCT ...) needs a column")
        return fold.of("count", BIGINT)
    if value.own_row and not fold.distinct:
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
    site = fold.site
    if not key.type.is_comparable:
        raise site.error(f"{site.name} cannot compare {key.type}{advice_on(key)}")
    if fold.reorders and key is not value:
        raise site.error(f"{site.name} takes no ORDER BY; write MIN_BY or MAX_BY with that key")
    (key,) = ranks_of(site, [key]) or [key]

    def pick(given: Typed) -> Typed:
        return replace(fold, distinct=False).of(function, given.type, given, key)

    best = with_rank(site, pick(value), [value], pick)
    return (
        replace(best, source=value.source, rows=pick(value.own_row).expr) if value.own_row else best
    )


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
    if value.family == "months" or (value.type.is_opaque and not value.own_row):
        raise fold.site.error(f"ARRAY_AGG cannot collect {value.type}")
    items = _collected(fold, value)
    if value.own_row and not fold.distinct:
        return replace(items, source=value.source, rows=_collected(fold, value.own_row).expr)
    return items


def _collected(fold: Fold, value: Typed) -> Typed:
    site, type = fold.site, types.array(value.type)
    if not (fold.only or fold.reorders):
        return fold.of("array_agg", type, value)
    keys = [(ranks_of(site, [key.value]) or [key.value])[0] for key in fold.order]
    for compared in [*keys, *[value] * fold.distinct]:
        if not compared.type.is_comparable:
            raise site.error(f"{site.name} cannot compare {compared.type}{advice_on(compared)}")
    entry = site.call("list_of", type, *keys, value)
    entry = site.call("if", type, fold.only, entry, None) if fold.only else entry
    entries = replace(fold, distinct=False).of("array_agg", type, entry)
    entries = site.call("list_without_nulls", type, entries)
    entries = site.call("list_sort_by", type, entries, *(x for key in fold.order for x in key[1:]))
    items = site.call("list_column", type, entries, len(keys) + 1)
    items = site.call("list_distinct", type, items) if fold.distinct else items
    return site.call(
        "if", type, site.test("gt", site.call("cardinality", BIGINT, items), 0), items, None
    )


def present_values(fold: Fold, value: Typed) -> Typed:
    items = _collected(fold, value)
    return fold.site.call("list_without_nulls", items.type, items)


@aggregate("listagg", "string_agg")
def _listagg(fold: Fold, value: Typed, separator: Typed | None = None) -> Typed:
    site = fold.site
    between = site.constant_text(separator or constant("", types.VARCHAR), "separator")
    text = retyped(as_text(site, value, scientific=False), types.VARCHAR)
    joined = site.call("list_join", types.VARCHAR, _array_agg(fold, text), between)
    any_text = site.test("gt", fold.of("count", BIGINT, text), 0)
    return site.call("if", types.VARCHAR, any_text, joined, None)
