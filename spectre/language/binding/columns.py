"""Resolves names to columns and struct fields."""

from __future__ import annotations

import re
from collections.abc import Sequence
from copy import copy
from functools import partial

import pyarrow as pa

from spectre.language import types
from spectre.language.diagnostics import Mistake, listed, suggestion
from spectre.language.expressions import Call, ColumnValue, Constant, Input, Kind, Place, RowNumber
from spectre.language.inputs import Inputs, decoded_column
from spectre.language.lowering.categories import is_ordered, rank_at
from spectre.language.packing import packed_column
from spectre.language.syntax import Name
from spectre.language.types import Type, Typed

_MILLISECONDS_A_DAY = 86_400_000
_RESERVED = ("NOT", "NULL", "TRUE", "FALSE")


class Names:
    """The exact spelling wins; otherwise letter case does not matter."""

    def __init__(self, names: Sequence[str], noun: str) -> None:
        self.names = list(names)
        self._noun = noun
        self._folded: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            self._folded.setdefault(name.casefold(), []).append(index)

    def __contains__(self, name: Name) -> bool:
        return name.text.casefold() in self._folded

    def index(self, name: Name) -> int:
        alike = self._folded.get(name.text.casefold(), [])
        found = [index for index in alike if self.names[index] == name.text] or alike
        if len(found) == 1:
            return found[0]
        if found:
            spellings = listed([repr(self.names[index]) for index in found])
            message = f"{name.text!r} could be any of the {self._noun}s {spellings}"
            raise Mistake(f"{message}; spell it exactly, or rename one", name.start)
        known = f"the {self._noun}s are {listed(self.names)}" if self.names else "there are none"
        hint = self.hint(name)
        if name.quoted and not hint:
            hint = ". A string is written in single quotes"
        raise Mistake(f"there is no {self._noun} {name.text!r}; {known}{hint}", name.start)

    def hint(self, *path: Name) -> str:
        """The nearest name, as a query must spell it."""
        texts = (_joined(path).text, path[0].text)
        hints = (suggestion(text, self.names, as_written) for text in texts)
        return next(filter(None, hints), "")


def as_written(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.upper() not in _RESERVED
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def advice_on_field(type: Type, name: Name) -> str:
    forms = {
        "array": f"TRANSFORM(items, x -> x.{name.text}) or items[1].{name.text}",
        "map": f"m['{name.text}']",
        "string": f"JSON_EXTRACT_SCALAR(text, '$.{name.text}') if it holds JSON",
    }
    return f"; write {forms[type.family]}" if type.family in forms else ""


def _joined(path: Sequence[Name]) -> Name:
    return Name(".".join(name.text for name in path), path[0].start)


class Columns:
    """Those that an expression can name."""

    def __init__(self, schema: pa.Schema, inputs: Inputs) -> None:
        self.schema, self.inputs = schema, inputs
        self.every = [inputs.column(field) for field in schema]
        self.names = Names(schema.names, "column")
        self.tables: set[str] = set()
        """The keys of the names that may stand before a column's."""

    def showing(self, columns: Sequence[Input], tables: Sequence[Name | None]) -> Columns:
        shown = copy(self)
        if columns is not self.every and (own := list(columns)) != self.every:
            shown.every, shown.names = own, Names([each.name for each in own], "column")
        shown.tables = {table.key for table in tables if table}
        return shown

    def named(self, name: Name) -> Input:
        return self.every[self.names.index(name)]

    def dotted(self, path: Sequence[Name]) -> Input | None:
        """The column whose own name has these dots in it, as flattened JSON's do."""
        name = _joined(path)
        return self.named(name) if name in self.names else None

    def field(self, owner: Input, name: Name) -> Input:
        struct = types.decoded(owner.type)
        if not pa.types.is_struct(struct):
            message = f"{owner.name} is {types.type_of(struct)}, not a struct"
            raise Mistake(
                f"{message}, so it has no field {name.text!r}"
                f"{advice_on_field(types.type_of(struct), name)}",
                name.start,
            )
        index = Names([field.name for field in struct], "field").index(name)
        field = struct.field(index)
        return self.inputs.derived(
            f"{owner.name}.{field.name}",
            field.type,
            ("field", index),
            [owner],
            # Unlike field(), flatten() is NULL where the struct is.
            lambda column: decoded_column(column).flatten()[index],
        )

    def readable(self, source: Input) -> Input:
        """UUID and JSON columns are read as the bytes and the text that they store."""
        if getattr(source.type, "extension_name", None) not in ("arrow.uuid", "arrow.json"):
            return source
        storage = source.type.storage_type
        return self.inputs.derived(
            source.name,
            storage,
            "storage",
            [source],
            lambda column: pa.chunked_array([chunk.storage for chunk in column.chunks], storage),
        )

    def value(self, source: Input, at: Place) -> Typed:
        readable = self.readable(source)
        type, rows = types.type_of(readable.type), RowNumber(at)
        if type.family == "opaque":
            return Typed(rows, type, source, rows)
        if type.is_nested:
            pack = partial(packed_column, type)
            packed = self.inputs.derived(source.name, pa.large_binary(), "packed", [source], pack)
            unpacked = Call("unpack", Kind.LIST, (ColumnValue(Kind.TEXT, packed, at),))
            return Typed(unpacked, type, source, rows)
        if type.family == "null":
            return Typed(Constant(type.kind, None), type, source, rows)
        stored = ColumnValue(type.kind, readable, at)
        if pa.types.is_date64(types.decoded(source.type)):
            days = Call("floor_div", Kind.INT, (stored, Constant(Kind.INT, _MILLISECONDS_A_DAY)))
            return Typed(days, type, source, rows)
        is_ranked = is_ordered(source.type) and type.family == "string"
        return Typed(
            stored, type, source, rows, rank_at(self.inputs, source, at) if is_ranked else None
        )
