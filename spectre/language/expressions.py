"""Typed expressions, as the core evaluates them.

SQL's types are gone here: each value has one of six machine kinds, and every conversion is an
explicit call. Nodes compare by identity and may be shared, so an expression is a DAG.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Literal, NamedTuple

import pyarrow as pa


class Kind(Enum):
    BOOL = 0
    INT = 1
    """int64: integers up to uint32, and dates, times, timestamps and intervals in their unit."""
    FLOAT = 2
    WIDE = 3
    """int128: unscaled decimals, and uint64."""
    TEXT = 4
    """Bytes: strings as UTF-8, and binary."""
    LIST = 5
    """Nullable values: an array's items, a row's fields, or a map's pairs."""


class Shape(NamedTuple):
    """See native/support/kind.hpp."""

    kind: Kind
    parts: tuple[Shape, ...] = ()
    is_struct: bool = False


@dataclass(frozen=True, eq=False)
class Input:
    """A column that the core reads: one of the table's, a struct field, or one derived by row."""

    name: str
    type: pa.DataType
    columns: frozenset[str]
    """The table's columns that `read` needs."""
    read: Callable[[pa.Table], pa.ChunkedArray]
    is_derived: bool = False
    derivation: Hashable = None
    can_fail: bool = False
    """Whether a row can make `read` raise."""

    @property
    def identity(self) -> Hashable:
        """Inputs of different queries hold the same values if this is equal."""
        return self.derivation or self.name


@dataclass(frozen=True)
class Place:
    """A row, relative to a match. The default is the current row."""

    variables: frozenset[int] | None = None
    """Among the rows bound to these variables (`None`: to any) ..."""
    from_last: bool = True
    index: int = 0
    """... the one at this index from the first or from the last ..."""
    running: bool = True
    """... up to the current row, or in the whole match ..."""
    shift: int = 0
    """... and from there this many input rows on (NEXT) or back (PREV)."""


@dataclass(frozen=True, eq=False)
class Constant:
    kind: Kind
    value: bool | int | float | bytes | None


@dataclass(frozen=True, eq=False)
class ColumnValue:
    """NULL where the place does not exist."""

    kind: Kind
    input: Input
    at: Place = Place()


@dataclass(frozen=True, eq=False)
class RowNumber:
    """The position of a row in the input, by which a value of any type can be fetched."""

    at: Place = Place()
    kind: Kind = Kind.INT


@dataclass(frozen=True, eq=False)
class Classifier:
    at: Place = Place()
    kind: Kind = Kind.TEXT


@dataclass(frozen=True, eq=False)
class MatchNumber:
    kind: Kind = Kind.INT


@dataclass(frozen=True, eq=False)
class PeriodNumber:
    kind: Kind = Kind.INT


@dataclass(frozen=True, eq=False)
class Aggregate:
    """A fold over the rows bound to `variables`. In `args`, the current row is the folded one.

    count()              rows; count(x): rows where x is not NULL. Zero, not NULL, over no rows.
    sum(x)               exact over INT and WIDE, then converted to `kind`; an error if too large.
    squared_error(x)     of FLOAT values from their mean.
    min_by(x, key), max_by(x, key)   x at the first row with the least or greatest non-NULL key.
    array_agg(x)         NULLs included.
    """

    function: Literal["count", "sum", "squared_error", "min_by", "max_by", "array_agg"]
    kind: Kind
    args: tuple[Expr, ...]
    variables: frozenset[int] | None = None
    distinct: bool = False
    running: bool = True
    source: str = ""


@dataclass(frozen=True, eq=False)
class Call:
    """An operator of the evaluator, or a function from `native/expr/functions`.

    The operators, whose operands are all of one kind:

    and, or (any number of operands), not, is_null(x), if(test, x, y), coalesce(x, ...)
    try(x)                      NULL where x fails
    eq, ne, lt, le, gt, ge      on every kind but LIST
    in(x, constant, ...)        on INT and TEXT; no constant is NULL
    add, sub, mul, div, neg, abs     on INT (checked; div truncates) and FLOAT (IEEE)
    to_float(x)                 from INT
    """

    name: str
    kind: Kind
    args: tuple[Expr, ...]
    can_fail: bool = False
    """Whether some arguments make this call itself an error."""
    source: str = ""
    """The query text to quote in that error."""


@dataclass(frozen=True, eq=False)
class Argument:
    """A parameter of a lambda."""

    kind: Kind


LoopForm = Literal["transform", "filter", "any", "reduce"]


@dataclass(frozen=True, eq=False)
class Loop:
    """A lambda that the core applies to a list's items. See native/expr/loop.hpp."""

    form: LoopForm
    arguments: tuple[Argument, ...]
    """The item, and the captured values. The body reads nothing else."""
    body: Expr

    @property
    def calls_python(self) -> bool:
        functions = (x.function for x in parts_of(self.body) if isinstance(x, HostCall))
        return any(not isinstance(each, Loop) or each.calls_python for each in functions)


@dataclass(frozen=True, eq=False)
class HostCall:
    """A function that is computed for a block of rows at a time: a loop, or one of Python's.

    That takes a list of values for each argument, without the rows where any is NULL (those give
    NULL), and returns a list with a value, `None` or an exception for each row.
    """

    function: Callable[..., list[object]] | Loop
    kind: Kind
    args: tuple[Expr, ...]
    source: str = ""
    can_fail: bool = True


OfMatch = Classifier | MatchNumber | PeriodNumber | Aggregate
Expr = Constant | ColumnValue | RowNumber | OfMatch | Argument | Call | HostCall


def parts_of(root: Expr) -> Iterator[Expr]:
    """It and all that it is computed from, each once."""
    pending, seen = [root], {root}
    while pending:
        yield (expr := pending.pop())
        fresh = [arg for arg in dict.fromkeys(getattr(expr, "args", ())) if arg not in seen]
        seen.update(fresh)
        pending += fresh


def operands_of(expr: Expr) -> tuple[Expr, ...]:
    """An aggregate has none, since its arguments are of other rows."""
    return expr.args if isinstance(expr, Call | HostCall) else ()


def from_leaves(root: Expr) -> Iterator[Expr]:
    """It and its operands, each once and after its own."""
    pending, done = [root], set()
    while pending:
        if missing := [arg for arg in operands_of(pending[-1]) if arg not in done]:
            pending += reversed(missing)
        elif (expr := pending.pop()) not in done:
            done.add(expr)
            yield expr


def rewritten(root: Expr, changes: Mapping[Any, Expr]) -> Expr:
    done: dict[Expr, Expr] = dict(changes)
    for expr in from_leaves(root):
        if expr not in done and isinstance(expr, Call | HostCall):
            done[expr] = replace(expr, args=tuple(done.get(arg, arg) for arg in expr.args))
    return done.get(root, root)


def may_fail(root: Expr) -> bool:
    """Of an expression that sees one row."""
    fails: dict[Expr, bool] = {}
    for expr in from_leaves(root):
        is_caught = isinstance(expr, Call) and expr.name == "try"
        own = isinstance(expr, Call | HostCall) and expr.can_fail
        fails[expr] = own or (not is_caught and any(map(fails.get, operands_of(expr))))
    return fails[root]
