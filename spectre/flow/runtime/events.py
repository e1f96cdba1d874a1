"""Events as users and as operators see them, and the order of their values."""

from __future__ import annotations

import datetime as dt
from typing import Any, NamedTuple

from spectre.flow.runtime.columns import Values

NAN = ("NaN",)
"""NaN does not equal itself, so this stands in for it."""


class Span(NamedTuple):
    """A window's bounds. The end is not in it."""

    start: Any
    end: Any


class Event(NamedTuple):
    """A row and its lifetime. Without an end it is a point, which lasts one tick."""

    row: Values
    start: Any
    end: Any = None


class Item(NamedTuple):
    """An event. Those of a key are ordered by these fields, from the left."""

    key: Any
    start: int
    tie: Any
    row: Any
    end: int
    parts: Any


def rank(value: Any) -> Any:
    """Hashable, and ordered as Spark orders values: NULL first and NaN last."""
    if value is None:
        return (0,)
    if isinstance(value, dict):
        return (1, tuple(map(rank, value.values())))
    if isinstance(value, list | tuple):
        return (1, tuple(map(rank, value)))
    return (2,) if value != value else (1, comparable(value))


def comparable(value: Any) -> Any:
    if isinstance(value, dt.datetime) and value.tzinfo:  # In one zone, Python goes by the wall.
        return value.astimezone(dt.timezone.utc)
    return NAN if value != value else value
