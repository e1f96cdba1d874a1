"""What a function's annotations say about its arguments and its result."""

from __future__ import annotations

import datetime as dt
import inspect
import sys
import typing
from collections.abc import Callable
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from spectre.language import types
from spectre.language.types import Type

Vectorized = Literal["arrow", "numpy", "pandas"] | None

_PYTHON_TYPES: dict[object, Type] = {
    bool: types.BOOLEAN, int: types.BIGINT, float: types.DOUBLE, str: types.VARCHAR,
    bytes: types.VARBINARY, dt.date: types.DATE, dt.datetime: types.timestamp("us"),
    dt.time: types.time_of_day("us"), dt.timedelta: types.interval("us"),
}  # fmt: skip


def signature_of(fn: Callable[..., Any]) -> inspect.Signature | None:
    for evaluates in (True, False):
        with suppress(Exception):  # An annotation in quotes can raise anything.
            return inspect.signature(fn, eval_str=evaluates)
    return None


def required(annotation: object) -> object:
    """`float` for `float | None`."""
    if typing.get_origin(annotation) not in (typing.Union, UnionType):
        return annotation
    members = [member for member in typing.get_args(annotation) if member is not NoneType]
    return members[0] if len(members) == 1 else None


def type_named(name: object) -> Type | None:
    """Of an array's annotation, that of its items."""
    if columns_named(name) == "numpy" and typing.get_args(name):
        item = typing.get_args(name)[-1]
        name = next(iter(typing.get_args(item)), item)
    if isinstance(name, type) and issubclass(name, np.number | np.bool_):
        with suppress(TypeError, pa.ArrowException):
            name = pa.from_numpy_dtype(name)
    if isinstance(name, pa.DataType):
        named = types.type_of(name)
        return None if named.is_nested or named.family in ("opaque", "null") else named
    return _PYTHON_TYPES.get(name) if isinstance(name, type) else None


def columns_named(annotation: object) -> Vectorized:
    named = typing.get_origin(annotation) or annotation
    if named is np.ndarray or getattr(named, "__name__", None) == "NDArray":
        return "numpy"
    if (pandas := sys.modules.get("pandas")) and named is pandas.Series:
        return "pandas"
    is_arrow = isinstance(named, type) and issubclass(named, pa.Array | pa.ChunkedArray)
    return "arrow" if is_arrow else None
