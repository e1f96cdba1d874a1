"""Finds, while the graph is built, mistakes that Spark would meet later or not at all."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import DataType, NumericType, StructField, StructType

from spectre.errors import QueryError
from spectre.flow.runtime.columns import HIDDEN
from spectre.spark.cluster.failures import first_line
from spectre.spark.cluster.workers import context_of
from spectre.spark.versions import may_mention, nullable, parse_type


@contextmanager
def building() -> Iterator[None]:
    """What Spark finds wrong with a step is a mistake in the graph."""
    try:
        yield
    except PySparkException as error:
        raise QueryError(first_line(error)) from error


def data_type(given: DataType | str) -> DataType:
    if not isinstance(given, DataType | str):
        raise QueryError(f"a type is one of Spark's, or a text such as 'double', not {given!r}")
    with building():
        return parse_type(given) if isinstance(given, str) else given


def row_type(given: StructType | str) -> StructType:
    found = data_type(given)
    if not isinstance(found, StructType):
        raise QueryError(f"a schema names its columns, as in 'n long, top double', not {given!r}")
    return nullable(found)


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


def check_callable(function: object, step: str) -> None:
    if not callable(function):
        raise QueryError(f"{step} takes a function, not {function!r}")


def check_streamable(frame: DataFrame) -> None:
    """Spark's own check, which it would make at the start. Spark Connect does not offer it."""
    if not frame.isStreaming or not (context := context_of(frame.sparkSession)):
        return
    sql = context._jvm.org.apache.spark.sql
    plan = frame._jdf.queryExecution().analyzed()
    try:
        checker = sql.catalyst.analysis.UnsupportedOperationChecker
        checker.checkForStreaming(plan, sql.streaming.OutputMode.Append())
    except AnalysisException as error:
        raise QueryError(f"Spark cannot stream this: {first_line(error)}") from None


def refuse_watermark(frame: DataFrame) -> None:
    if _has_operator(frame, "EventTimeWatermark"):
        raise QueryError(
            "Spark cannot stream a source that has a watermark already; leave out withWatermark, "
            "or go on from the flow that made this DataFrame"
        )


def refuse_window_functions(frame: DataFrame, computed: Sequence[Column]) -> None:
    if not any(may_mention(each, r"\bover\b") for each in computed):
        return
    bare = frame.sparkSession.createDataFrame([], frame.schema)
    if _has_operator(bare.select(*computed), "Window"):
        raise QueryError("select sees one row at a time; for OVER, use a window, or sort and scan")


def refuse_collations(fields: Iterable[StructField]) -> None:
    """Python, the matcher and Spark's state store all go by the bytes."""
    for field in fields:
        if " collate " in field.dataType.simpleString():
            raise QueryError(f"{field.name!r} has a collation; first COLLATE it to UTF8_BINARY")


def check_alike(step: str, name: str, one: DataType, other: DataType) -> None:
    are_numbers = isinstance(one, NumericType) and isinstance(other, NumericType)
    kinds = {one.simpleString(), other.simpleString()} - {"void"}
    if len(kinds) > 1 and not are_numbers:
        raise QueryError(
            f"in this {step}, {name!r} is both {' and '.join(sorted(kinds))}; cast one"
        )


def _has_operator(frame: DataFrame, name: str) -> bool:
    with redirect_stdout(io.StringIO()) as plan:
        frame.explain(extended=True)
    return bool(re.search(rf"^\W*{name} ", plan.getvalue(), re.MULTILINE))
