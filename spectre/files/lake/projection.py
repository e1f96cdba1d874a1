"""From the columns that a file was written with to those that its table has now."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import cast_column

Rows = npt.NDArray[np.int64]
_PLAIN = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}


class Lookup(NamedTuple):
    """How to find a field in a file: by its id, if both have one, and else by any of its names."""

    id: int | None
    names: Sequence[str]
    default: Any = None
    """Its value in files that are older than it."""


@dataclass(frozen=True)
class TableField:
    """A column of a table, or a field at any depth of one."""

    name: str
    type: pa.DataType
    lookup: Lookup
    children: Sequence[TableField]
    """A struct's fields, a list's element, or a map's key and value."""

    @classmethod
    def of(cls, arrow: pa.Field, lookup: Callable[[pa.Field], Lookup]) -> TableField:
        type_ = getattr(arrow.type, "storage_type", arrow.type)
        children = [cls.of(child, lookup) for child in _children(type_)]
        if pa.types.is_struct(type_):
            type_ = pa.struct([(child.name, child.type) for child in children])
        elif pa.types.is_map(type_):
            type_ = pa.map_(children[0].type, children[1].type)
        elif children:
            type_ = pa.list_(children[0].type)
        return cls(arrow.name, _PLAIN.get(type_, type_), lookup(arrow), children)

    def find(self, stored: Sequence[pa.Field]) -> int | None:
        ids = list(map(id_of, stored))
        if self.lookup.id is not None and any(each is not None for each in ids):
            return ids.index(self.lookup.id) if self.lookup.id in ids else None
        # Spark takes names in any letter case.
        for fold in (str, str.casefold):
            wanted = set(map(fold, self.lookup.names))
            for at, each in enumerate(stored):
                if fold(each.name) in wanted:
                    return at
        return None

    def is_stored_as(self, stored: pa.Field) -> bool:
        """Whether it has the same name, and the same bits. Inner fields may have been renamed."""
        ours, theirs = self.type, _PLAIN.get(stored.type, stored.type)
        if pa.types.is_timestamp(ours) and pa.types.is_timestamp(theirs):
            ours, theirs = ours.unit, theirs.unit
        return bool(not self.children and (self.name, ours) == (stored.name, theirs))

    def repeat(self, value: Any, rows: int) -> pa.Array:
        if value is None:
            return pa.nulls(rows, self.type)
        return pa.repeat(pa.scalar(value, self.type), rows)

    def read(self, stored: pa.Array) -> pa.Array:
        if not self.children:
            # INT96 may have nanoseconds, which the table's type lacks.
            is_time = pa.types.is_timestamp(self.type)
            column = cast_column(pa.chunked_array([stored]), self.type, safe=not is_time)
            return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if pa.types.is_struct(self.type):
            fields = [child._read_from(stored) for child in self.children]
            nulls = stored.is_null() if stored.null_count else None
            return pa.StructArray.from_arrays(fields, fields=list(self.type), mask=nulls)
        if pa.types.is_map(self.type):
            pairs = [child.read(stored.values.field(at)) for at, child in enumerate(self.children)]
            values = pa.StructArray.from_arrays(pairs, fields=_children(self.type))
        else:
            stored = stored.cast(pa.list_(stored.type.value_field))
            values = self.children[0].read(stored.values)
        return pa.Array.from_buffers(
            self.type, len(stored), stored.buffers()[:2], offset=stored.offset, children=[values]
        )

    def _read_from(self, struct: pa.StructArray) -> pa.Array:
        at = self.find(list(struct.type))
        if at is None:
            return self.repeat(self.lookup.default, len(struct))
        return self.read(struct.field(at))


@dataclass(frozen=True, eq=False)
class Projection:
    """What a table makes of one of its files."""

    fields: Sequence[TableField]
    constants: Mapping[str, Any] = field(default_factory=dict)
    """The values of the partition columns."""
    deleted: Rows | None = None
    """Ascending, each once, and counted from 0."""
    has_file: bool = True
    """A table without rows still has columns."""


def id_of(arrow: pa.Field) -> int | None:
    stored = (arrow.metadata or {}).get(b"PARQUET:field_id")
    return None if stored is None else int(stored)


def _children(type_: pa.DataType) -> list[pa.Field]:
    type_ = type_.field(0).type if pa.types.is_map(type_) else type_
    return [type_.field(at) for at in range(type_.num_fields)]
