"""The Python around Spark's aggregation, for the parts that are algebras."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import BinaryType, DataType, StructField, StructType

from spectre.flow.aggregate.layout import ROWS, Layout
from spectre.flow.aggregate.monoids import Algebra
from spectre.flow.aggregate.plain import decode, encode
from spectre.flow.runtime.events import rank
from spectre.flow.runtime.values import as_array, as_values
from spectre.spark.cluster.workers import map_in_arrow
from spectre.spark.versions import nullable

_Algebras = Mapping[str, tuple[Algebra, DataType]]


def folded(rows: DataFrame, layout: Layout, group: Sequence[str]) -> DataFrame:
    """In each batch, a group's first row gets the partial of them all, and the others NULL."""
    if not (algebras := layout.algebras):
        return rows
    schema = _retyped(rows.schema, dict.fromkeys(algebras, BinaryType()))
    return map_in_arrow(rows, partial(_fold, algebras, group), schema, rows.columns)


def merged(groups: DataFrame, layout: Layout, *, finish: bool = False) -> DataFrame:
    """Each list of partials becomes one, or the result."""
    if not (algebras := layout.algebras):
        return groups
    types = {name: result if finish else BinaryType() for name, (_, result) in algebras.items()}
    serve = partial(_merge, algebras, finish)
    return map_in_arrow(groups, serve, _retyped(groups.schema, types), groups.columns)


def _retyped(schema: StructType, types: Mapping[str, DataType]) -> StructType:
    fields = [StructField(each.name, types.get(each.name, each.dataType)) for each in schema]
    return nullable(StructType(fields))


def _fold(
    algebras: _Algebras, group: Sequence[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
        signs = arrays[ROWS].to_pylist() if ROWS in arrays else [1] * batch.num_rows
        members = defaultdict(list)
        for row, key in enumerate(zip(*(_codes(arrays[name]) for name in group), strict=True)):
            members[key].append(row)
        for name, (algebra, _) in algebras.items():
            values = as_values(arrays[name])
            partials: list[bytes | None] = [None] * batch.num_rows
            for rows in members.values():
                partial = algebra.fold([values[row] for row in rows], [signs[row] for row in rows])
                partials[rows[0]] = encode(partial)
            arrays[name] = pa.array(partials, pa.binary())
        yield pa.RecordBatch.from_pydict(arrays)


def _codes(array: pa.Array) -> list[object]:
    """Equal only where the values are."""
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        return list(map(rank, array.to_pylist()))
    return list(array.dictionary_encode().indices.to_pylist())


def _merge(
    algebras: _Algebras, finish: bool, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
        for name, (algebra, result) in algebras.items():
            # Sorted, so that floats round alike whichever task came first.
            gathered = map(sorted, arrays[name].to_pylist())
            wholes = [algebra.merge(list(map(decode, each))) for each in gathered]
            if finish:
                arrays[name] = as_array(list(map(algebra.finish, wholes)), result, "an aggregate")
            else:
                arrays[name] = pa.array(map(encode, wholes), pa.binary())
        yield pa.RecordBatch.from_pydict(arrays)
