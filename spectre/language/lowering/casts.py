"""CAST, and the names of types."""

from __future__ import annotations

import re
from dataclasses import replace

from spectre.language import types
from spectre.language.diagnostics import Mistake, suggestion
from spectre.language.expressions import Kind
from spectre.language.lowering.comparisons import compare
from spectre.language.lowering.conversions import convert, convert_parts, narrowed, read_like
from spectre.language.lowering.logic import is_null
from spectre.language.lowering.site import Site, retyped
from spectre.language.lowering.zones import in_zone, wall_clock
from spectre.language.syntax import Cast, Name
from spectre.language.types import BIGINT, MOMENTS, NUMERIC, VARCHAR, Type, Typed, constant

_SPELLINGS = {
    types.BOOLEAN: "BOOLEAN BOOL",
    types.TINYINT: "TINYINT",
    types.SMALLINT: "SMALLINT",
    types.INTEGER: "INTEGER INT",
    types.BIGINT: "BIGINT LONG",
    types.UBIGINT: "UBIGINT",
    types.REAL: "REAL FLOAT4 BINARY_FLOAT",
    types.DOUBLE: "DOUBLE FLOAT FLOAT8 BINARY_DOUBLE",
    types.decimal(types.MAX_DIGITS, 0): "DECIMAL NUMERIC NUMBER DEC",
    types.VARCHAR: "VARCHAR STRING TEXT CHAR CHARACTER VARCHAR2 NVARCHAR",
    types.VARBINARY: "VARBINARY BINARY BYTES",
    types.IPADDRESS: "IPADDRESS",
    types.DATE: "DATE",
    types.time_of_day("us"): "TIME",
    types.timestamp("us"): "TIMESTAMP DATETIME TIMESTAMP_NTZ",
    types.timestamp("us", "UTC"): "TIMESTAMPTZ TIMESTAMP_TZ TIMESTAMP_LTZ",
}
_TYPES = {name: type for type, names in _SPELLINGS.items() for name in names.split()}
_NESTED = {"ARRAY": "ARRAY(BIGINT)", "MAP": "MAP(VARCHAR, BIGINT)", "ROW": "ROW(x BIGINT, y DATE)"}
_UNITS_BY_DIGITS = ("s", "ms", "ms", "ms", "us", "us", "us")


def named_type(node: Cast) -> Type:
    name, arguments = node.type.text.upper(), node.arguments
    if node.members or name in _NESTED:
        return _nested_type(node)
    if name not in _TYPES:
        known = ", ".join(names.split()[0] for names in _SPELLINGS.values())
        message = f"there is no type {name}; the types are {known}{suggestion(name, _TYPES)}"
        raise Mistake(message, node.type.start)
    type = _TYPES[name]
    if type.family == "decimal" and arguments:
        precision, scale = (*arguments, 0)[:2]
        if not 1 <= precision <= types.MAX_DIGITS or scale > precision:
            message = f"DECIMAL(p, s) needs 1 <= p <= {types.MAX_DIGITS} and s <= p"
            raise Mistake(message, node.type.start)
        return types.decimal(precision, scale)
    sized = type.family in ("string", "binary", "time", "timestamp")
    if len(arguments) > sized or (node.zoned and type.family != "timestamp"):
        raise Mistake(f"{name} takes no such size or zone", node.type.start)
    if type.family not in ("time", "timestamp"):
        return type
    digits = arguments[0] if arguments else 6
    unit = _UNITS_BY_DIGITS[digits] if digits < len(_UNITS_BY_DIGITS) else "ns"
    if type.family == "time":
        return types.time_of_day(unit)
    return types.timestamp(unit, "UTC" if node.zoned else type.zone)


def _nested_type(node: Cast) -> Type:
    name, parts = node.type.text.upper(), [named_type(type) for _, type in node.members]
    names = [field.text for field, _ in node.members if field]
    if name == "ROW" and parts and len(set(names)) == len(names) in (0, len(parts)):
        return types.row(parts, names)
    if not names and (name, len(parts)) in (("ARRAY", 1), ("MAP", 2)):
        return types.array(*parts) if name == "ARRAY" else types.map_of(*parts)
    form = _NESTED.get(name, " or ".join(_NESTED.values()))
    raise Mistake(f"a nested type is written {form}", node.type.start)


def type_spelled(text: str, offset: int) -> Type:
    """Of a scalar, from a string such as 'decimal(10, 2)'."""
    found = re.fullmatch(
        r"\s*(\w+)\s*(?:\(\s*(\d{1,3})\s*(?:,\s*(\d{1,3})\s*)?\))?\s*", text, re.ASCII
    )
    if not found:
        raise Mistake("this type is a scalar's, such as 'bigint' or 'decimal(10, 2)'", offset)
    sizes = tuple(int(each) for each in found.groups()[1:] if each)
    return named_type(Cast(offset, offset, (), Name(found[1], offset), sizes))


