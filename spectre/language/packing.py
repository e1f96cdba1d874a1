"""Nested columns, JSON and long lists as bytes. native/columns/packed.hpp reads them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa

import spectre._core as _core
from spectre.language.inputs import WORKERS, decoded_column
from spectre.language.types import Type

_ROWS_AT_ONCE = 1 << 16


def packed_column(type: Type, column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(_in_parts(partial(_packed, type), column), pa.large_binary())


def parsed_column(texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The tapes of JSON texts, unless one is past a limit."""
    parts = _in_parts(_parsed, decoded_column(texts))
    is_whole = all(part is not None for part in parts)
    return pa.chunked_array(parts, pa.large_binary()) if is_whole else None


def _in_parts(pack: Callable[[pa.Array], pa.Array], column: pa.ChunkedArray) -> list[pa.Array]:
    parts = [
        chunk.slice(start, _ROWS_AT_ONCE)
        for chunk in column.chunks
        for start in range(0, len(chunk), _ROWS_AT_ONCE)
    ]
    if WORKERS.get() == 1 or len(column) <= _ROWS_AT_ONCE:
        return list(map(pack, parts))
    with ThreadPoolExecutor(WORKERS.get()) as threads:
        return list(threads.map(pack, parts))


def _parsed(texts: pa.Array) -> pa.Array | None:
    import pyarrow.compute as pc

    if (tapes := _core.pack_json(pa.chunked_array([texts]))) is None:
        return None
    # `is_valid` could share the texts' bitmap, and with it their offset.
    present = pc.invert(texts.is_null()).buffers()[1] if texts.null_count else None
    buffers = [present, *map(pa.py_buffer, tapes)]
    return pa.Array.from_buffers(pa.large_binary(), len(texts), buffers)


def packed_set(members: pa.Array) -> bytes:
    return _core.pack_set(pa.chunked_array([members]))


def _packed(type: Type, values: pa.Array) -> pa.Array:
    columns = [pa.chunked_array([each]) for each in _nodes(type, values)]
    buffers = map(pa.py_buffer, _core.pack_nested(type.shape, columns))
    return pa.Array.from_buffers(pa.large_binary(), len(values), [None, *buffers])


def _nodes(type: Type, values: pa.Array) -> Iterator[pa.Array]:
    import pyarrow.compute as pc

    (values,) = decoded_column(pa.chunked_array([values])).chunks
    if type.family == "row":
        is_present = values.is_valid()
        yield pc.if_else(is_present, True, None) if values.null_count else is_present
        for (_, field), own in zip(type.fields, values.flatten(), strict=True):
            own = _plain(field, own)
            yield from _nodes(field, own.filter(is_present) if values.null_count else own)
    elif type.element:
        if type.family == "map":  # Few of Arrow's functions take a map.
            values = values.view(pa.list_(values.type.field(0)))
        yield pc.list_value_length(values)
        yield from _nodes(type.element, values.flatten())
    else:
        yield _plain(type, values)


def _plain(type: Type, values: pa.Array) -> pa.Array:
    if type.is_nested or values.type == type.arrow:
        return values
    (values,) = decoded_column(pa.chunked_array([values])).chunks
    return values.cast(type.roomy, safe=False)
