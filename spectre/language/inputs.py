"""The columns that a plan reads. Asking twice for the same one gives the same `Input`."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import pyarrow as pa

from spectre.language.expressions import (
    Call,
    ColumnValue,
    Expr,
    HostCall,
    Input,
    Loop,
    from_leaves,
    may_fail,
    operands_of,
    parts_of,
)

_Shared = TypeVar("_Shared")
Reader = Callable[[pa.Table], pa.ChunkedArray]
Computer = Callable[[str, pa.DataType, Expr], Reader]
"""What the engine lends: given a column's name and type, it computes an expression for each row."""

WORKERS = ContextVar("workers", default=1)
"""The threads that reading a column may use."""


@contextmanager
def reading_with(workers: int) -> Iterator[None]:
    before = WORKERS.set(workers)
    try:
        yield
    finally:
        WORKERS.reset(before)


class Inputs:
    def __init__(self, computer: Computer | None = None) -> None:
        """Without a `computer`, the plan tells only of types, and cannot be run."""
        self._computer = computer
        self._known: dict[Hashable, Input] = {}
        self._shared: dict[Hashable, Any] = {}

    def column(self, field: pa.Field) -> Input:
        name = field.name
        made = Input(name, field.type, frozenset({name}), lambda table: table.column(name))
        return self._known.setdefault(name, made)

    def derived(
        self,
        name: str,
        type: pa.DataType,
        operation: Hashable,
        sources: Sequence[Input],
        compute: Callable[..., pa.ChunkedArray],
    ) -> Input:
        """`compute` takes the sources' columns; `operation` tells it from any other on them."""
        columns = frozenset().union(*(source.columns for source in sources))

        def read(table: pa.Table) -> pa.ChunkedArray:
            return compute(*(source.read(table) for source in sources))

        derivation = (operation, *(source.identity for source in sources))
        made = Input(name, type, columns, read, True, derivation, any(x.can_fail for x in sources))
        return self._known.setdefault((operation, *sources), made)

    def computed(self, name: str, type: pa.DataType, value: Expr) -> Input:
        """`value` reads only the current row."""
        sources = [part.input for part in parts_of(value) if isinstance(part, ColumnValue)]
        columns = frozenset[str]().union(*(source.columns for source in sources))
        derivation = (
            "computed",
            _fingerprint(value),
            type,
            *dict.fromkeys(x.identity for x in sources),
        )
        read = self._computer(name, type, value) if self._computer else _unreadable
        can_fail = may_fail(value) or any(source.can_fail for source in sources)
        made = Input(name, type, columns, read, True, derivation, can_fail)
        return self._known.setdefault((name, derivation), made)

    def shared(self, key: Hashable, make: Callable[[], _Shared]) -> _Shared:
        """One object for each key, so that equal computations can be told to be equal."""
        if key not in self._shared:
            self._shared[key] = make()
        made: _Shared = self._shared[key]
        return made


def _unreadable(_: pa.Table) -> pa.ChunkedArray:
    raise AssertionError("this plan was bound without the engine")


def _fingerprint(root: Expr, arguments: Sequence[Expr] = ()) -> bytes:
    """Equal for expressions that compute the same, in this process."""
    prints: dict[Expr, bytes] = {}
    for expr in from_leaves(root):
        own: object = expr.name if isinstance(expr, Call) else expr
        if isinstance(expr, ColumnValue):
            own = expr.input.identity
        elif isinstance(expr, HostCall) and isinstance(loop := expr.function, Loop):
            own = loop.form, _fingerprint(loop.body, loop.arguments)
        elif isinstance(expr, HostCall):
            own = getattr(expr.function, "identity", expr.function)
        elif expr in arguments:
            own = arguments.index(expr)
        parts = (type(expr), expr.kind, own, *map(prints.get, operands_of(expr)))
        prints[expr] = hashlib.sha256(repr(parts).encode()).digest()
    return prints[root]


def decoded_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without dictionary or run-end encoding."""
    import pyarrow.compute as pc

    while True:
        if pa.types.is_run_end_encoded(column.type):
            column = pc.run_end_decode(column)
        elif pa.types.is_dictionary(column.type):
            chunks = [chunk.dictionary_decode() for chunk in column.chunks]
            column = pa.chunked_array(chunks, column.type.value_type)
        else:
            return column
