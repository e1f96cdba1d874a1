"""MEDIAN and percentiles. They are exact, also those that other engines estimate."""

from __future__ import annotations

from dataclasses import replace

from spectre.language import types
from spectre.language.lowering.aggregates import Fold, present_values
from spectre.language.lowering.conversions import as_double, convert
from spectre.language.lowering.registry import FUNCTIONS, aggregate
from spectre.language.lowering.site import advice_on
from spectre.language.types import BIGINT, DOUBLE, Typed, constant
from spectre.language.values import number_in


def _percentile(
    fold: Fold, value: Typed, share: Typed, *, between: bool, descending: bool
) -> Typed:
    site, fraction = fold.site, number_in(share)
    if fraction is None or not 0 <= fraction <= 1:
        raise site.error(f"the percentile of {site.name} is a constant from 0 to 1")
    if not value.type.is_comparable:
        raise site.error(f"{site.name} cannot compare {value.type}{advice_on(value)}")
    value = as_double(site, value) if between else value
    values = present_values(replace(fold, order=()), Typed(value.expr, value.type))
    count = site.call("cardinality", BIGINT, values)
    last = site.call("sub", BIGINT, count, 1)

    def nth(place: Typed) -> Typed:
        place = site.call("sub", BIGINT, last, place) if descending else place
        return site.call("list_nth", value.type, values, place)

    def rounded(name: str, number: Typed) -> Typed:
        whole = FUNCTIONS[name].lower(replace(site, name=name.upper()), number)
        return site.call("try", BIGINT, convert(site, whole, BIGINT))

    if not between:  # The first value that has this share at or before it.
        reached = site.call("mul", DOUBLE, as_double(site, count), float(fraction))
        reached = site.call("mul", DOUBLE, reached, 1 - 2.0**-50)  # 0.07 * 100 is above 7.
        place = site.call("sub", BIGINT, rounded("ceil", reached), 1)
        return nth(site.call("greatest", BIGINT, place, 0))
    exact = site.call("mul", DOUBLE, as_double(site, last), float(fraction))
    below = rounded("floor", exact)
    low, high = nth(below), nth(rounded("ceil", exact))
    part = site.call("sub", DOUBLE, exact, as_double(site, below))
    rise = site.call("mul", DOUBLE, site.call("sub", DOUBLE, high, low), part)
    return site.call(
        "if", DOUBLE, site.test("eq", low, high), low, site.call("add", DOUBLE, low, rise)
    )


@aggregate("median")
def _median(fold: Fold, value: Typed) -> Typed:
    return _percentile(fold, value, constant(0.5, types.DOUBLE), between=True, descending=False)


@aggregate("percentile", "quantile_cont", "quantile_disc", "approx_percentile", "percentile_approx")
def _of_value(fold: Fold, value: Typed, share: Typed) -> Typed:
    between = fold.site.name in ("PERCENTILE", "QUANTILE_CONT")
    return _percentile(fold, value, share, between=between, descending=False)


@aggregate("percentile_cont", "percentile_disc")
def _within_group(fold: Fold, share: Typed) -> Typed:
    if len(fold.order) != 1:
        raise fold.site.error(f"write {fold.site.name}(0.9) WITHIN GROUP (ORDER BY x)")
    value, descending, _ = fold.order[0]
    between = fold.site.name == "PERCENTILE_CONT"
    return _percentile(fold, value, share, between=between, descending=descending)
