"""Turns the pieces that the core hands over into tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

import spectre._core as _core
from spectre.engine.execution import Engine
from spectre.engine.results import built_array, schema_of
from spectre.errors import DataError
from spectre.language.expressions import Kind
from spectre.language.plan import Output, Plan
from spectre.stream.arrow_columns import ArrowColumns
from spectre.stream.storage import Storage, empty_table, export_width

if TYPE_CHECKING:
    from spectre._core import BuiltColumn, Piece

# See native/stream/result_columns.hpp.
_NONE, _ARRIVAL = -1, -2
ARRIVAL = Output("arrival", pa.int64(), None)
"""The number under which the output's own row arrived."""

_Convert = Callable[["BuiltColumn"], pa.ChunkedArray]


class ResultColumns:
    """The core writes the usual types itself, so that a small result costs a few microseconds."""

    def __init__(
        self,
        outputs: Sequence[Output],
        storage: Storage,
        kept: ArrowColumns,
        result: Plan | None = None,
    ) -> None:
        self._own, self._result = schema_of(outputs), Engine(result) if result else None
        self.schema = schema_of(result.outputs) if result else self._own
        self.empty = empty_table(self.schema)
        self._converters: list[_Convert | None] = []
        routes, measures = [], 0
        for output in outputs:
            column, width, convert = _route(output, storage, kept)
            measure = _NONE if output.value is None else measures
            measures += output.value is not None
            routes.append((measure, column, width, pa.types.is_dictionary(output.type)))
            self._converters.append(None if width else convert)
        exported = [
            f for f, convert in zip(self._own, self._converters, strict=True) if not convert
        ]
        self.native = _core.ResultColumns(routes, pa.schema(exported))
        self.is_direct = len(exported) == len(outputs) and not result

    def table(self, pieces: Sequence[Piece]) -> pa.Table:
        if not pieces:
            return self.empty
        if self.is_direct:
            return pa.Table.from_batches([piece[0] for piece in pieces])
        tables = [self._assemble(piece) for piece in pieces]
        matches = tables[0] if len(tables) == 1 else pa.concat_tables(tables)
        return self._result.run_on_matches(matches) if self._result else matches

    def _assemble(self, piece: Piece) -> pa.Table:
        exported, built = iter(piece[0].columns), iter(piece[1])
        columns = [each(next(built)) if each else next(exported) for each in self._converters]
        return pa.Table.from_arrays(columns, schema=self._own)


def _route(
    output: Output, storage: Storage, kept: ArrowColumns
) -> tuple[int, int, _Convert | None]:
    if output is ARRIVAL:
        return _ARRIVAL, 8, None
    width = export_width(output.type)
    if output.source is None:
        assert output.value is not None
        needs_no_check = output.value.kind in (Kind.INT, Kind.FLOAT) and width == 8
        is_direct = needs_no_check or output.type == pa.bool_()
        return _NONE, width if is_direct else 0, partial(_computed, output)
    column, item = storage.stored_at(output.source), output.source.type
    if column is None:
        place = storage.arrow_at(output.source)
        assert place is not None
        column, width = _ARRIVAL, 0
        convert: _Convert = partial(_from_arrow, kept, place, item)
    else:
        convert = partial(_from_core, item)
    if output.value is not None and output.value.kind is Kind.LIST:
        return column, 0, partial(_listed, output.type, convert)
    return column, width, convert


def _computed(output: Output, built: BuiltColumn) -> pa.ChunkedArray:
    try:
        return pa.chunked_array([built_array(built, output.type)])
    except pa.ArrowInvalid as error:
        raise DataError(f"the measure {output.name} does not fit its type: {error}") from None


def _from_arrow(
    kept: ArrowColumns, place: int, arrow: pa.DataType, built: BuiltColumn
) -> pa.ChunkedArray:
    if built[0] == built[1]:
        return pa.chunked_array([pa.nulls(built[0], arrow)])
    return kept.fetch(place, built_array(built, pa.int64()))


def _from_core(arrow: pa.DataType, built: BuiltColumn) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(arrow):
        return pa.chunked_array([built_array(built, arrow)])
    texts = built_array(built, pa.large_binary())
    # Each batch had its own dictionary, and together they may outnumber the indices.
    most = 2 ** (arrow.index_type.bit_width - 1) - 1
    parts = [texts.dictionary_encode()]
    if len(parts[0].dictionary) > most:
        parts = [texts[at : at + most].dictionary_encode() for at in range(0, len(texts), most)]
    chunks = [
        pa.DictionaryArray.from_arrays(
            part.indices.cast(arrow.index_type), part.dictionary.cast(arrow.value_type)
        )
        for part in parts
    ]
    return pa.chunked_array(chunks, arrow)


def _listed(arrow: pa.DataType, convert: _Convert, built: BuiltColumn) -> pa.ChunkedArray:
    length, nulls, validity, _, offsets, (items,) = built
    buffers = [pa.py_buffer(validity) if nulls else None, pa.py_buffer(offsets)]
    values = convert(items).combine_chunks()
    lists = pa.Array.from_buffers(
        pa.large_list(values.type), length, buffers, nulls, children=[values]
    )
    narrow = lists.offsets.cast(pa.int32())
    return pa.chunked_array([pa.ListArray.from_arrays(narrow, values, arrow, mask=lists.is_null())])
