"""Functions of strings, and LIKE."""

from __future__ import annotations

import pyarrow as pa

from spectre.language import types
from spectre.language.lowering.casts import as_text
from spectre.language.lowering.date_formats import format_moment
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.nested.arrays import (
    concatenated,
    contains_item,
    listed,
    readable_array,
)
from spectre.language.lowering.nested.lambdas import map_items
from spectre.language.lowering.places import is_in_networks
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site, retyped
from spectre.language.types import BIGINT, BOOLEAN, VARBINARY, VARCHAR, Typed, constant

_EMPTY = constant("", VARCHAR)
_SPACE = constant(" ", VARCHAR)
# Unicode's, without the spaces that do not break.
_WHITE_SPACE = constant(
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a"
    "\u2028\u2029\u205f\u3000",
    VARCHAR,
)


def _bytes_or_text(site: Site, value: Typed) -> Typed:
    return site.expect(value, "string", "binary", null_as=VARCHAR)


@function("concat")
def _concat(site: Site, first: Typed, *rest: Typed) -> Typed:
    parts = (first, *rest)
    if any(part.family == "array" for part in parts):
        return concatenated(site, parts)
    if any(part.family == "binary" for part in parts):
        return site.call("concat", VARBINARY, *(_bytes_or_text(site, part) for part in parts))
    texts = [as_text(site, part, scientific=False) for part in parts]
    if all(text.text is not None for text in texts):
        return constant("".join(text.text or "" for text in texts), VARCHAR)
    return site.call("concat", VARCHAR, *texts)


@function("concat_ws")
def _concat_ws(site: Site, separator: Typed, first: Typed, *rest: Typed) -> Typed:
    def texts_of(part: Typed) -> Typed:
        if part.family != "array":
            return listed(site, as_text(site, part, scientific=False))
        items = readable_array(site, part)[0]
        return map_items(site, items, lambda item: as_text(site, item, scientific=False))

    arrays = site.call("list_of", types.array(types.array(VARCHAR)), *map(texts_of, (first, *rest)))
    texts = site.call("list_flatten", types.array(VARCHAR), arrays)
    return site.call("list_join", VARCHAR, texts, site.string(separator))


@function("length", "len", "char_length", "character_length", "octet_length")
def _length(site: Site, value: Typed) -> Typed:
    value = _bytes_or_text(site, value)
    in_bytes = value.family == "binary" or site.name == "OCTET_LENGTH"
    return site.call("octet_length" if in_bytes else "length", BIGINT, value)


def _change_case(texts: pa.Array, name: str) -> pa.Array:
    import pyarrow.compute as pc

    return pc.call_function(f"utf8_{name}", [texts])


def _in_case(site: Site, value: Typed, case: str) -> Typed:
    kernel = Kernel(_change_case, VARCHAR)
    value = site.string(value)
    usual = (
        None if case == "title" else site.call("change_ascii_case", VARCHAR, value, case == "upper")
    )
    return apply_kernel(site, kernel, [value], [constant(case, VARCHAR)], usual)


@function("upper", "lower", "initcap")
def _case(site: Site, value: Typed) -> Typed:
    return _in_case(site, value, "title" if site.name == "INITCAP" else site.name.lower())


@function("substring", "substr")
def _substring(site: Site, value: Typed, start: Typed, length: Typed | None = None) -> Typed:
    value = _bytes_or_text(site, value)
    bounds = [site.integer(bound) for bound in (start, length) if bound]
    name = "subbytes" if value.family == "binary" else "substring"
    return site.call(name, value.type, value, *bounds)


@function("left")
def _left(site: Site, value: Typed, length: Typed) -> Typed:
    return site.call("substring", VARCHAR, site.string(value), 1, site.integer(length))


@function("right", "repeat")
def _counted(site: Site, value: Typed, count: Typed) -> Typed:
    operands = (site.string(value), site.integer(count))
    return site.call(site.name.lower(), VARCHAR, *operands, can_fail=site.name == "REPEAT")


