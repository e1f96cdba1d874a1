"""Partial aggregates as bytes. Only plain data is written or read, so a file can run no code."""

from __future__ import annotations

import datetime as dt
import io
import pickle
from typing import Any

from spectre.errors import DataError

_CLASSES = {
    "builtins": {"complex"},
    "collections": {"Counter"},
    "datetime": {"date", "datetime", "time", "timedelta", "timezone"},
    "decimal": {"Decimal"},
    "fractions": {"Fraction"},
}
_PLAIN = "numbers, texts, times, and tuples, lists, sets and dicts of those"


class _Writer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, dt.datetime) and value.tzinfo not in (None, dt.timezone.utc):
            return value.astimezone(dt.timezone.utc).__reduce_ex__(5)
        kind = value if isinstance(value, type) else type(value)
        if kind.__name__ not in _CLASSES.get(kind.__module__, ()):
            raise DataError(f"a monoid's values are {_PLAIN}, and not {kind.__name__}")
        return NotImplemented


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _CLASSES.get(module, ()):
            raise DataError(f"a partial aggregate holds a {module}.{name}, which is not plain data")
        return super().find_class(module, name)


def encode(value: Any) -> bytes:
    sink = io.BytesIO()
    _Writer(sink, 5).dump(value)
    return sink.getvalue()


def decode(data: bytes) -> Any:
    return _Reader(io.BytesIO(data)).load()
