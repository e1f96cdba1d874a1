"""The net effect of a repair: rows that come out again as they were are no change."""

from __future__ import annotations

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.errors import QueryError
from spectre.language.inputs import decoded_column

CHANGE = pa.field("change", pa.int8())


def with_change(schema: pa.Schema) -> pa.Schema:
    if CHANGE.name in map(str.casefold, schema.names):
        raise QueryError('late="repair" adds a column named change; rename the result\'s own')
    return schema.append(CHANGE)


def net_changes(retracted: pa.Table, inserted: pa.Table) -> pa.Table:
    """Retractions come first. Each takes back a row that an earlier push gave."""
    gone = retracted.num_rows
    rows = pa.concat_tables([retracted, inserted]) if gone else inserted
    changes = np.ones(rows.num_rows, np.int8)
    changes[:gone] = -1
    if gone and inserted.num_rows:
        kinds = _number_rows(rows)
        # The n-th retraction of a row cancels its n-th insertion.
        old, new = kinds[:gone], kinds[gone:]
        stays = [
            _occurrence(a) >= np.bincount(b, minlength=len(kinds))[a]
            for a, b in [(old, new), (new, old)]
        ]
        kept = np.flatnonzero(np.concatenate(stays))
        changes, rows = changes[kept], take(rows, kept)
    return rows.append_column(CHANGE, pa.array(changes))


def _occurrence(kinds: npt.NDArray[np.int64]) -> npt.NDArray[np.int64]:
    """For each item, how many like it come before."""
    order = np.argsort(kinds, kind="stable")
    counts = np.empty_like(kinds)
    counts[order] = np.arange(len(kinds)) - np.searchsorted(kinds[order], kinds[order])
    return counts


def _number_rows(table: pa.Table) -> npt.NDArray[np.int64]:
    """Equal rows get equal numbers, all less than the number of rows."""
    numbers = np.zeros(table.num_rows, np.int64)
    for column in table.columns:
        numbers = np.unique(numbers * len(numbers) + _number_values(column), return_inverse=True)[1]
    return numbers


def _number_values(column: pa.ChunkedArray) -> npt.NDArray[np.int64]:
    values = decoded_column(column).combine_chunks()
    if pa.types.is_null(values.type):
        return np.zeros(len(values), np.int64)
    try:
        encoded = values.dictionary_encode(null_encoding="encode")
    except pa.ArrowNotImplementedError:  # Arrow does not hash nested values.
        encoded = pa.array(map(repr, values.to_pylist()), pa.large_string()).dictionary_encode()
    numbers: npt.NDArray[np.int64] = encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()
    return numbers
