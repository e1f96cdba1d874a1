"""One call of a vectorized function in a query, made for a block of rows or for a whole table."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from spectre.language.inputs import decoded_column
from spectre.language.lowering.kernels import to_stored
from spectre.language.types import Type
from spectre.language.user.blocks import RowCalls
from spectre.language.user.conversion import MISFITS, as_column, to_arrow
from spectre.language.user.declaration import Function
from spectre.older import true_count

_ROWS_PER_CALL = 1 << 16


class ColumnCalls(RowCalls):
    """The function gets the `constants`, by their positions, as plain values."""

    def __init__(
        self,
        name: str,
        function: Function,
        taken: Sequence[Type],
        result: Type,
        constants: Mapping[int, Any],
    ) -> None:
        super().__init__(name, function, taken, result)
        self._constants = constants

    def __call__(self, *columns: list[Any]) -> list[object]:
        """If the block fails, its rows go one by one, to find the culprits."""
        rows = len(columns[0])
        failure: Exception
        try:
            result = self._compute(list(map(to_arrow, columns, self._taken)))
        except Exception:
            failure = self._tickets.issue([column[0] for column in columns])
        else:
            try:
                return to_stored(as_column(result, self._result, rows), self._result)
            except MISFITS as error:
                failure = self._misfit(f"{reprlib.repr(result)} for one row: {error}")
        if rows == 1:
            return [failure]
        return [self(*([column[row]] for column in columns))[0] for row in range(rows)]

    def on_table(self, *columns: pa.ChunkedArray) -> pa.ChunkedArray:
        """NULL throughout a batch that fails: the core then asks again, in blocks."""
        table = pa.table(list(map(decoded_column, columns)), names=[self.name] * len(columns))
        results = []
        for start in range(0, len(table), _ROWS_PER_CALL):
            batch = table.slice(start, _ROWS_PER_CALL)
            try:
                results.append(self._on_batch([each.combine_chunks() for each in batch.columns]))
            except Exception:
                results.append(pa.nulls(len(batch), self._result.arrow))
        return pa.chunked_array(results, self._result.arrow)

    def _on_batch(self, arrays: list[pa.Array]) -> pa.Array:
        import pyarrow.compute as pc

        arrays = [array.cast(type.arrow) for array, type in zip(arrays, self._taken, strict=True)]
        if not any(array.null_count for array in arrays):
            return as_column(self._compute(arrays), self._result, len(arrays[0]))
        complete = arrays[0].is_valid()
        for array in arrays[1:]:
            complete = pc.and_(complete, array.is_valid())
        result = pa.nulls(len(complete), self._result.arrow)
        if not true_count(complete):
            return result
        computed = self._on_batch([array.filter(complete) for array in arrays])
        return pc.replace_with_mask(result, complete, computed)

    def _compute(self, arrays: list[pa.Array]) -> Any:
        arguments = list(arrays)
        if self._function._vectorized == "numpy":
            arguments = [array.to_numpy(zero_copy_only=False) for array in arrays]
        elif self._function._vectorized == "pandas":
            arguments = [array.to_pandas() for array in arrays]
        for position, value in self._constants.items():
            arguments.insert(position, value)
        return self._function._call(*arguments)

    def _apply(self, stored: Sequence[Any]) -> Any:
        return self._compute([to_arrow([v], t) for v, t in zip(stored, self._taken, strict=True)])
