"""Functions that Python computes on Arrow arrays.

On the values of one row, such a function becomes a derived column, which is computed once. On
anything else it becomes a `HostCall`, which the core makes for a block of rows at a time.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa

from spectre.errors import DataError
from spectre.language import types
from spectre.language.expressions import (
    Call,
    ColumnValue,
    Constant,
    HostCall,
    Kind,
    Place,
    may_fail,
    parts_of,
)
from spectre.language.inputs import decoded_column
from spectre.language.lowering.ahead import computed_ahead
from spectre.language.lowering.nested.lambdas import unless_null
from spectre.language.lowering.site import Site
from spectre.language.types import Type, Typed, constant

_SEE_NULL = ("and", "or", "is_null", "if", "coalesce", "list_of")
_FIRST_BYTES, _MOST_BYTES, _SLICE_SECONDS = 1 << 16, 1 << 20, 0.1


@dataclass(frozen=True)
class Kernel:
    compute: Callable[..., pa.Array]
    """Takes an array for each operand, then a Python value for each option. NULL gives NULL."""
    result: Type
    can_fail: bool = False
    """Whether an operand's value can make it raise, which only a row that is reached may do."""


def apply_kernel(
    site: Site,
    kernel: Kernel,
    operands: Sequence[Typed],
    options: Sequence[Typed] = (),
    usual: Typed | None = None,
) -> Typed:
    """`usual` is the result as the core computes it, and NULL where that is left to Python."""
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
    called = Typed(HostCall(block, kernel.result.kind, args, site.source), kernel.result)
    return site.call("coalesce", kernel.result, usual, called) if usual else called


def _stored(value: Typed) -> Any:
    assert isinstance(value.expr, Constant)
    return value.expr.value


def _derive(
    site: Site, kernel: Kernel, operands: Sequence[Typed], settings: tuple[Hashable, ...]
) -> Typed | None:
    if kernel.can_fail or kernel.result.kind is Kind.LIST:
        return None
    columns = list(filter(None, (_as_column(site, operand) for operand in operands)))
    if len(columns) != len(operands) or len({column.at for column in columns}) != 1:
        return None
    derived = site.inputs.derived(
        site.source,
        kernel.result.roomy,
        (kernel, settings),
        [column.input for column in columns],
        partial(_run_columns, kernel, settings, site.source),
    )
    value = Typed(ColumnValue(kernel.result.kind, derived, columns[0].at), kernel.result)
    for risky in (operand for operand in operands if may_fail(operand.expr)):
        value = unless_null(site, risky, value)  # It fails only on a row that is reached.
    return value


def _as_column(site: Site, value: Typed) -> ColumnValue | None:
    if isinstance(value.expr, ColumnValue) and types.type_of(value.expr.input.type) == value.type:
        return value.expr
    if value.type.is_nested or types.type_of(value.type.arrow) != value.type:
        return None
    # Where there is no row, as in an empty match, a column is NULL. These may be something else.
    if any(isinstance(x, Call) and x.name in _SEE_NULL for x in parts_of(value.expr)):
        columns = (x for x in parts_of(value.expr) if isinstance(x, ColumnValue))
        if not site.has_row or any(column.at != Place() for column in columns):
            return None
    ahead = computed_ahead(site, site.call("try", value.type, value))
    return ahead.expr if ahead and isinstance(ahead.expr, ColumnValue) else None


def _run_columns(
    kernel: Kernel, settings: tuple[Hashable, ...], source: str, *columns: pa.ChunkedArray
) -> pa.ChunkedArray:
    def run(*arrays: pa.Array) -> pa.Array:
        first = arrays[0]
        is_encoded = len(arrays) == 1 and pa.types.is_dictionary(first.type)
        if is_encoded and len(first.dictionary) < len(first):
            return run(first.dictionary).take(first.indices)
        plain = (decoded_column(pa.chunked_array([array])).combine_chunks() for array in arrays)
        typed = [array.cast(types.type_of(array.type).roomy) for array in plain]
        parts = _in_slices(typed, lambda *own: kernel.compute(*own, *settings))
        return pa.concat_arrays([part.cast(kernel.result.roomy) for part in parts])

    batches = pa.table(list(columns), names=[source] * len(columns)).to_batches()
    try:
        return pa.chunked_array([run(*batch.columns) for batch in batches], kernel.result.roomy)
    except pa.ArrowInvalid as error:
        raise DataError(f"{error} in {source}") from error


def _in_slices(arrays: list[pa.Array], compute: Callable[..., pa.Array]) -> Iterator[pa.Array]:
    """Arrow does not hear Ctrl-C, and a regular expression can take microseconds for each byte."""
    done, budget, rows = 0, _FIRST_BYTES, len(arrays[0])
    while True:
        count = max(1, budget * rows // max(1, arrays[0].nbytes))
        while count > 1 and arrays[0].slice(done, count).nbytes > 2 * budget:
            count //= 2
        started = time.perf_counter()
        yield compute(*(array.slice(done, count) for array in arrays))
        is_quick = time.perf_counter() - started < _SLICE_SECONDS
        done, budget = done + count, min(2 * budget, _MOST_BYTES) if is_quick else budget // 2 + 1
        if done >= rows:
            return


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
