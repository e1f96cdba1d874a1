"""Trino's and Spark's own functions of JSON, whose paths lead to one value or none."""

from __future__ import annotations

from dataclasses import replace

from spectre.language import types
from spectre.language.lowering.casts import cast, type_spelled
from spectre.language.lowering.json.paths import Spelling, Step
from spectre.language.lowering.json.values import (
    TAPE,
    TAPES,
    Json,
    as_json,
    as_type,
    is_a,
    path_in,
    scalar_text,
    stepped,
    tape_of,
)
from spectre.language.lowering.nested.lambdas import map_items
from spectre.language.lowering.registry import FUNCTIONS, function
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, VARCHAR, Typed

_ALL_ITEMS = Step()


def _walked(site: Site, tape: Typed, steps: tuple[Step, ...]) -> Typed:
    if _ALL_ITEMS in steps:
        raise site.error(f"the path of {site.name} has one [*] too many")
    for step in steps:
        tape = stepped(site, tape, step)
    return tape


def _found(site: Site, value: Typed, path: Typed, spelling: Spelling = "trino") -> Typed:
    if path.is_null:
        return types.constant(None, TAPE)
    return _walked(site, tape_of(site, value), path_in(site, path, spelling).steps)


@function("json_extract_scalar")
def _extract_scalar(site: Site, value: Typed, path: Typed) -> Typed:
    return scalar_text(site, _found(site, value, path))


@function("json_extract")
def _extract(site: Site, value: Typed, path: Typed) -> Typed:
    return as_json(site, _found(site, value, path))


def _size(site: Site, tape: Typed, is_counted: Typed) -> Typed:
    size = site.call("cardinality", BIGINT, site.call("json_values", TAPES, tape))
    return site.call("if", BIGINT, is_counted, size, None)


@function("json_size")
def _json_size(site: Site, value: Typed, path: Typed) -> Typed:
    tape = _found(site, value, path)
    return _size(site, tape, is_a(site, tape, Json.NULL, Json.OBJECT))


@function("json_array_length")
def _array_length(site: Site, value: Typed) -> Typed:
    tape = tape_of(site, value)
    return _size(site, tape, is_a(site, tape, Json.ARRAY))


def _as_spark_text(site: Site, tape: Typed) -> Typed:
    is_nested = is_a(site, tape, Json.ARRAY, Json.OBJECT)
    return site.call("if", VARCHAR, is_nested, as_json(site, tape), scalar_text(site, tape))


@function("get_json_object")
def _get_json_object(site: Site, value: Typed, path: Typed) -> Typed:
    """What `[*]` finds is an array, unless it is just one value."""
    steps = () if path.is_null else path_in(site, path, "spark").steps
    if _ALL_ITEMS not in steps:
        return _as_spark_text(site, _found(site, value, path, "spark"))
    at = steps.index(_ALL_ITEMS)
    array = _walked(site, tape_of(site, value), steps[:at])
    array = site.call("if", TAPE, is_a(site, array, Json.ARRAY), array, None)
    items = site.call("json_values", TAPES, array)
    texts = map_items(site, items, lambda x: as_json(site, _walked(site, x, steps[at + 1 :])))
    texts = site.call("list_without_nulls", texts.type, texts)
    several = site.call("concat", VARCHAR, "[", site.call("list_join", VARCHAR, texts, ","), "]")
    has_several = site.test("gt", site.call("cardinality", BIGINT, texts), 1)
    return site.call(
        "if", VARCHAR, has_several, several, site.call("element_at", VARCHAR, texts, 1)
    )


@function("variant_get", "try_variant_get")
def variant_get(site: Site, value: Typed, path: Typed, type: Typed | None = None) -> Typed:
    """Without a type, it gives JSON text."""
    tape = _found(site, value, path, "spark")
    if type is None:
        return as_json(site, tape)
    target = type_spelled(site.constant_text(type, "type"), site.offset)
    if target.family == "string":
        return _as_spark_text(site, tape)
    result = as_type(site, tape, target, _cast_as_spark)
    return site.call("try", target, result) if site.name.startswith("TRY") else result


def _cast_as_spark(site: Site, value: Typed, target: types.Type) -> Typed:
    """Spark drops a fraction, where Trino rounds."""
    if value.family == "float" and target.family == "integer":
        value = FUNCTIONS["truncate"].lower(replace(site, name="TRUNCATE"), value)
    return cast(site, value, target)
