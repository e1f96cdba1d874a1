"""Where a stream keeps each column of its events.

The core copies flat columns into its own rows. Columns of any other type stay in Arrow, and are
found there by the number under which an event arrived.
"""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from spectre.engine.arrow import cast_table, readable
from spectre.language import types
from spectre.language.expressions import Input, Kind
from spectre.older import unviewed


def export_width(arrow: pa.DataType) -> int:
    """The bytes of a value or an offset, if the core can write this type itself. Otherwise 0."""
    if pa.types.is_dictionary(arrow):
        is_usual = arrow.index_type == pa.int32() and _is_text_dictionary(arrow)
        return export_width(arrow.value_type) if is_usual else 0
    if arrow in (pa.string(), pa.binary()):
        return 4
    if arrow in (pa.large_string(), pa.large_binary()):
        return 8
    is_temporal = pa.types.is_temporal(arrow) and not pa.types.is_interval(arrow)
    is_number = pa.types.is_integer(arrow) or pa.types.is_decimal128(arrow)
    if is_temporal or is_number or arrow in (pa.bool_(), pa.float32(), pa.float64()):
        return max(1, int(arrow.bit_width) // 8)
    return 0


def is_flat(arrow: pa.DataType) -> bool:
    """Whether the core's copy of a value is enough to give it back."""
    if pa.types.is_dictionary(arrow):
        return _is_text_dictionary(arrow)
    is_text = unviewed(arrow) != arrow or pa.types.is_fixed_size_binary(arrow)
    return bool(is_text or export_width(arrow) or pa.types.is_null(arrow))


def _is_text_dictionary(arrow: pa.DictionaryType) -> bool:
    values = arrow.value_type
    is_text = is_flat(values) and types.type_of(values).kind is Kind.TEXT
    return is_text and not arrow.ordered and not pa.types.is_dictionary(values)


class Storage:
    def __init__(self, schema: pa.Schema, inputs: Iterable[Input], kept: Iterable[Input]) -> None:
        """`inputs` are those of the core's plan. It must be possible to fetch the `kept` ones."""
        self.stored = list({each.identity: each for each in inputs}.values())
        self.in_arrow: list[Input] = []
        for source in kept:
            place = self.stored if is_flat(source.type) else self.in_arrow
            if _position(source, place) is None:
                place.append(source)
        self._is_direct = all(not each.is_derived and is_flat(each.type) for each in self.stored)
        fields = [
            schema.get_field_index(each.name) if self._is_direct else number
            for number, each in enumerate(self.stored)
        ]
        fed = self.feed(empty_table(schema)).schema
        self.fields = [(field, *_kind_of(fed.field(field).type)) for field in fields]

    def feed(self, events: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
        """What the core is handed."""
        if self._is_direct:
            return events
        table = as_own_table(events)
        return table_of([readable(each.read(table)) for each in self.stored])

    def has(self, inputs: Iterable[Input], kept: Iterable[Input]) -> bool:
        """Whether it would store nothing more for these."""
        return all(self.column_of(each) is not None for each in inputs) and all(
            self.stored_at(each) is not None or self.arrow_at(each) is not None for each in kept
        )

    def column_of(self, source: Input) -> int | None:
        """Where the core reads it."""
        return _position(source, self.stored)

    def stored_at(self, source: Input) -> int | None:
        return _position(source, self.stored) if is_flat(source.type) else None

    def arrow_at(self, source: Input) -> int | None:
        return _position(source, self.in_arrow)


def column_input(field: pa.Field) -> Input:
    name = field.name
    return Input(name, field.type, frozenset({name}), lambda table: table.column(name))


def as_own_table(events: pa.Table | pa.RecordBatch) -> pa.Table:
    return events if isinstance(events, pa.Table) else pa.Table.from_batches([events])


def table_of(columns: list[pa.ChunkedArray]) -> pa.Table:
    return pa.Table.from_arrays(columns, names=[str(number) for number in range(len(columns))])


def empty_table(schema: pa.Schema) -> pa.Table:
    """Unlike `Schema.empty_table`, for every type."""
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def with_schema(events: pa.Table, schema: pa.Schema) -> pa.Table:
    """The columns of `schema`, in its types. One that the events lack is NULL."""
    known = events.schema.names
    columns = [events[x.name] if x.name in known else pa.nulls(len(events), x.type) for x in schema]
    return cast_table(pa.Table.from_arrays(columns, names=schema.names), schema, safe=False)


def _position(source: Input, among: list[Input]) -> int | None:
    return next((at for at, other in enumerate(among) if other.identity == source.identity), None)


def _kind_of(arrow: pa.DataType) -> tuple[int, bool]:
    kind = Kind.BOOL if pa.types.is_null(arrow) else types.type_of(arrow).kind
    return kind.value, pa.types.is_dictionary(arrow)
