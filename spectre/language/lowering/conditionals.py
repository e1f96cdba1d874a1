"""CASE and its relatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from spectre.language import types
from spectre.language.expressions import Call, RowNumber
from spectre.language.lowering.categories import ranks_of, with_rank
from spectre.language.lowering.comparisons import compare, is_distinct
from spectre.language.lowering.conversions import as_double, unify
from spectre.language.lowering.logic import any_of, is_null, negation, truth
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import Typed, constant

_NULL = constant(None, types.NULL)
_ZERO = constant(0, types.TINYINT)
# A CASE with more branches is split in halves, so that its depth stays logarithmic.
_LONGEST_CHAIN = 16


def choose(site: Site, tests: Sequence[Typed], results: Sequence[Typed]) -> Typed:
    """The result of the first test that holds. One result more than tests is the default."""
    tests = [truth(site, test) for test in tests]
    results = [*results, _NULL][: len(tests) + 1]
    present = [result for result in results if not result.is_null]
    rows = None
    if present and all(each.own_row and each.source is present[0].source for each in present):
        rows = _branches(
            site, tests, [each.own_row or constant(None, types.BIGINT) for each in results]
        ).expr
    if rows and present[0].family == "opaque":
        return Typed(rows, present[0].type, present[0].source, rows)
    value = _branches(site, tests, unify(site, results))
    value = replace(value, source=present[0].source, rows=rows) if rows else value
    return with_rank(site, value, results, lambda *ranks: _branches(site, tests, ranks))


def _branches(site: Site, tests: Sequence[Typed], results: Sequence[Typed]) -> Typed:
    value = results[-1]
    if len(tests) > _LONGEST_CHAIN:
        half = len(tests) // 2
        early = _branches(site, tests[: half - 1], results[:half])
        late = _branches(site, tests[half:], results[half:])
        return site.call("if", value.type, any_of(site, *tests[:half]), early, late)
    for test, result in zip(reversed(tests), reversed(results[:-1]), strict=True):
        value = site.call("if", value.type, test, result, value)
    return value


def _pairs(site: Site, parts: Sequence[Typed], test: Callable[[Typed], Typed]) -> Typed:
    paired = len(parts) // 2 * 2
    return choose(site, [test(part) for part in parts[:paired:2]], [*parts[1::2], *parts[paired:]])


@function("<case>")
def _case(site: Site, *parts: Typed) -> Typed:
    return _pairs(site, parts, lambda test: test)


@function("<case of>")
def _case_of(site: Site, value: Typed, *parts: Typed) -> Typed:
    return _pairs(site, parts, lambda match: compare(site, "eq", value, match))


@function("decode")
def _decode(site: Site, value: Typed, match: Typed, result: Typed, *rest: Typed) -> Typed:
    parts = (match, result, *rest)
    return _pairs(site, parts, lambda other: negation(site, is_distinct(site, value, other)))


@function("if", "iff")
def _if(site: Site, test: Typed, then: Typed, otherwise: Typed = _NULL) -> Typed:
    return choose(site, [test], [then, otherwise])


@function("coalesce", "nvl", "ifnull")
def _coalesce(site: Site, first: Typed, *rest: Typed) -> Typed:
    values = (first, *rest)
    if first.own_row or any(value.rank for value in values):
        return choose(site, [negation(site, is_null(site, v)) for v in values[:-1]], values)
    unified = unify(site, values)
    return site.call("coalesce", unified[0].type, *unified) if rest else first


@function("nvl2")
def _nvl2(site: Site, value: Typed, present: Typed, missing: Typed) -> Typed:
    return choose(site, [is_null(site, value)], [missing, present])


@function("nullif")
def _nullif(site: Site, value: Typed, other: Typed) -> Typed:
    return choose(site, [compare(site, "eq", value, other)], [_NULL, value])


@function("zeroifnull")
def _zeroifnull(site: Site, value: Typed) -> Typed:
    return _coalesce(site, site.expect(value, *types.NUMERIC), _ZERO)


@function("nullifzero")
def _nullifzero(site: Site, value: Typed) -> Typed:
    return _nullif(site, site.expect(value, *types.NUMERIC), _ZERO)


@function("div0", "div0null")
def _div0(site: Site, dividend: Typed, divisor: Typed) -> Typed:
    """Snowflake's, whose division never truncates."""
    dividend, divisor = as_double(site, dividend), as_double(site, divisor)
    if site.name == "DIV0NULL":
        divisor = _zeroifnull(site, divisor)
    is_zero = compare(site, "eq", divisor, _ZERO)
    quotient = site.call("div", types.DOUBLE, dividend, divisor)
    return choose(site, [is_null(site, dividend), is_zero], [_NULL, _ZERO, quotient])


@function("greatest", "least")
def _extreme(site: Site, first: Typed, *rest: Typed) -> Typed:
    values = unify(site, (first, *rest))
    if not values[0].type.is_comparable:
        raise site.error(f"{site.name} cannot compare {values[0].type}")
    if ranks := ranks_of(site, values):
        best = site.call(site.name.lower(), types.BIGINT, *ranks)
        return choose(site, [site.test("eq", rank, best) for rank in ranks], values)
    return site.call(site.name.lower(), values[0].type, *values)


@function("try")
def _try(site: Site, value: Typed) -> Typed:
    if isinstance(value.rows, RowNumber):
        return value
    tried = site.call("try", value.type, value)
    if value.rows:
        tried = replace(
            tried, source=value.source, rows=Call("try", value.rows.kind, (value.rows,))
        )
    return with_rank(site, tried, [value], lambda rank: site.call("try", rank.type, rank))
