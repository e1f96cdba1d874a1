"""The aggregates, each as parts that reduce in any order, and a final expression over those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as sf
from pyspark.sql import types as st

from spectre.errors import QueryError
from spectre.flow.aggregate.holistic import Bag, Distinct, ExactSum
from spectre.flow.aggregate.monoids import Algebra, Monoid, UsersAlgebra
from spectre.flow.runtime.checks import data_type


@dataclass(frozen=True)
class Aggregate:
    """Made by `count`, `sum` and the like. All of them pass over NULLs."""

    _function: str
    _column: str | None


def spelled(aggregate: Aggregate) -> tuple[str, str | None]:
    """Its function and its column, as `Aggregate` takes them."""
    return aggregate._function, aggregate._column


def count(column: str | None = None) -> Aggregate:
    """The number of rows, or of a column's values."""
    return Aggregate("count", column)


def sum(column: str) -> Aggregate:
    """A long, a double, or a decimal of 38 digits."""
    return Aggregate("sum", column)


def mean(column: str) -> Aggregate:
    """A double."""
    return Aggregate("mean", column)


def min(column: str) -> Aggregate:
    """The first value in Spark's order."""
    return Aggregate("min", column)


def max(column: str) -> Aggregate:
    """The last value in Spark's order, in which NaN is above every number."""
    return Aggregate("max", column)


def median(column: str) -> Aggregate:
    """Exact, and a double: of an even number of values, the mean of the middle two."""
    return Aggregate("median", column)


def distinct_count(column: str) -> Aggregate:
    """Exact."""
    return Aggregate("distinct_count", column)


@dataclass(frozen=True)
class Part:
    reduce: str | Algebra
    """One of Spark's functions, or an algebra, whose partials Spark carries as bytes."""
    type: st.DataType
    """Of the partial, or of an algebra's result."""
    lift: Callable[[Column, Column], Column] = lambda value, sign: value


@dataclass(frozen=True)
class Recipe:
    parts: Sequence[Part]
    final: Callable[..., Column] = lambda part: part


COUNT = Part("sum", st.LongType(), lambda value, sign: sf.when(value.isNull(), 0).otherwise(sign))
_DIGITS_OF_A_NEGATION = 34  # Spark rounds it to so many.
_NESTED = ("array", "map", "struct", "variant")


def recipe(aggregate: Aggregate | Monoid, of: st.DataType, has_changes: bool) -> Recipe:
    if isinstance(aggregate, Monoid):
        if has_changes and not aggregate.inverse:
            raise QueryError("a monoid needs an inverse to take retractions")
        return Recipe([Part(UsersAlgebra(aggregate), data_type(aggregate.type))])
    function = aggregate._function
    if function == "count":
        return Recipe([COUNT])
    needs_number = function in ("sum", "mean", "median")
    if of.typeName() in _NESTED or (needs_number and not isinstance(of, st.NumericType)):
        raise QueryError(f"{function} cannot take {aggregate._column!r}, a {of.simpleString()}")
    if function == "median":
        return Recipe([Part(Bag(function), st.DoubleType())])
    if function == "distinct_count":
        return Recipe([Part(Bag(function) if has_changes else Distinct(), st.LongType())])
    if function in ("min", "max"):
        return Recipe([Part(Bag(function) if has_changes else function, of)])
    return _summing(function, of, has_changes)


def _summing(function: str, of: st.DataType, has_changes: bool) -> Recipe:
    wide: st.DataType = st.DoubleType()
    if isinstance(of, st.DecimalType):
        wide = st.DecimalType(38, of.scale)
        if has_changes and of.precision > _DIGITS_OF_A_NEGATION:
            result = wide if function == "sum" else st.DoubleType()
            return Recipe([Part(ExactSum(function, of.scale), result)])
    elif isinstance(of, st.IntegralType):
        wide = st.LongType() if function == "sum" else st.DecimalType(38, 0)
    elif has_changes:
        return Recipe([Part(ExactSum(function), wide)])
    total = Part(
        "sum", wide, lambda x, sign: sf.when(sign < 0, -x.cast(wide)).otherwise(x.cast(wide))
    )
    if function == "mean":
        return Recipe([total, COUNT], lambda x, n: sf.when(n > 0, x.cast("double") / n))
    return (
        Recipe([total, COUNT], lambda x, n: sf.when(n > 0, x)) if has_changes else Recipe([total])
    )
