"""The types that a user can ask for by name."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.values.epochs import EPOCHS, NANOSECONDS, SPREADSHEET_DAYS, parse_epoch
from spectre.files.values.family import Family
from spectre.files.values.numbers import NUMBERS, TRUTH_VALUES, parse_number, plain_spelling
from spectre.files.values.times import TIMES, TIMES_OF_DAY, parse_time
from spectre.language.diagnostics import suggestion

_DECIMAL = re.compile(r"decimal\((\d+), *(\d+)\)")


def _numbers(name: str, noun: str, parse: Callable[[pa.Array, str], pa.Array]) -> Family:
    return Family(name, noun, parse, NUMBERS.styles)


def _epoch(unit: str) -> Family:
    return _numbers(f"epoch-{unit}", "a time", lambda cells, mark: parse_epoch(cells, unit, mark))


def _parse_integer(cells: pa.Array, mark: str) -> pa.Array:
    numbers = parse_number(cells, mark)
    if numbers.type == pa.float64():  # 12.0 is whole, but a float may have rounded its neighbours.
        numbers = plain_spelling(cells, mark).cast(pa.decimal128(38, 0))
    return numbers.cast(pa.int64())


def _parse_float(cells: pa.Array, mark: str) -> pa.Array:
    return plain_spelling(cells, mark).cast(pa.float64())


def _parse_date(cells: pa.Array, order: str) -> pa.Array:
    times = parse_time(cells, order)
    dates = times.cast(pa.date32())
    if times.type != pa.null() and dates.cast(times.type) != times:
        raise ValueError("a time of day would be lost")
    return dates


_FAMILIES = {
    "text": (),
    "raw": (),
    "number": (NUMBERS,),
    "integer": (_numbers("integer", "a 64-bit integer", _parse_integer),),
    "float": (_numbers("float", "a number", _parse_float),),
    "boolean": (TRUTH_VALUES,),
    "date": (replace(TIMES, name="date", noun="a date", parse=_parse_date),),
    "time": (TIMES_OF_DAY,),
    "timestamp": (TIMES, TIMES_OF_DAY, EPOCHS),
    **{f"epoch-{unit}": (_epoch(unit),) for unit in NANOSECONDS},
    "spreadsheet-days": (SPREADSHEET_DAYS,),
}


def families_of(type_name: str) -> tuple[Family, ...]:
    """The families whose values can have that type; the first is the default."""
    decimal = _DECIMAL.fullmatch(type_name)
    if decimal and max(1, int(decimal[2])) <= int(decimal[1]) <= 38:
        type_ = pa.decimal128(int(decimal[1]), int(decimal[2]))
        noun = f"a {type_name}"
        return (_numbers(type_name, noun, lambda c, mark: plain_spelling(c, mark).cast(type_)),)
    if type_name not in _FAMILIES:
        names = ", ".join([*_FAMILIES, "decimal(P,S) with P up to 38"])
        hint = suggestion(type_name, _FAMILIES)
        raise DataError(f"there is no type {type_name!r}; the types are {names}{hint}")
    return _FAMILIES[type_name]


def family_named(name: str) -> Family:
    """A checkpoint stores a family by its name."""
    return EPOCHS if name == EPOCHS.name else families_of(name)[0]


def typical_type(type_name: str) -> pa.DataType:
    """The Arrow type for that name, where there are no values to tell it."""
    family = families_of(type_name)[0]
    type_ = family.parse(pa.array([], pa.string()), next(iter(family.styles))).type
    return pa.timestamp("us") if type_ == pa.null() else type_
