"""Times written as numbers: since 1970, as a spreadsheet's days, or as 20250304093000."""

from __future__ import annotations

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from spectre.files.values.family import Family
from spectre.files.values.numbers import NUMBERS, parse_number, plain_spelling
from spectre.files.values.text import require
from spectre.files.values.times import parse_time

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# From 1980 to 2100. The range is narrower than a factor of 1,000, so it tells the unit.
_PLAUSIBLE = (315_532_800 * 10**9, 4_102_444_800 * 10**9)
_SPREADSHEET_1970 = 25_569
_MILLISECONDS_A_DAY = 86_400_000


def parse_epoch(cells: pa.Array, unit: str, decimal_mark: str = ".") -> pa.Array:
    """Exact: no digit goes through a float."""
    numbers = parse_number(cells, decimal_mark)
    if numbers.type == pa.int64():
        times = numbers.cast(pa.timestamp(unit))
        return times if unit == "ns" else times.cast(pa.timestamp("us"))
    exact = plain_spelling(cells, decimal_mark).cast(pa.decimal256(40, 20))
    scaled = pc.round(pc.multiply(exact, Decimal(NANOSECONDS[unit])))
    times = scaled.cast(pa.int64()).cast(pa.timestamp("ns"))
    try:
        return times.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return times


def _parse_by_size(cells: pa.Array, style: str) -> pa.Array:
    if style == "digits":
        require(cells, r"(19|20)\d{6}(\d{4}|\d{6})?")
        return parse_time(cells, "ymd")
    unit, decimal_mark = style[:-1], style[-1]
    low, high = pc.min_max(parse_number(cells, decimal_mark)).as_py().values()
    first, last = (bound // NANOSECONDS[unit] for bound in _PLAUSIBLE)
    if low is not None and not first <= low <= high < last:
        raise ValueError("not a plausible time")
    return parse_epoch(cells, unit, decimal_mark)


def _parse_spreadsheet_days(cells: pa.Array, decimal_mark: str) -> pa.Array:
    days = pc.subtract(parse_number(cells, decimal_mark).cast(pa.float64()), _SPREADSHEET_1970)
    milliseconds = pc.round(pc.multiply(days, _MILLISECONDS_A_DAY)).cast(pa.int64())
    return milliseconds.cast(pa.timestamp("ms")).cast(pa.timestamp("us"))


EPOCHS = Family(
    "epoch",
    "a time from 1980 to 2100 in one unit; give the column one of the types epoch-s, epoch-ms, "
    "epoch-us, epoch-ns and spreadsheet-days with --type",
    _parse_by_size,
    {
        "digits": "",
        **{unit + mark: option for unit in NANOSECONDS for mark, option in NUMBERS.styles.items()},
    },
    NUMBERS.looks,
)
SPREADSHEET_DAYS = Family(
    "spreadsheet-days", "a number of days", _parse_spreadsheet_days, NUMBERS.styles
)
