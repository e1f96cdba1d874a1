"""A flow's time, counted in whole ticks: microseconds, days, or the integers themselves."""

from __future__ import annotations

import datetime as dt
import operator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as sf
from pyspark.sql.types import DataType, IntegralType

from spectre.errors import DataError, QueryError
from spectre.stream.clock import read_length

Length = str | int | dt.timedelta
_DAY = 86_400_000_000
_EPOCHS: dict[str, Any] = {
    "timestamp": dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc),
    "timestamp_ntz": dt.datetime(1970, 1, 1),
    "date": dt.date(1970, 1, 1),
}
_EPOCH_NTZ = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_MICROSECOND = "INTERVAL '0.000001' SECOND"


@dataclass(frozen=True)
class Axis:
    type: str

    @classmethod
    def of(cls, found: DataType, name: str) -> Axis:
        if isinstance(found, IntegralType):
            return cls("bigint")
        if found.simpleString() not in _EPOCHS:
            kinds = "a timestamp, a date or an integer"
            raise QueryError(f"the time is {kinds}, and {name!r} is {found.simpleString()}")
        return cls(found.simpleString())

    @property
    def micros(self) -> int:
        """What a tick counts for on Spark's watermark, whose own step is a millisecond."""
        return {"bigint": 1000, "date": _DAY}.get(self.type, 1)

    def length(self, given: object, what: str, *, may_be_zero: bool = False) -> int:
        amount, is_duration = read_length(given, what)
        if amount and is_duration == (self.type == "bigint"):
            advice = "give a bare number" if is_duration else "add a unit, as in '5 seconds'"
            raise QueryError(f"{what} is measured on a time of type {self.type}; {advice}")
        ticks = amount * Fraction(1_000_000, self.micros) if is_duration else amount
        if ticks.denominator != 1 or not (0 if may_be_zero else 1) <= ticks < 2**62:
            unit = {"bigint": "", "date": " of days"}.get(self.type, " of microseconds")
            sign = "" if may_be_zero else "positive "
            raise QueryError(f"{what} is a {sign}whole number{unit}, not {given!r}")
        return int(ticks)

    def ticks(self, time: Column) -> Column:
        if self.type == "timestamp_ntz":  # A cast would go by the session's time zone.
            return sf.call_function("div", time - sf.expr(_EPOCH_NTZ), sf.expr(_MICROSECOND))
        if self.type == "timestamp":
            return sf.unix_micros(time)
        return (sf.unix_date(time) if self.type == "date" else time).cast("long")

    def time(self, ticks: Column) -> Column:
        if self.type == "timestamp_ntz":
            return sf.expr(_EPOCH_NTZ) + sf.expr(_MICROSECOND) * ticks
        if self.type == "timestamp":
            return sf.timestamp_micros(ticks)
        return sf.date_from_unix_date(ticks.cast("int")) if self.type == "date" else ticks

    def floor(self, time: Column, length: int) -> Column:
        """As a time. A projection may hold only one of these."""
        if self.micros == 1:
            return sf.window(time, f"{length} microseconds").getField("start")
        return self.time(floor(self.ticks(time), length))

    def value(self, ticks: int) -> Any:
        if self.type == "bigint":
            return ticks
        return _EPOCHS[self.type] + dt.timedelta(microseconds=ticks * self.micros)

    def ticks_of(self, value: Any) -> int:
        try:
            if self.type == "bigint":
                return operator.index(value)
            return int((value - _EPOCHS[self.type]) // dt.timedelta(microseconds=self.micros))
        except TypeError:
            raise DataError(f"{value!r} is no time of type {self.type}") from None


def floor(ticks: Column, length: int) -> Column:
    return ticks - sf.pmod(ticks, sf.lit(length))
