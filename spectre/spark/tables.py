"""Tables between tasks. They have Arrow's plain layouts, so a slice is no larger than its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import take, to_ipc
from spectre.language.types import decoded
from spectre.older import unviewed

Rows = npt.NDArray[np.int64]


def mapped(arrow: pa.DataType, leaf: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Without encodings, and with `leaf` applied to the types inside lists, maps and structs."""
    arrow = decoded(arrow)
    fields = [arrow.field(i) for i in range(arrow.num_fields)]
    fields = [field.with_type(mapped(field.type, leaf)) for field in fields]
    if pa.types.is_struct(arrow):
        return pa.struct(fields)
    if pa.types.is_map(arrow):
        return pa.map_(*fields[0].type)
    if pa.types.is_list(arrow):
        return pa.list_(fields[0])
    return leaf(arrow)


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema((field.name, mapped(field.type, unviewed)) for field in schema)


def pack(table: pa.Table) -> bytes:
    return to_ipc(table, "lz4")


def pack_by_target(table: pa.Table, targets: Rows) -> Iterator[tuple[int, bytes]]:
    """The rows of each target that has any, in their order."""
    counts = np.bincount(targets)
    if counts.max() < len(table):
        # The narrower the type, the faster NumPy's stable sort.
        narrow = targets.astype(np.min_scalar_type(len(counts)))
        table = take(table, np.argsort(narrow, kind="stable"))
    ends = np.cumsum(counts)
    for target in np.flatnonzero(counts).tolist():
        yield target, pack(table[ends[target] - counts[target] : ends[target]])
