"""`as_of`: the input as it stood at some time, with more rows to come."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa

from spectre.engine.arrow import fetch
from spectre.engine.times import clock_values, time_of
from spectre.errors import DataError, QueryError
from spectre.language import time_literals, types
from spectre.language.diagnostics import Mistake
from spectre.language.plan import Plan
from spectre.language.values import number_in, scalar


@dataclass(frozen=True)
class Past:
    events: pa.Table
    input_rows: pa.Array
    """Where each of the events is in the input."""
    watermark: int | float

    @contextmanager
    def in_input_rows(self) -> Iterator[None]:
        """Makes an error at one of the events name that row of the input."""
        try:
            yield
        except DataError as error:
            if error.row is None:
                raise
            row = self.input_rows[error.row - 1].as_py() + 1
            raise DataError(error.message, error.file, row, error.column) from None


def has_clock(plan: Plan) -> bool:
    if not plan.order_by or plan.order_by[0].descending:
        return False
    return types.type_of(plan.order_by[0].input.type).family in (*types.NUMERIC, *types.TEMPORAL)


def moment_of(plan: Plan, events: pa.Table, as_of: object) -> Fraction | float:
    if not plan.order_by or plan.order_by[0].descending:
        raise QueryError(
            "as_of needs a query whose ORDER BY begins with an ascending time or number"
        )
    clock = plan.order_by[0].input
    return stored_value(as_of, "as_of", clock.name, clock_values(clock, events.slice(0, 0)).type)


def past_of(plan: Plan, events: pa.Table, as_of: object) -> Past:
    import pyarrow.compute as pc

    moment = moment_of(plan, events, as_of)
    key = plan.order_by[0]
    times = clock_values(key.input, events)
    if isinstance(moment, float):
        is_past = pc.less(times.cast(pa.float64()), moment)
        is_faulty = pc.is_null(times, nan_is_null=True)
    else:
        is_past = _is_less(times, math.ceil(moment))
        is_faulty = pc.is_null(times)
    # A NULL sorts at one end of time, except that a window cannot be measured on it.
    if plan.is_timed:
        is_past = pc.or_kleene(is_past, is_faulty)
    rows = pc.indices_nonzero(is_past.fill_null(key.nulls_first).combine_chunks()).cast(pa.int64())
    if len(rows) == 0 or rows[-1].as_py() == len(rows) - 1:
        past = events.slice(0, len(rows))
    else:
        past = pa.Table.from_arrays([fetch(c, rows) for c in events.columns], schema=events.schema)
    return Past(past, rows, watermark_at(plan, moment))


def latest_watermark(plan: Plan, events: pa.Table) -> int | float | None:
    """Of an input that may go on at its latest time. `None` if nothing is measured on it."""
    import pyarrow.compute as pc

    if not plan.is_timed or not events.num_rows:
        return None
    times = clock_values(plan.order_by[0].input, events)
    latest = time_of(pc.max(times.cast(pa.int64()) if pa.types.is_duration(times.type) else times))
    return None if latest is None else watermark_at(plan, latest)


def watermark_at(plan: Plan, moment: Fraction | float) -> int | float:
    if isinstance(moment, float):
        return moment
    # Times are whole numbers, so none will come before the next one.
    return max(-(2**126), min(math.ceil(moment) * plan.window.scale, 2**126))


def stored_value(time: object, what: str, name: str, arrow: pa.DataType) -> Fraction | float:
    """In the stored unit of the column `name`. `what` is the argument that gave it."""
    column = types.type_of(arrow)
    try:
        is_text = isinstance(time, str) and column.family in types.TEMPORAL
        given = time_literals.read_moment(str(time), 0) if is_text else scalar(time, 0)
        if column.family in (*types.NUMERIC, "null") and (number := number_in(given)) is not None:
            return float(number) if column.family == "float" else number / column.step
        moments = ("date", "timestamp")
        comparable = given.family == column.family or {given.family, column.family} == set(moments)
        if given.integer is not None and given.family in types.TEMPORAL and comparable:
            seconds = given.integer * given.type.step
            if column.zone and not given.type.zone:
                seconds = time_literals.instant_of(seconds, column.zone, 0)
            return seconds * 1000 if pa.types.is_date64(arrow) else seconds / column.step
    except Mistake as mistake:
        raise QueryError(f"{what}: {mistake.message}") from None
    raise QueryError(f"{what}={time!r} cannot be compared with {name}, which is {column}")


def _is_less(times: pa.ChunkedArray, stored: int) -> pa.ChunkedArray:
    import pyarrow.compute as pc

    if pa.types.is_null(times.type):
        return times.cast(pa.bool_())
    if pa.types.is_temporal(times.type):
        times = times.cast(pa.int32() if times.type.bit_width == 32 else pa.int64())
    column = types.type_of(times.type)
    least, greatest = column.bounds
    if stored > greatest:
        return pc.equal(times, times)
    bound = max(stored, least)
    value = Decimal(f"{bound}e-{column.scale}") if column.family == "decimal" else bound
    return pc.less(times, pa.scalar(value, times.type))
