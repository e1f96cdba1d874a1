"""The values of the column that windows are measured on."""

from __future__ import annotations

import math
from decimal import Decimal

import pyarrow as pa

from spectre.engine.arrow import readable
from spectre.language.expressions import Input
from spectre.language.inputs import decoded_column

Time = int | float
"""As it is stored."""


def clock_values(clock: Input, events: pa.Table) -> pa.ChunkedArray:
    return readable(decoded_column(clock.read(events)))


def time_of(value: pa.Scalar) -> Time | None:
    """`None` for NULL and NaN, from which no window can be measured."""
    if not value.is_valid:
        return None
    if pa.types.is_temporal(value.type):
        return int(value.value)
    number: Time | Decimal = value.as_py()
    if isinstance(number, Decimal):
        numerator, denominator = number.as_integer_ratio()
        return int(numerator * 10**value.type.scale // denominator)
    return None if math.isnan(number) else number
