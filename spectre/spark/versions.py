"""All that differs among Spark 3.5, 4.0, 4.1, 4.2 and 4.3, classic and Connect."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeGuard

import pyarrow as pa
import pyspark
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql import types as st
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from spectre.errors import QueryError
from spectre.spark.cluster.workers import context_of
from spectre.spark.tables import mapped

Release = tuple[int, ...]


def _release(version: str) -> Release:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


_PYSPARK = _release(pyspark.__version__)
JAVA = "Java 17 or later" if _PYSPARK >= (4, 0) else "Java 8, 11 or 17"
_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_ARROW_OPTIONS: dict[str, Any] = {
    name: value
    for name, value in [("timezone", "UTC"), ("error_on_duplicated_field_names_in_struct", True)]
    if name in inspect.signature(to_arrow_type).parameters
}

if TYPE_CHECKING or _PYSPARK >= (4, 0):
    from pyspark.sql.streaming.stateful_processor import StatefulProcessor as StatefulProcessor
else:
    StatefulProcessor = object


def _has(spark: SparkSession, release: Release) -> bool:
    """Under Spark Connect, the server may be older than the client."""
    return release <= _PYSPARK and release <= _release(spark.version)


def _is_old_connect(value: object, kind: type) -> bool:
    """In 3.5, the classes of Spark Connect do not derive from the classic ones."""
    module = kind.__module__.replace("pyspark.sql.", "pyspark.sql.connect.")
    found = (type(value).__module__, type(value).__name__)
    return _PYSPARK < (4, 0) and found == (module, kind.__name__)


def is_dataframe(value: object) -> TypeGuard[DataFrame]:
    return isinstance(value, DataFrame) or _is_old_connect(value, DataFrame)


def is_column(value: object) -> TypeGuard[Column]:
    return isinstance(value, Column) or _is_old_connect(value, Column)


def may_mention(column: Column, pattern: str) -> bool:
    """Spark Connect 3.5 cannot print every column."""
    return _is_old_connect(column, Column) or bool(re.search(pattern, str(column), re.IGNORECASE))


def sql_takes_frames(spark: SparkSession) -> bool:
    """Whether `spark.sql` has keyword arguments."""
    return not _is_old_connect(spark, SparkSession)


def parse_type(text: str) -> st.DataType:
    if _PYSPARK >= (4, 0):
        return st.DataType.fromDDL(text)
    spark: Any = SparkSession.active()
    if _is_old_connect(spark, SparkSession):
        parsed: st.DataType = spark.client._analyze(method="ddl_parse", ddl_string=text).parsed
        return parsed
    return st._parse_datatype_string(text)


def nullable(schema: st.StructType) -> st.StructType:
    """As `toNullable` of 4.0."""

    def inside(kind: st.DataType) -> st.DataType:
        if isinstance(kind, st.ArrayType):
            return st.ArrayType(inside(kind.elementType))
        if isinstance(kind, st.MapType):
            return st.MapType(inside(kind.keyType), inside(kind.valueType))
        return nullable(kind) if isinstance(kind, st.StructType) else kind

    return st.StructType(
        [st.StructField(x.name, inside(x.dataType), True, x.metadata) for x in schema]
    )


def arrow_type(kind: st.DataType, zone: str) -> pa.DataType:
    """With its instants in `zone`. Raises Spark's error if Arrow cannot carry it."""
    in_utc = to_arrow_type(kind, **_ARROW_OPTIONS)
    return mapped(in_utc, lambda x: pa.timestamp(x.unit, zone) if getattr(x, "tz", None) else x)


def frame_of(spark: SparkSession, numbers: pa.Table) -> DataFrame:
    """Of a small table of integers. In 3.5, `createDataFrame` would start a Python worker."""
    if _PYSPARK >= (4, 0):
        return spark.createDataFrame(numbers)
    kind = st.ArrayType(from_arrow_schema(numbers.schema)).simpleString()
    rows = sf.from_json(sf.lit(json.dumps(numbers.to_pylist())), kind)
    return spark.range(0, 1, 1, 1).select(sf.inline(rows))


