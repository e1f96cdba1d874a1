"""The functions that a query can call, by their names in lower case."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_VARARGS
from typing import NamedTuple, TypeVar

from spectre.language.types import Typed

Lowering = TypeVar("Lowering", bound=Callable[..., Typed])


class Entry(NamedTuple):
    lower: Callable[..., Typed]
    """Takes a `Site` (for an aggregate, a `Fold`), then the arguments."""
    least: int
    most: int | None


FUNCTIONS: dict[str, Entry] = {}
AGGREGATES: dict[str, Entry] = {}


def function(*names: str) -> Callable[[Lowering], Lowering]:
    """The signature says how many arguments the function takes."""
    return lambda lower: register(FUNCTIONS, names, lower)


def aggregate(*names: str) -> Callable[[Lowering], Lowering]:
    return lambda lower: register(AGGREGATES, names, lower)


def register(table: dict[str, Entry], names: tuple[str, ...], lower: Lowering) -> Lowering:
    named = lower.__code__.co_argcount - 1
    most = None if lower.__code__.co_flags & CO_VARARGS else named
    table.update(dict.fromkeys(names, Entry(lower, named - len(lower.__defaults__ or ()), most)))
    return lower