def cast_to(site: Site, value: Typed, node: Cast) -> Typed:
    target = named_type(node)
    if target.zone and site.zone:
        target = types.timestamp(target.unit, site.zone)
    if value.text is not None and target.family in types.TEMPORAL:
        try:
            value = _read(site, value, target)
        except Mistake:
            if not node.or_null:
                raise
            return constant(None, target)
        if target.family == "timestamp" and value.type.zone:
            target = types.timestamp(target.unit, value.type.zone)
    if target.family in ("time", "timestamp") and value.family in (target.family, "timestamp"):
        # What the name of the type leaves open stays as the value has it.
        unit = target.unit if node.arguments else value.type.unit
        zone = target.zone and (value.type.zone or target.zone)
        target = types.time_of_day(unit) if target.family == "time" else types.timestamp(unit, zone)
    result = cast(site, value, target)
    if target.family == "string" and node.arguments:
        result = site.call("substring", target, result, 1, min(node.arguments[0], 2**62))
    return or_null(site, value, result) if node.or_null else result


def or_null(site: Site, operand: Typed, result: Typed) -> Typed:
    """For TRY_CAST. The test lets an error in the operand through, which that does not cover."""
    tried = site.call("try", result.type, result)
    return site.call("if", result.type, is_null(site, operand), None, tried)


def _read(site: Site, text: Typed, target: Type) -> Typed:
    """A date is the one that is written, whatever the zone after it."""
    return read_like(replace(site, zone=None) if target.family == "date" else site, text, target)


def cast(site: Site, value: Typed, target: Type) -> Typed:
    if value.type == target or value.is_null:
        return convert(site, Typed(value.expr, value.type), target)
    if target.family == "string":
        return as_text(site, value)
    if target.is_nested:
        return convert_parts(site, value, target, cast)
    if value.family == "string" and target == types.IPADDRESS:
        return site.call("parse_address", target, value, can_fail=True)
    if value.family == "string" and target.family != "binary":
        return _parsed(site, value, target)
    if value.family in NUMERIC and target.family == "boolean":
        return compare(site, "ne", value, constant(0, types.INTEGER))
    if value.family == "boolean" and target.family in NUMERIC:
        zero = site.call("if", BIGINT, site.test("not", value), 0, None)
        return convert(site, site.call("if", types.TINYINT, value, 1, zero), target)
    if value.family in ("time", "timestamp") and target.family == "time":
        clock = retyped(wall_clock(site, value), types.timestamp(value.type.unit))
        rounded = convert(site, _within_day(site, clock), types.timestamp(target.unit))
        return retyped(_within_day(site, rounded), target)
    return convert(site, value, target)


def _within_day(site: Site, ticks: Typed) -> Typed:
    return site.call("floor_mod", ticks.type, ticks, int(86400 / ticks.type.step))


def _parsed(site: Site, text: Typed, target: Type) -> Typed:
    if text.text is not None and target.family in MOMENTS:
        return convert(site, _read(site, text, target), target)
    if target.family == "boolean":
        return site.call("parse_boolean", target, text, can_fail=True)
    if target.family == "float":
        return convert(site, site.call("parse_float", types.DOUBLE, text, can_fail=True), target)
    if target.family in types.EXACT:
        whole = target.family == "integer"
        wide = site.call("parse_exact", types.HUGEINT, text, target.scale, whole, can_fail=True)
        return narrowed(site, wide, target, can_fail=True)
    if target.family == "date":
        return site.call("parse_date", target, text, can_fail=True)
    if target.family == "time":
        return site.call("parse_time", target, text, int(1 / target.step), can_fail=True)
    return parsed_timestamp(site, text, target)


def parsed_timestamp(site: Site, text: Typed, target: Type) -> Typed:
    def parsed(text: Typed) -> Typed:
        return site.call("parse_timestamp", target, text, int(1 / target.step), can_fail=True)

    value = parsed(text)
    if site.zone in (None, "UTC"):
        return value
    # The core gives a text with an offset in UTC, and any other as it reads. Only the other kind
    # can still be read with an offset added.
    marked = site.call("concat", VARCHAR, site.call("rtrim", VARCHAR, text, " \t\r\n"), "Z")
    has_offset = site.test("is_null", site.call("try", target, parsed(marked)))
    if target.zone:
        local = in_zone(site, retyped(value, types.timestamp(target.unit)), site.zone)
        return site.call("if", target, has_offset, value, local)
    clock = wall_clock(site, retyped(value, types.timestamp(target.unit, site.zone)))
    return site.call("if", target, has_offset, clock, value)


def as_text(site: Site, value: Typed, *, scientific: bool = True) -> Typed:
    """`scientific` is for floats, which Trino's CAST writes as 1.5E0."""
    type = value.type
    if value.is_null or type.family == "string":
        return convert(site, value, VARCHAR)
    if type == types.IPADDRESS:
        return site.call("format_address", VARCHAR, value)
    if type.family == "binary":
        return site.call("from_utf8", VARCHAR, value, can_fail=True)
    if type.family == "boolean":
        return site.call("format_boolean", VARCHAR, value)
    if type.family in types.EXACT:
        return site.call("format_exact", VARCHAR, value, type.scale)
    if type.kind is Kind.FLOAT:
        return site.call("format_float", VARCHAR, value, type == types.REAL, scientific)
    if type.family == "date":
        return site.call("format_date", VARCHAR, value)
    if type.family not in types.TEMPORAL:
        raise site.error(f"{type} cannot be converted to VARCHAR")
    ticks_a_second = int(1 / type.step)
    text = site.call(f"format_{type.family}", VARCHAR, wall_clock(site, value), ticks_a_second)
    return site.call("concat", VARCHAR, text, f" {type.zone}") if type.zone else text