def repartition_by_id(frame: DataFrame, count: int, column: str) -> DataFrame:
    """Each row goes to the partition whose number is in `column`."""
    if _has(frame.sparkSession, (4, 1)):
        return frame.repartitionById(count, column)
    keys = ",".join(str(_unhashed(number)) for number in range(count))
    return frame.repartition(
        count, sf.expr(f"CAST(split('{keys}', ',') AS ARRAY<INT>)[`{column}`]")
    )


def _unhashed(hashed: int) -> int:
    """The INT that has this hash in Spark: 32-bit MurmurHash3 with seed 42, run backwards."""

    def divided(x: int, factor: int) -> int:
        return x * pow(factor, -1, 2**32) % 2**32

    def rotated(x: int, bits: int) -> int:
        return (x >> bits | x << 32 - bits) % 2**32

    x = divided(hashed ^ hashed >> 16, 0xC2B2AE35)
    x = divided(x ^ x >> 13 ^ x >> 26, 0x85EBCA6B)
    x = rotated(divided((x ^ x >> 16 ^ 4) - 0xE6546B64, 5), 13) ^ 42
    x = divided(rotated(divided(x, 0x1B873593), 15), 0xCC9E2D51)
    return x - (x >> 31 << 32)


@contextmanager
def bounding_batches(spark: SparkSession, rows: int) -> Iterator[None]:
    """For rows of megabytes: 3.5 bounds only the rows of a batch for Python, and not its bytes."""
    if _has(spark, (4, 0)):
        yield
        return
    usual = str(spark.conf.get(_BATCH_ROWS))
    spark.conf.set(_BATCH_ROWS, str(rows))
    try:
        yield
    finally:
        # Another thread's run may have set it, and then restores it too.
        if usual != str(rows):
            spark.conf.set(_BATCH_ROWS, usual)


@contextmanager
def trusting_row_sizes(spark: SparkSession, are_short: bool) -> Iterator[None]:
    """From 4.0, Spark sizes a batch for Python after each row, which takes longer than writing it.

    A local property turns that off for this thread's jobs alone, and yields to the user's setting.
    """
    context = context_of(spark)
    if not (are_short and context and _has(spark, (4, 0))):
        yield
        return
    usual = context.getLocalProperty(_BATCH_BYTES)
    if 0 < int(str(spark.conf.get(_BATCH_ROWS))) <= 1 << 16:
        context.setLocalProperty(_BATCH_BYTES, str(2**31 - 1))
    try:
        yield
    finally:
        context.setLocalProperty(_BATCH_BYTES, usual)


def checkpoint_folder(spark: SparkSession) -> str | None:
    """As a setting gives it. That is the only way under Spark Connect."""
    return spark.conf.get("spark.checkpoint.dir", None) if _has(spark, (4, 0)) else None


def local_checkpoint(frame: DataFrame, replicas: int) -> DataFrame:
    """3.5 keeps one replica. Its Connect has no checkpoints, so there the client keeps the rows."""
    spark = frame.sparkSession
    if _has(spark, (4, 0)):
        return frame.localCheckpoint(True, StorageLevel(True, True, False, False, replicas))
    if "connect" in type(frame).__module__:
        return spark.createDataFrame(frame.collect(), frame.schema)
    return frame.localCheckpoint(True)


def check_transform_with_state(spark: SparkSession, step: str) -> None:
    if not _has(spark, (4, 1)):
        found = ".".join(map(str, min(_PYSPARK, _release(spark.version))))
        raise QueryError(
            f"Spark {found} cannot stream {step}, which needs the transformWithState of Spark 4.1 "
            "or later; run the flow in batch, or stream a pattern with match_recognize"
        )
    try:
        import_module("pyspark.sql.streaming.proto.StateMessage_pb2")
    except Exception as error:  # protobuf has an error of its own for this.
        raise QueryError(
            f"to stream {step}, Spark needs protobuf 6.33 or later, on the driver and on every "
            f"executor: {error}"
        ) from error
