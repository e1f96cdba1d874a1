"""Names and types of columns. A user's name is never parsed, and ours begin with `HIDDEN`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column
from pyspark.sql import functions as sf
from pyspark.sql.types import DataType, StructType

from spectre.errors import QueryError

HIDDEN = "_flow_"
TIME, END, TIE, CHANGE, CLOCK = (HIDDEN + x for x in ("time", "end", "tie", "change", "clock"))
FIRST, LAST = HIDDEN + "first", HIDDEN + "last"
"""The first and the last pane of a partial aggregate."""
WINDOW_START, WINDOW_END = "window_start", "window_end"
Values = dict[str, Any]


def column(name: str) -> Column:
    return sf.col("`" + name.replace("`", "``") + "`")


def columns(names: Iterable[str]) -> list[Column]:
    return [column(name) for name in names]


def check_known(names: Iterable[object], known: Sequence[str]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise QueryError(f"there is no column {name!r}; there are {', '.join(known)}")


def check_distinct(names: Iterable[str]) -> None:
    """Spark does not tell letter cases apart."""
    seen = set()
    for name in names:
        if name.casefold().startswith(HIDDEN):
            raise QueryError(f"names that begin with {HIDDEN} are reserved; rename {name!r}")
        if name.casefold() in seen:
            raise QueryError(f"two columns would be named {name!r}; rename one")
        seen.add(name.casefold())


@contextmanager
def building() -> Iterator[None]:
    """What Spark finds wrong with a step is a mistake in the graph."""
    try:
        yield
    except PySparkException as error:
        raise QueryError(str(error).strip().partition("\n")[0]) from error


def data_type(given: DataType | str) -> DataType:
    if not isinstance(given, DataType | str):
        raise QueryError(f"a type is one of Spark's, or a text such as 'double', not {given!r}")
    with building():
        return DataType.fromDDL(given) if isinstance(given, str) else given


def row_type(given: StructType | str) -> StructType:
    found = data_type(given)
    if not isinstance(found, StructType):
        raise QueryError(f"a schema names its columns, as in 'n long, top double', not {given!r}")
    return found.toNullable()


def check_callable(function: object, step: str) -> None:
    if not callable(function):
        raise QueryError(f"{step} takes a function, not {function!r}")
