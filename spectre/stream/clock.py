"""A stream's time: the first ORDER BY column, in the unit in which it is stored."""

from __future__ import annotations

import datetime as dt
import math
import time as wall_clock
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import readable
from spectre.engine.as_of import has_clock, stored_value
from spectre.errors import QueryError
from spectre.language import time_literals, types
from spectre.language.diagnostics import Mistake
from spectre.language.inputs import decoded_column
from spectre.language.plan import Plan
from spectre.language.values import number_in, scalar
from spectre.stream.ahead.verdict import Run, runs_in

if TYPE_CHECKING:
    from spectre._core import Time

__all__ = ["NO_CLOCK", "Clock", "has_clock", "read_length"]

# The core keeps the two extremes for the ends of time.
_LATEST = 2**127 - 2
NO_CLOCK = "needs a query whose ORDER BY begins with an ascending time or number"


class Clock:
    def __init__(self, plan: Plan) -> None:
        key = plan.order_by[0].input
        self.name, self.columns, self._source = key.name, key.columns, key
        self._arrow = types.decoded(key.type)
        self._type = types.type_of(self._arrow)
        self._is_real = self._type.family == "float"
        self.is_temporal = self._type.family in types.TEMPORAL
        is_date64 = pa.types.is_date64(self._arrow)
        self.step = (
            Fraction(1, 1000) if is_date64 else Fraction(1) if self._is_real else self._type.step
        )
        """Seconds, or the number, that one stored unit stands for."""

    def time(self, given: object, what: str) -> int | float:
        """Times are whole units, so none will come before the next one."""
        stored = stored_value(given, what, self.name, self._arrow)
        return (
            stored if isinstance(stored, float) else max(-_LATEST, min(math.ceil(stored), _LATEST))
        )

    def length(self, given: object, what: str) -> int | float:
        amount, is_duration = read_length(given, what)
        if amount and is_duration != self.is_temporal:
            advice = "add a unit, as in '5 seconds'"
            if is_duration:
                advice = "give a bare number in that column's unit"
            raise QueryError(f"{what} is measured on {self.name}, which is {self._type}; {advice}")
        return float(amount) if self._is_real else math.floor(amount / self.step)

    def times(self, events: pa.Table) -> tuple[npt.NDArray[Any], npt.NDArray[np.bool_]]:
        """Each event's, and whether it has one. Those that 64 bits may not hold are objects."""
        column = readable(decoded_column(self._source.read(events)))
        if self.is_temporal:
            column = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
        if self._is_real:
            reals = column.cast(pa.float64()).to_numpy()
            return reals, ~np.isnan(reals)
        has_time = np.ones(len(column), np.bool_)
        if column.null_count:
            has_time = column.is_valid().to_numpy()
        if pa.types.is_decimal(column.type) or column.type == pa.uint64():
            values = [int(Fraction(value or 0) / self.step) for value in column.to_pylist()]
            return np.array(values, object), has_time
        column = column.cast(pa.int64())
        return (column.fill_null(0) if column.null_count else column).to_numpy(), has_time

    def runs(self, events: pa.Table, limit: int | float, source: str) -> list[Run]:
        times, has_time = self.times(events)
        return runs_in(times if has_time.all() else times[has_time], limit, source)

    def present(self) -> int | None:
        return int(Fraction(wall_clock.time()) / self.step) if self.is_temporal else None

    def before(self, time: Time, length: int | float | None) -> Time:
        if time is None or length is None:
            return None
        return time - length if self._is_real else max(time - length, -_LATEST)

    def shown(self, time: Time) -> object:
        """As a value of the column. A time outside its range stays a number."""
        if time is None or self._is_real or self._type.family == "integer":
            return time
        if not self.is_temporal:
            return Decimal(f"{time}e{-self._type.scale}")
        try:
            storage = pa.int32() if self._arrow.bit_width == 32 else pa.int64()
            return pa.array([time], storage).view(self._arrow)[0].as_py()
        except (pa.ArrowException, OverflowError, ValueError):
            return time


def read_length(given: object, what: str) -> tuple[Fraction, bool]:
    """The amount, and whether it is a duration in seconds."""
    try:
        value = scalar(given, 0) if not isinstance(given, str) else _read_text(given)
    except Mistake as mistake:
        raise QueryError(f"{what}: {mistake.message}") from None
    is_duration = value.family == "interval" and value.integer is not None
    amount = (value.integer or 0) * value.type.step if is_duration else number_in(value)
    if amount is None or amount < 0:
        kinds = f"'5 seconds', a {dt.timedelta.__name__} or a number"
        raise QueryError(f"{what} is a fixed length that is not negative ({kinds}), not {given!r}")
    return amount, is_duration


def _read_text(text: str) -> types.Typed:
    try:
        return scalar(Decimal(text), 0)
    except ArithmeticError:
        pass
    try:
        return time_literals.read_interval(text, None, None, 0)
    except Mistake as mistake:
        if "no interval" not in mistake.message:
            raise
    raise Mistake(f"{text!r} is no length of time; write one like '5 seconds'", 0)
