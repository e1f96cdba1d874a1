"""SQL's JSON_VALUE and JSON_EXISTS. Their paths lead to a sequence, which is NULL at an error."""

from __future__ import annotations

from functools import partial

from spectre.language import types
from spectre.language.lowering.casts import cast
from spectre.language.lowering.json.paths import Step
from spectre.language.lowering.json.values import (
    TAPE,
    TAPES,
    Json,
    as_type,
    is_a,
    path_in,
    stepped,
    tape_of,
)
from spectre.language.lowering.nested.lambdas import map_items, unless_null
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, BOOLEAN, Typed, constant

_NULL = constant(None, types.NULL)
_RAISES = constant(None, types.NULL)


@function("<error>")
def _error(site: Site) -> Typed:
    """The ERROR of ERROR ON EMPTY."""
    return _RAISES


def _alone(site: Site, tape: Typed) -> Typed:
    return site.call("list_without_nulls", TAPES, site.call("list_of", TAPES, tape))


def _parts(site: Site, tape: Typed, kind: Json, otherwise: Typed | None) -> Typed:
    parts = site.call("json_values", TAPES, tape)
    return site.call("if", TAPES, is_a(site, tape, kind), parts, otherwise)


def _strictly(site: Site, step: Step, tape: Typed) -> Typed:
    if step.key is None and step.position is None:
        return _parts(site, tape, Json.OBJECT if step.of_object else Json.ARRAY, None)
    found = stepped(site, tape, step)
    return unless_null(site, found, _alone(site, found))


def _laxly(site: Site, step: Step, tape: Typed) -> Typed:
    """Where an array is due, anything else is one of one item. An array stands for its objects."""
    if step.of_object:
        objects = _parts(site, tape, Json.ARRAY, _alone(site, tape))
        each = map_items(site, objects, partial(_strictly, site, step))
        return site.call("list_flatten", TAPES, each)
    items = _parts(site, tape, Json.ARRAY, _alone(site, tape))
    if step.position is None:
        return items
    return _alone(site, site.call("element_at", TAPE, items, step.position + (step.position >= 0)))


def _sequence(site: Site, value: Typed, path: Typed) -> Typed:
    (steps, is_strict), tape = path_in(site, path, "standard"), tape_of(site, value)
    found = site.call("if", TAPES, is_a(site, tape, Json.INVALID), None, _alone(site, tape))
    for step in steps:
        each = map_items(site, found, partial(_strictly if is_strict else _laxly, site, step))
        found = site.call("list_flatten", TAPES, each)
        if is_strict:
            present = site.call("list_without_nulls", each.type, each)
            counts = (site.call("cardinality", BIGINT, x) for x in (each, present))
            found = site.call("if", TAPES, site.test("eq", *counts), found, None)
    return found


@function("json_exists")
def _exists(site: Site, value: Typed, path: Typed) -> Typed:
    has_any = site.test("gt", site.call("cardinality", BIGINT, _sequence(site, value, path)), 0)
    return unless_null(site, value, site.call("coalesce", BOOLEAN, has_any, False))


@function("json_value")
def _value(
    site: Site,
    value: Typed,
    path: Typed,
    model: Typed | None = None,
    on_empty: Typed = _NULL,
    on_error: Typed = _NULL,
) -> Typed:
    """`model` is a NULL of the type that it returns."""
    target, found = model.type if model else types.VARCHAR, _sequence(site, value, path)
    count = site.call("cardinality", BIGINT, found)
    empty = site.failure(target, "a path that finds nothing")
    empty = empty if on_empty is _RAISES else cast(site, on_empty, target)
    result = site.failure(target, "a text that is no JSON, or a path that finds no single value")
    only = as_type(site, site.call("element_at", TAPE, found, 1), target)
    result = site.call("if", target, site.test("eq", count, 1), only, result)
    if on_error is not _RAISES:
        has_failed = site.test("is_null", site.test("try", site.test("is_null", result)))
        tried = site.call("try", target, result)
        otherwise = cast(site, on_error, target)
        result = (
            tried if on_error.is_null else site.call("if", target, has_failed, otherwise, tried)
        )
    return unless_null(
        site, value, site.call("if", target, site.test("eq", count, 0), empty, result)
    )
