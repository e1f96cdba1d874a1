"""Functions that Python computes on Arrow arrays.

On the columns of one row, such a function becomes a derived column, which is computed once. On
anything else it becomes a `HostCall`, which the core makes for a block of rows at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa

from spectre.errors import DataError
from spectre.language import types
from spectre.language.expressions import ColumnValue, Constant, HostCall, Kind
from spectre.language.inputs import decoded_column
from spectre.language.lowering.site import Site
from spectre.language.types import Type, Typed, constant


@dataclass(frozen=True)
class Kernel:
    compute: Callable[..., pa.Array]
    """Takes an array for each operand, then a Python value for each option. NULL gives NULL."""
    result: Type
    can_fail: bool = False
    """Whether an operand's value can make it raise, which only a row that is reached may do."""


def apply_kernel(
    site: Site, kernel: Kernel, operands: Sequence[Typed], options: Sequence[Typed] = ()
) -> Typed:
    arguments = [*operands, *options]
    if any(argument.is_null for argument in arguments):
        return constant(None, kernel.result)
    signature = [argument.type for argument in arguments]
    block = partial(_run_block, kernel, signature, len(operands), site.source)
    known = [argument.expr.value for argument in arguments if isinstance(argument.expr, Constant)]
    if len(known) == len(arguments):
        (result,) = block(*([value] for value in known))
        if isinstance(result, DataError):
            raise site.error(result.message)
        if kernel.result.kind is not Kind.LIST:
            return constant(result, kernel.result)
    elif all(option.is_constant for option in options):
        settings = tuple(_python(_stored(option), option.type) for option in options)
        try:  # Wrong options are the query's fault, whatever the rows.
            kernel.compute(*(pa.nulls(1, operand.type.arrow) for operand in operands), *settings)
        except (ValueError, pa.ArrowException) as error:
            raise site.error(f"{site.name}: {error}") from None
        if derived := _derive(site, kernel, operands, settings):
            return derived
    args = tuple(argument.expr for argument in arguments)
    return Typed(HostCall(block, kernel.result.kind, args, site.source), kernel.result)


def _stored(value: Typed) -> Any:
    assert isinstance(value.expr, Constant)
    return value.expr.value


def _derive(
    site: Site, kernel: Kernel, operands: Sequence[Typed], settings: tuple[Hashable, ...]
) -> Typed | None:
    columns = [operand.expr for operand in operands if isinstance(operand.expr, ColumnValue)]
    if len(columns) != len(operands) or len({column.at for column in columns}) != 1:
        return None
    as_stored = all(
        types.type_of(column.input.type) == operand.type
        for column, operand in zip(columns, operands, strict=True)
    )
    if kernel.can_fail or kernel.result.kind is Kind.LIST or not as_stored:
        return None
    derived = site.inputs.derived(
        site.source,
        _roomy(kernel.result),
        (kernel, settings),
        [column.input for column in columns],
        partial(_run_columns, kernel, settings, site.source),
    )
    return Typed(ColumnValue(kernel.result.kind, derived, columns[0].at), kernel.result)


def _roomy(type: Type) -> pa.DataType:
    return {"string": pa.large_string(), "binary": pa.large_binary()}.get(type.family, type.arrow)


def _run_columns(
    kernel: Kernel, settings: tuple[Hashable, ...], source: str, *columns: pa.ChunkedArray
) -> pa.ChunkedArray:
    def run(*arrays: pa.Array) -> pa.Array:
        first = arrays[0]
        is_encoded = len(arrays) == 1 and pa.types.is_dictionary(first.type)
        if is_encoded and len(first.dictionary) < len(first):
            return run(first.dictionary).take(first.indices)
        plain = (decoded_column(pa.chunked_array([array])).combine_chunks() for array in arrays)
        typed = (array.cast(_roomy(types.type_of(array.type))) for array in plain)
        return kernel.compute(*typed, *settings).cast(_roomy(kernel.result))

    batches = pa.table(list(columns), names=[source] * len(columns)).to_batches()
    try:
        return pa.chunked_array([run(*batch.columns) for batch in batches], _roomy(kernel.result))
    except pa.ArrowInvalid as error:
        raise DataError(f"{error} in {source}") from error


def _run_block(
    kernel: Kernel, signature: list[Type], operands: int, source: str, *columns: list[Any]
) -> list[Any]:
    """Rows that share their options go together; if they fail, one by one, to find the culprit."""
    results: list[Any] = [None] * len(columns[0])
    groups: dict[tuple[Any, ...], list[int]] = {}
    for row in range(len(results)):
        groups.setdefault(tuple(column[row] for column in columns[operands:]), []).append(row)
    pending = list(groups.items())
    while pending:
        options, rows = pending.pop()
        try:
            arrays = [
                from_stored([columns[i][row] for row in rows], signature[i])
                for i in range(operands)
            ]
            computed = kernel.compute(*arrays, *map(_python, options, signature[operands:]))
            for row, value in zip(rows, to_stored(computed, kernel.result), strict=True):
                results[row] = value
        except (ValueError, pa.ArrowException) as error:
            if len(rows) == 1:
                results[rows[0]] = DataError(f"{error} in {source}")
            else:
                pending.extend((options, [row]) for row in rows)
    return results


def _python(stored: Any, type: Type) -> Any:
    if type.family == "string":
        return stored.decode()
    return Decimal(f"{stored}e-{type.scale}") if pa.types.is_decimal(type.arrow) else stored


def from_stored(stored: list[Any], type: Type) -> pa.Array:
    if pa.types.is_decimal(type.arrow):
        stored = [None if value is None else _python(value, type) for value in stored]
    return pa.array(stored, type.arrow)


def to_stored(array: pa.Array, type: Type) -> list[Any]:
    array = array.cast(type.arrow)
    if pa.types.is_decimal(type.arrow):
        array = array.view(pa.decimal128(types.MAX_DIGITS, 0))
        return [None if value is None else int(value) for value in array.to_pylist()]
    if type.family in types.TEMPORAL:
        array = array.view(pa.int64() if type.arrow.bit_width == 64 else pa.int32())
    values: list[Any] = (array.cast(pa.binary()) if type.family == "string" else array).to_pylist()
    return values
