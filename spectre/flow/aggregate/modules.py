"""User aggregates and operators, which see a window's events in order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from pyspark.sql.types import DataType, StructType

from spectre.errors import QueryError

Clip = Literal["none", "left", "right", "full"]
Output = Literal["aligned", "clipped", "stamped"]


@dataclass(frozen=True)
class UserAggregate:
    """One value of `type` for each window.

    `code` is a function of the window's rows, or a class with `add(row)`, `remove(row)` and
    `result()`. If `timed`, it gets `Event`s for rows, with lifetimes cut to the window on the sides
    that `clip` names, and the function and `result` also get the window's `Span`.
    """

    code: Callable[..., Any]
    type: DataType | str
    _: KW_ONLY
    timed: bool = False
    clip: Clip = "none"

    def __post_init__(self) -> None:
        _check(self)


@dataclass(frozen=True)
class UserOperator:
    """Any rows of `schema` for each window. `code`, `timed` and `clip` are a `UserAggregate`'s.

    It gives dicts, or if `timed`, `Event`s. Their lifetimes become the window's ("aligned"), are
    cut to it ("clipped"), or stay ("stamped").
    """

    code: Callable[..., Any]
    schema: StructType | str
    _: KW_ONLY
    timed: bool = False
    clip: Clip = "none"
    output: Output = "aligned"

    def __post_init__(self) -> None:
        _check(self)
        if self.output not in ("aligned", "clipped", "stamped"):
            raise QueryError(f"output is 'aligned', 'clipped' or 'stamped', not {self.output!r}")
        if self.output != "aligned" and not self.timed:
            raise QueryError(f"only an operator with timed=True has {self.output} output")


def _check(module: UserAggregate | UserOperator) -> None:
    code = module.code
    lacks = isinstance(code, type) and not all(
        hasattr(code, x) for x in ("add", "remove", "result")
    )
    if lacks or not callable(code):
        raise QueryError(f"{code!r} is no function, nor a class with add, remove and result")
    if module.clip not in ("none", "left", "right", "full"):
        raise QueryError(f"clip is 'none', 'left', 'right' or 'full', not {module.clip!r}")
    if module.clip != "none" and not module.timed:
        raise QueryError("only a module with timed=True sees lifetimes to clip")
