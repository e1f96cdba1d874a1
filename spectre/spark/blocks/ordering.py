"""Groups and orders rows with the core, so that Spark's own idea of order never matters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import cast_column, cast_table, readable
from spectre.engine.execution import Engine, Prepared
from spectre.engine.narrowing.row_tests import column_input
from spectre.language.inputs import decoded_column
from spectre.language.plan import Plan, SortKey
from spectre.older import unviewed
from spectre.spark.blocks.hashing import Hashes, lasting_hashes, quick_hashes
from spectre.spark.tables import Rows, plain_schema

POSITION = "position"
_INTEGERS = (pa.int8(), pa.int16(), pa.int32(), pa.int64())


class Ordering:
    """Works on tables of keys: PARTITION BY, ORDER BY, and last the position, which breaks ties."""

    def __init__(self, plan: Plan) -> None:
        self._partitions = len(plan.partition_by)
        self._descends = any(key.descending for key in plan.order_by[:1])
        self._sources = [*plan.partition_by, *(key.input for key in plan.order_by)]
        inputs = [column_input(str(i), source.type) for i, source in enumerate(self._sources)]
        pairs = zip(plan.order_by, inputs[self._partitions :], strict=True)
        order_by = [replace(key, input=source) for key, source in pairs]
        order_by.append(SortKey(column_input(POSITION, pa.int64())))
        keyed = replace(plan, partition_by=(*inputs[: self._partitions],), order_by=(*order_by,))
        self._engine = Engine(keyed.only_ordering())

    def keys(self, events: pa.Table, positions: Rows | pa.ChunkedArray) -> pa.Table:
        columns = {
            str(i): readable(decoded_column(source.read(events)))
            for i, source in enumerate(self._sources)
        }
        keys = pa.table({**columns, POSITION: positions})
        return cast_table(keys, plain_schema(keys.schema))

    def is_ordered(self, keys: pa.Table) -> bool:
        return not Prepared(self._engine, keys, workers=1).native.is_reordered()

    def arrange(self, keys: pa.Table, workers: int = 1) -> tuple[Rows, Rows]:
        """The rows, partition by partition and in order; where each begins, and the last ends."""
        native = Prepared(self._engine, keys, workers=workers).native
        order, bounds = (np.frombuffer(memoryview(each), np.int64) for each in native.arrangement())
        return order if len(order) else np.arange(keys.num_rows), bounds

    def leading(self, keys: pa.Table) -> Rows | None:
        """For one partition: integers that ascend with the first sort key, if that is cheap."""
        column = keys.column(self._partitions)
        if column.null_count or not (pa.types.is_temporal(column.type) or column.type in _INTEGERS):
            return None
        width = pa.type_for_alias(f"int{column.type.bit_width}")
        numbers: Rows = column.cast(width).to_numpy().astype(np.int64, copy=False)
        return ~numbers if self._descends else numbers

    def hashes(self, keys: pa.Table) -> Hashes:
        """Equal within a partition, in every process of one run."""
        return quick_hashes(keys.columns[: self._partitions], keys.num_rows)


def key_hashes(
    plan: Plan,
    events: pa.Table,
    hashes: Callable[[list[pa.ChunkedArray], int], Hashes] = lasting_hashes,
) -> Hashes:
    """Equal within a partition. Streaming checkpoints depend on the default ones."""
    keys = (readable(decoded_column(source.read(events))) for source in plan.partition_by)
    return hashes([cast_column(key, unviewed(key.type)) for key in keys], events.num_rows)


def buckets_of(hashes: Hashes, count: int) -> Rows:
    return (hashes % np.uint64(count)).astype(np.int64)
