"""The functions that a query can call, by their names in lower case."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_VARARGS
from typing import NamedTuple, TypeVar

from spectre.language.types import Typed

_Lowering = TypeVar("_Lowering", bound=Callable[..., Typed])


class Entry(NamedTuple):
    lower: Callable[..., Typed]
    """Takes a `Site` (for an aggregate, a `Fold`), then the arguments."""
    least: int
    most: int | None


FUNCTIONS: dict[str, Entry] = {}
AGGREGATES: dict[str, Entry] = {}


def function(*names: str) -> Callable[[_Lowering], _Lowering]:
    """The signature says how many arguments the function takes."""
    return lambda lower: _register(FUNCTIONS, names, lower)


def aggregate(*names: str) -> Callable[[_Lowering], _Lowering]:
    return lambda lower: _register(AGGREGATES, names, lower)


def _register(table: dict[str, Entry], names: tuple[str, ...], lower: _Lowering) -> _Lowering:
    named = lower.__code__.co_argcount - 1
    most = None if lower.__code__.co_flags & CO_VARARGS else named
    table.update(dict.fromkeys(names, Entry(lower, named - len(lower.__defaults__ or ()), most)))
    return lower
