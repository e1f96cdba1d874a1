"""Tapes, and the values on them. native/expr/functions/json/tape.hpp has the format."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum

import pyarrow as pa

from spectre.language import types
from spectre.language.diagnostics import Mistake, shortened
from spectre.language.expressions import ColumnValue, RowNumber
from spectre.language.inputs import decoded_column
from spectre.language.lowering.ahead import computed_ahead
from spectre.language.lowering.casts import cast
from spectre.language.lowering.json.paths import Path, PathError, Spelling, Step, parse_path
from spectre.language.lowering.logic import all_of
from spectre.language.lowering.nested.lambdas import field_at
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, VARCHAR, Type, Typed

TAPE = types.VARBINARY
TAPES = types.array(TAPE)
_OF_VARIANT = ("metadata", "value")


class Json(IntEnum):
    NULL = 0
    BOOLEAN = 1
    INTEGER = 2
    FRACTION = 3
    STRING = 4
    ARRAY = 5
    OBJECT = 6
    INVALID = 7


def tape_of(site: Site, value: Typed) -> Typed:
    """A column is parsed once, whatever the number of its paths and of the rules that read it."""
    names = {name for name, _ in value.type.fields}
    if names >= set(_OF_VARIANT):
        if len(names) > len(_OF_VARIANT):
            raise site.error("this VARIANT is shredded; read its file through Spark")
        parts = (site.expect(_field(site, value, name), "binary") for name in _OF_VARIANT)
        name, operands = "json_of_variant", list(parts)
    elif value.type.is_nested:
        advice = "this is nested data already, so write x.field or x[1]"
        raise site.error(f"{site.name} takes JSON in a string, not {value.type}; {advice}")
    else:
        name, operands = "json_parse", [site.expect(value, "string", "binary", null_as=VARCHAR)]
    tape = site.call(name, TAPE, *operands, can_fail=True)
    tape = site.call("try", TAPE, tape) if site.is_tried else tape
    is_stored = all(isinstance(each.expr, ColumnValue) for each in operands)
    return (is_stored and computed_ahead(site, tape)) or tape


def _field(site: Site, row: Typed, name: str) -> Typed:
    index = [own for own, _ in row.type.fields].index(name)
    field = field_at(site, row, index)
    if row.source is None or not isinstance(row.rows, RowNumber) or field.family != "binary":
        return field

    def read(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return decoded_column(column).flatten()[index]

    stored = types.decoded(row.source.type).field(index).type
    source = site.inputs.derived(
        f"{row.source.name}.{name}", stored, ("field", index), [row.source], read
    )
    return Typed(ColumnValue(field.type.kind, source, row.rows.at), field.type)


def path_in(site: Site, path: Typed, spelling: Spelling) -> Path:
    text = site.constant_text(path, "path")
    try:
        return parse_path(text, spelling)
    except PathError as error:
        raise site.error(f"{site.name} cannot read the path {shortened(text)!r}: {error}") from None


def stepped(site: Site, tape: Typed, step: Step) -> Typed:
    """For a step to one value. NULL if that is not there."""
    found = [site.call("json_member", TAPE, tape, step.key)] if step.key is not None else []
    if step.position == -1:
        last = site.call("element_at", TAPE, site.call("json_values", TAPES, tape), -1)
        found.append(site.call("if", TAPE, is_a(site, tape, Json.ARRAY), last, None))
    elif step.position is not None:
        found.append(site.call("json_element", TAPE, tape, step.position))
    return site.call("coalesce", TAPE, *found)


def is_a(site: Site, tape: Typed, first: Json, last: Json | None = None) -> Typed:
    """With `last`, any type up to that."""
    type = site.call("json_type", BIGINT, tape)
    if last is None:
        return site.test("eq", type, int(first))
    return all_of(site, site.test("ge", type, int(first)), site.test("le", type, int(last)))


def scalar_text(site: Site, tape: Typed) -> Typed:
    return site.call("json_scalar", VARCHAR, tape)


def as_json(site: Site, tape: Typed) -> Typed:
    return site.call("json_text", VARCHAR, tape)


def as_type(
    site: Site, tape: Typed, target: Type, convert: Callable[[Site, Typed, Type], Typed] = cast
) -> Typed:
    """Each kind of scalar is cast from its own type. Where there is no such cast, it fails."""
    text, result = scalar_text(site, tape), site.failure(target, f"JSON that is no {target}")
    result = site.call("if", target, site.test("is_null", tape), None, result)
    whole = types.HUGEINT if target.family == "decimal" else types.decimal(types.MAX_DIGITS, 0)
    own_types = {
        Json.NULL: types.NULL,
        Json.BOOLEAN: types.BOOLEAN,
        Json.INTEGER: types.DOUBLE if target.family == "float" else whole,
        Json.FRACTION: target if target.family == "decimal" else types.DOUBLE,
        Json.STRING: VARCHAR,
    }
    for kind, type in own_types.items():
        with suppress(Mistake):
            value = types.constant(None, type) if kind is Json.NULL else cast(site, text, type)
            result = site.call(
                "if", target, is_a(site, tape, kind), convert(site, value, target), result
            )
    return result
