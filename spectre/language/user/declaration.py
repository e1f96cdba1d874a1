"""A user's function, with what is known about it before any call."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, overload

import numpy as np

from spectre.errors import QueryError
from spectre.language.lowering import AGGREGATES
from spectre.language.navigation import LOGICAL, MATCH_FUNCTIONS, PHYSICAL
from spectre.language.types import Type
from spectre.language.user.annotations import (
    Vectorized,
    columns_named,
    required,
    signature_of,
    type_named,
)
from spectre.language.user.compiled import Compiled

RESERVED = frozenset([*AGGREGATES, *LOGICAL, *PHYSICAL, *MATCH_FUNCTIONS])


@dataclass(frozen=True, eq=False)
class Function:
    """Made by `spectre.function`. Calling it calls the function as it was given."""

    _call: Callable[..., Any]
    _result: Type | None
    _vectorized: Vectorized

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for the same function, declared twice."""
        return self._call, self._result, self._vectorized

    @cached_property
    def _signature(self) -> inspect.Signature | None:
        return signature_of(self._call)

    def _annotation(self, position: int) -> object:
        parameters = list(self._signature.parameters.values()) if self._signature else []
        return required(parameters[position].annotation) if position < len(parameters) else None


def mismatch(declared: Function, count: int) -> str | None:
    """Why it cannot be called with so many arguments."""
    call = declared._call
    try:
        if isinstance(call, Compiled):
            call.check_count(count)
        elif isinstance(call, np.ufunc) and count != call.nin:
            return f"it takes {call.nin}"
        elif declared._signature:
            declared._signature.bind(*range(count))
    except TypeError as error:
        return str(error)
    return "a vectorized function needs a column" if declared._vectorized and not count else None


@overload
def function(fn: object, /, *, returns: object = ..., vectorized: Vectorized = ...) -> Function: ...
@overload
def function(
    *, returns: object = ..., vectorized: Vectorized = ...
) -> Callable[[object], Function]: ...
def function(
    fn: object = None, /, *, returns: object = None, vectorized: Vectorized = None
) -> Function | Callable[[object], Function]:
    """Says what a function's annotations do not. Without `fn`, it is a decorator.

    `returns` is an Arrow type, or one of bool, int, float, str, bytes and the classes of datetime.
    A `vectorized` function takes and returns whole columns, of "arrow", "numpy" or "pandas".
    """
    if fn is None:
        return partial(function, returns=returns, vectorized=vectorized)
    if vectorized not in (None, "arrow", "numpy", "pandas"):
        raise QueryError(f"vectorized is 'arrow', 'numpy' or 'pandas', not {vectorized!r}")
    result = type_named(returns)
    if returns is not None and result is None:
        advice = "name bool, int, float, str, bytes, a class of datetime, or a plain Arrow type"
        raise QueryError(f"a function cannot return {returns!r}; {advice}")
    if isinstance(fn, Function):
        return Function(fn._call, result or fn._result, vectorized or fn._vectorized)
    if (scipy := sys.modules.get("scipy")) and isinstance(fn, scipy.LowLevelCallable):
        if vectorized:
            raise QueryError("a compiled function takes one row at a time; leave vectorized out")
        return Function(Compiled.of(fn), result, None)
    if not callable(fn):
        raise QueryError(f"a {type(fn).__name__} is no function")
    if signature := signature_of(fn):
        result = result or type_named(required(signature.return_annotation))
        first = next(iter(signature.parameters.values()), None)
        vectorized = vectorized or columns_named(first and first.annotation)
    return Function(fn, result, vectorized or ("numpy" if isinstance(fn, np.ufunc) else None))


def declare(given: Mapping[str, object] | None) -> dict[str, Function]:
    """By their names in lower case."""
    if not isinstance(given, Mapping | None):
        kind = type(given).__name__
        raise QueryError(f"functions maps names to functions; it cannot be a {kind}")
    declared: dict[str, Function] = {}
    for name, fn in (given or {}).items():
        if not isinstance(name, str) or not name.isidentifier():
            raise QueryError(f"{name!r} cannot name a function; use letters, digits and _")
        key = name.lower()
        if key in RESERVED:
            raise QueryError(f"{name.upper()} is part of the language; rename the function")
        if key in declared:
            raise QueryError(f"two functions are named {key}, since letter case does not count")
        try:
            if fn is None:
                raise QueryError("None is no function")
            declared[key] = function(fn)
        except QueryError as error:
            raise QueryError(f"functions[{name!r}]: {error.message}") from None
    return declared
