"""`match_recognize` on a streaming DataFrame.

    tasks pack rows by bucket -> shuffle -> a stream for each bucket, in the state store -> unpack

Rows cross the shuffle and pandas as Arrow bytes, which is faster and changes no value. Spark's own
watermark is not used: it drops late rows, and lags by a micro-batch. Instead, every task tells
every bucket the latest time that it saw, so time-outs fire in buckets that got no event.
"""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import ByteType, StructField, StructType

from spectre.errors import QueryError
from spectre.spark.bootstrap import declaring_functions, map_in_arrow
from spectre.spark.job import Job
from spectre.spark.parcels import unpack
from spectre.spark.streaming_buckets import LATE, Buckets, Options
from spectre.spark.types import check_carried, spark_schema
from spectre.stream.changes import CHANGE

_PACKED = "bucket int, task int, part int, events binary, latest string"
_STATE = "buckets int, snapshot binary, updated long"


def match_stream(df: DataFrame, job: Job, options: Options) -> DataFrame:
    buckets = Buckets.checked(job, options)
    columns = buckets.schema.names
    check_carried(df.schema, columns)
    fields = list(spark_schema(job.engine.plan, df.schema))
    if options.late == "repair":
        fields.append(StructField(CHANGE.name, ByteType()))
    if buckets.sets_aside:
        if LATE in (field.name.casefold() for field in fields):
            raise QueryError(f"late events come in a column named {LATE}; rename the result's own")
        whole = StructType([StructField(field.name, field.dataType) for field in df.schema])
        fields.append(StructField(LATE, whole))

    # By position, so that no name is ever parsed.
    numbered = df.toDF(*(f"c{index}" for index in range(len(job.schema))))
    events = numbered.select(*(f"c{job.schema.names.index(name)}" for name in columns))
    packed = map_in_arrow(events, buckets.pack, _PACKED)
    timeout = "NoTimeout" if options.idle is None else "ProcessingTimeTimeout"
    with declaring_functions(df.sparkSession):
        matched = packed.groupBy("bucket").applyInPandasWithState(
            buckets.update, "matches binary", _STATE, "append", timeout
        )
    return map_in_arrow(matched, _unpack, StructType(fields))


def _unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for packed in batch.column(0):
            yield from unpack(packed.as_py()).to_batches()
