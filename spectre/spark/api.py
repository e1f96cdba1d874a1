"""`match_recognize` and `match_files`."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spectre.engine.execution import count_workers
from spectre.errors import DataError, QueryError
from spectre.query import Query, compile, compiled_of
from spectre.spark import job as jobs
from spectre.spark.job import Job
from spectre.spark.layouts import plain_schema
from spectre.spark.results import Results, SparkStats

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from spectre.spark.cluster import SparkCluster
    from spectre.spark.locations import Path
    from spectre.stream.progress import LatePolicy

_MOST_RANGES = 1 << 20
_STATS = "_spectre_stats"


def match_recognize(
    df: DataFrame,
    query: Query | str,
    *,
    ranges: int | None = None,
    workers: int | None = None,
    lateness: object = None,
    late: LatePolicy = "error",
    retention: object = None,
    idle: object = None,
) -> DataFrame:
    """The matches of `query` in `df`, exactly as `Query.run` finds them. It runs at once.

    `ranges` is the number of ranges that a stream is cut into, and of buckets for keys; by default
    it follows the cluster and the data. `workers` is the number of threads in a task.

    A streaming `df` gives a streaming result. `lateness`, `late` and `retention` are then those of
    `Query.stream`, and after `idle` without any event the watermark follows the wall clock.
    """
    from pyspark.sql import DataFrame

    from spectre.spark.blocks import pack_blocks
    from spectre.spark.bootstrap import explaining_failures
    from spectre.spark.delivery import execute
    from spectre.spark.routes import match_blocks
    from spectre.spark.types import arrow_schema, check_carried, for_spark, spark_schema

    if not isinstance(df, DataFrame):
        raise DataError(f"a {type(df).__name__} is no Spark DataFrame; Query.run takes tables")
    if not df.isStreaming and (lateness, late, retention, idle) != (None, "error", None, None):
        raise QueryError("lateness, late, retention and idle are for a streaming DataFrame")
    with explaining_failures():
        job = make_job(query, arrow_schema(df), ranges, workers, convert=for_spark)
        if df.isStreaming:
            from spectre.spark.streaming import match_stream
            from spectre.spark.streaming_buckets import Options

            return match_stream(df, job, Options(lateness, late, retention, idle))
    check_carried(df.schema, job.columns)
    schema = spark_schema(job.engine.plan, df.schema)
    # By position, so that no name is ever parsed.
    numbered = df.toDF(*(f"c{index}" for index in range(len(job.schema))))
    events = numbered.select(*(f"c{job.schema.names.index(name)}" for name in job.columns))

    def match(cluster: SparkCluster) -> Results:
        results = Results()
        match_blocks(
            job, cluster, lambda: cluster.ingest(events, partial(pack_blocks, job)), results
        )
        return results

    matches = execute(df.sparkSession, job, match)
    return with_stats(matches.frame(df.sparkSession, schema), matches.stats)


def match_files(
    spark: SparkSession,
    paths: Path | Iterable[Path],
    query: Query | str,
    *,
    ranges: int | None = None,
    workers: int | None = None,
) -> DataFrame:
    """As `match_recognize`, on files that the tasks read themselves: far faster than a DataFrame.

    `paths` names files, folders or globs. Local ones may hold whatever `spectre run` reads. A URI,
    of any file system that pyarrow has, holds Parquet.
    """
    from spectre.spark.delivery import execute
    from spectre.spark.files import match_source
    from spectre.spark.locations import legacy_instants, open_paths
    from spectre.spark.types import for_spark, in_session_zone, spark_schema

    with open_paths(paths) as source:
        seen = in_session_zone(spark, source.schema, legacy_instants(source))
        job = make_job(query, seen, ranges, workers, convert=for_spark)
        schema = spark_schema(job.engine.plan)
        matches = execute(spark, job, lambda cluster: match_source(job, cluster, source))
    return with_stats(matches.frame(spark, schema), matches.stats)


def stats(matches: DataFrame) -> SparkStats:
    """The statistics of the run that made `matches`, from all its executors."""
    found = getattr(matches, "__dict__", {}).get(_STATS)
    if not isinstance(found, SparkStats):
        raise DataError(
            "stats takes the very DataFrame that match_recognize, match_files or sql gave, "
            "from a batch run of a pattern"
        )
    return found


def make_job(
    query: Query | str, schema: pa.Schema, ranges: int | None, workers: int | None, **rest: Any
) -> Job:
    """Raises what is wrong with the query or the options, before anything runs."""
    if ranges is not None:
        is_count = hasattr(ranges, "__index__") and not isinstance(ranges, bool)
        if not is_count or not 1 <= ranges <= _MOST_RANGES:
            raise QueryError(f"ranges is None or from 1 to {_MOST_RANGES}, not {ranges!r}")
        ranges = operator.index(ranges)
    workers = None if workers is None else count_workers(workers)
    query = query if isinstance(query, Query) else compile(query)
    compiled_of(query).engine(plain_schema(schema))
    if not schema:
        raise DataError("the input has no columns")
    return Job(query, plain_schema(schema), ranges, workers, sizes=jobs.SIZES, **rest)


def with_stats(frame: DataFrame, figures: SparkStats) -> DataFrame:
    frame.__dict__[_STATS] = figures
    return frame
