"""Resolves names to columns and struct fields."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from spectre.language import types
from spectre.language.diagnostics import Mistake, listed, suggestion
from spectre.language.expressions import Call, ColumnValue, Constant, Input, Kind, Place, RowNumber
from spectre.language.inputs import Inputs, decoded_column
from spectre.language.syntax import Name
from spectre.language.types import Typed

_MILLISECONDS_A_DAY = 86_400_000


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
        hint = suggestion(name.text, self.names)
        if name.quoted and not hint:
            hint = ". A string is written in single quotes"
        raise Mistake(f"there is no {self._noun} {name.text!r}; {known}{hint}", name.start)


class Columns:
    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.names = Names(schema.names, "column")
        self.inputs = Inputs()

    def named(self, name: Name) -> Input:
        return self.inputs.column(self.schema.field(self.names.index(name)))

    def field(self, owner: Input, name: Name) -> Input:
        struct = types.decoded(owner.type)
        if not pa.types.is_struct(struct):
            message = f"{owner.name} is {types.type_of(struct)}, not a struct"
            raise Mistake(f"{message}, so it has no field {name.text!r}", name.start)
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
        if type.family == "null":
            return Typed(Constant(type.kind, None), type, source, rows)
        stored = ColumnValue(type.kind, readable, at)
        if pa.types.is_date64(types.decoded(source.type)):
            days = Call("floor_div", Kind.INT, (stored, Constant(Kind.INT, _MILLISECONDS_A_DAY)))
            return Typed(days, type, source, rows)
        return Typed(stored, type, source, rows)