@function("trim", "ltrim", "rtrim", "<trim>", "<ltrim>", "<rtrim>")
def _trim(site: Site, value: Typed, characters: Typed = _WHITE_SPACE) -> Typed:
    return site.call(site.name.lower(), VARCHAR, site.string(value), site.string(characters))


@function("lpad", "rpad")
def _pad(site: Site, value: Typed, length: Typed, padding: Typed = _SPACE) -> Typed:
    operands = (site.string(value), site.integer(length), site.string(padding))
    return site.call(site.name.lower(), VARCHAR, *operands, can_fail=True)


@function("replace")
def _replace(site: Site, value: Typed, old: Typed, new: Typed = _EMPTY) -> Typed:
    operands = map(site.string, (value, old, new))
    return site.call("replace", VARCHAR, *operands, can_fail=new.text != "")


@function("reverse")
def _reverse(site: Site, value: Typed) -> Typed:
    if value.family == "array":
        return site.call("list_reverse", value.type, readable_array(site, value)[0])
    return site.call("reverse", VARCHAR, site.string(value))


@function("strpos", "instr")
def _strpos(site: Site, value: Typed, part: Typed) -> Typed:
    return site.call("strpos", BIGINT, site.string(value), site.string(part))


@function("position", "locate", "charindex")
def _position(site: Site, part: Typed, value: Typed, start: Typed | None = None) -> Typed:
    starts = [site.integer(start)] if start else []
    return site.call("strpos", BIGINT, site.string(value), site.string(part), *starts)


@function("starts_with", "startswith", "ends_with", "endswith")
def _affix(site: Site, value: Typed, part: Typed) -> Typed:
    name = "starts_with" if site.name.startswith("STARTS") else "ends_with"
    return site.test(name, _bytes_or_text(site, value), _bytes_or_text(site, part))


@function("contains")
def _contains(site: Site, value: Typed, part: Typed) -> Typed:
    if value.family == "array":
        return contains_item(site, value, part)
    if part.type == types.IPADDRESS:
        return is_in_networks(site, part, value)
    return site.test("contains", _bytes_or_text(site, value), _bytes_or_text(site, part))


@function("split")
def _split(site: Site, value: Typed, delimiter: Typed) -> Typed:
    operands = (site.string(value), site.string(delimiter))
    return site.call("split", types.array(VARCHAR), *operands, can_fail=not delimiter.text)


@function("split_part")
def _split_part(site: Site, value: Typed, delimiter: Typed, index: Typed) -> Typed:
    parts = _split(site, value, delimiter)
    return site.call("element_at", VARCHAR, parts, site.integer(index), can_fail=not index.integer)


@function("chr")
def _chr(site: Site, code: Typed) -> Typed:
    return site.call("chr", VARCHAR, site.integer(code), can_fail=True)


@function("codepoint", "ascii", "unicode")
def _codepoint(site: Site, value: Typed) -> Typed:
    return site.call("codepoint", types.INTEGER, site.string(value))


@function("to_utf8")
def _to_utf8(site: Site, value: Typed) -> Typed:
    return retyped(site.string(value), VARBINARY)


@function("from_utf8")
def _from_utf8(site: Site, value: Typed) -> Typed:
    return as_text(site, site.expect(value, "binary"))


@function("to_char", "to_varchar")
def _to_char(site: Site, value: Typed, format: Typed | None = None) -> Typed:
    return format_moment(site, value, format) if format else as_text(site, value, scientific=False)


@function("<like>", "<ilike>")
def _like(site: Site, value: Typed, pattern: Typed, escape: Typed = _EMPTY) -> Typed:
    value, pattern, escape = map(site.string, (value, pattern, escape))
    if site.name == "ILIKE":
        value, pattern, escape = (_in_case(site, v, "lower") for v in (value, pattern, escape))
    text = pattern.text if escape.text == "" else None
    if text is not None and "_" not in text and "%" not in (core := text.strip("%")):
        forms = {core: "eq", f"{core}%": "starts_with", f"%{core}": "ends_with"}
        return site.test(forms.get(text, "contains"), value, core)
    return site.call("like", BOOLEAN, value, pattern, escape, can_fail=escape.text != "")
