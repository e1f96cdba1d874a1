"""The columns that a plan reads. Asking twice for the same one gives the same `Input`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from spectre.language.expressions import Input

_Shared = TypeVar("_Shared")


class Inputs:
    def __init__(self) -> None:
        self._known: dict[Hashable, Input] = {}
        self._shared: dict[Hashable, Any] = {}

    def column(self, field: pa.Field) -> Input:
        name = field.name
        made = Input(name, field.type, frozenset({name}), lambda table: table.column(name))
        return self._known.setdefault(name, made)

    def derived(
        self,
        name: str,
        type: pa.DataType,
        operation: Hashable,
        sources: Sequence[Input],
        compute: Callable[..., pa.ChunkedArray],
    ) -> Input:
        """`compute` takes the sources' columns; `operation` tells it from any other on them."""
        columns = frozenset().union(*(source.columns for source in sources))

        def read(table: pa.Table) -> pa.ChunkedArray:
            return compute(*(source.read(table) for source in sources))

        derivation = (operation, *(source.identity for source in sources))
        made = Input(name, type, columns, read, True, derivation)
        return self._known.setdefault((operation, *sources), made)

    def shared(self, key: Hashable, make: Callable[[], _Shared]) -> _Shared:
        """One object for each key, so that equal computations can be told to be equal."""
        if key not in self._shared:
            self._shared[key] = make()
        made: _Shared = self._shared[key]
        return made


def decoded_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without dictionary or run-end encoding."""
    import pyarrow.compute as pc

    while True:
        if pa.types.is_run_end_encoded(column.type):
            column = pc.run_end_decode(column)
        elif pa.types.is_dictionary(column.type):
            chunks = [chunk.dictionary_decode() for chunk in column.chunks]
            column = pa.chunked_array(chunks, column.type.value_type)
        else:
            return column
