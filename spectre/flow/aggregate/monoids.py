"""Aggregates in Python whose order cannot matter: commutative monoids."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from pyspark.sql.types import DataType

from spectre.errors import QueryError
from spectre.flow.aggregate.plain import decode, encode
from spectre.flow.runtime.columns import Values

_TRIALS = 200


class Algebra(Protocol):
    """Partial, reduce and final. None of them changes its arguments."""

    def fold(self, values: Sequence[Any], signs: Sequence[int]) -> Any: ...
    def merge(self, partials: Sequence[Any]) -> Any: ...
    def finish(self, partial: Any) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Monoid:
    """An aggregate of your own. `check_monoid` tests its laws.

    `lift` makes a value of a row, a dict of `columns` (by default, all). `combine` is associative
    and commutative, has the identity `zero`, and changes neither argument. `finish` makes the
    result, of `type`. With an `inverse`, rows can be retracted. Values are plain data.
    """

    zero: Any
    lift: Callable[[Values], Any]
    combine: Callable[[Any, Any], Any]
    type: DataType | str
    finish: Callable[[Any], Any] | None = None
    inverse: Callable[[Any], Any] | None = None
    columns: Sequence[str] | None = None


@dataclass(frozen=True)
class UsersAlgebra:
    monoid: Monoid

    def fold(self, values: Sequence[Any], signs: Sequence[int]) -> Any:
        lift, inverse = self.monoid.lift, self.monoid.inverse
        signed = zip(map(lift, values), signs, strict=True)
        return self.merge([inverse(x) if inverse and sign < 0 else x for x, sign in signed])

    def merge(self, partials: Sequence[Any]) -> Any:
        return reduce(self.monoid.combine, partials, self.monoid.zero)

    def finish(self, partial: Any) -> Any:
        return self.monoid.finish(partial) if self.monoid.finish else partial


def check_monoid(monoid: Monoid, rows: Iterable[Values], *, seed: int = 0) -> None:
    """Raises `QueryError`, with the values, if a law fails on these rows or their combinations.

    Floats may differ in their last digits.
    """
    values, chance = [monoid.lift(row) for row in rows], random.Random(seed)
    if not values:
        raise QueryError("check_monoid needs at least one row")

    def combine(a: Any, b: Any) -> Any:
        copies = deepcopy(a), deepcopy(b)
        result = monoid.combine(*copies)
        if not _same(copies, (a, b)):
            raise QueryError(f"combine changes its arguments, for {a!r} and {b!r}")
        return decode(encode(result))

    def laws(a: Any, b: Any, c: Any) -> Iterator[tuple[str, Any, Any]]:
        yield "zero is no identity", combine(monoid.zero, a), a
        yield "combine is not commutative", combine(a, b), combine(b, a)
        yield "combine is not associative", combine(combine(a, b), c), combine(a, combine(b, c))
        if monoid.inverse:
            yield "inverse does not undo", combine(combine(a, b), monoid.inverse(b)), a

    for _ in range(_TRIALS):
        a, b, c = (reduce(combine, chance.choices(values, k=chance.randint(1, 3))) for _ in "abc")
        for fault, one, other in laws(a, b, c):
            if not _same(one, other):
                raise QueryError(f"{fault}: {one!r} is not {other!r}, for {a!r}, {b!r} and {c!r}")


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, abs_tol=1e-9) or (a != a and b != b)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    return bool(a == b)
