"""Finds, while the graph is built, what Spark would refuse later or answer in more than one way."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import DataType, NumericType, StructField

from spectre.errors import QueryError
from spectre.spark.cluster.workers import context_of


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
        reason = str(error).strip().partition("\n")[0]
        raise QueryError(f"Spark cannot stream this: {reason}") from None


def refuse_watermark(frame: DataFrame) -> None:
    if _has_operator(frame, "EventTimeWatermark"):
        raise QueryError(
            "Spark cannot stream a source that has a watermark already; leave out withWatermark, "
            "or go on from the flow that made this DataFrame"
        )


def refuse_window_functions(frame: DataFrame, computed: Sequence[Column]) -> None:
    if not any(re.search(r"\bover\b", str(each), re.IGNORECASE) for each in computed):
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
