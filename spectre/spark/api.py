"""`match_recognize` and `match_files`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from spectre.errors import DataError, QueryError
from spectre.spark.cluster.failures import explaining_failures
from spectre.spark.rule_job import job_for

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from spectre.engine.execution import Strategy
    from spectre.query import Query
    from spectre.rules.rule_set import RuleSet
    from spectre.spark.input.paths import Path
    from spectre.stream.progress import LatePolicy


def match_recognize(
    df: DataFrame,
    query: Query | str | RuleSet,
    *,
    ranges: int | None = None,
    workers: int | None = None,
    strategy: Strategy = "auto",
    as_of: object = None,
    lateness: object = None,
    late: LatePolicy = "error",
    retention: object = None,
    idle: object = None,
    source_column: str | None = None,
    sources: Iterable[int | str] | None = None,
    retune: bool = False,
    max_ahead: object = None,
    on_error: Literal["raise", "skip"] = "raise",
    early: float | None = None,
    learn: Sequence[str] = (),
) -> DataFrame:
    """The matches of `query` in `df`, exactly as `Query.run` finds them. It runs at once.

    A rule set gives its matches combined, in the columns `rule` and `match`.

    `ranges` is the number of ranges that a long partition is cut into, and of buckets for keys; by
    default it follows the cluster and the data. `workers` and `strategy` are those of a task.
    `as_of` is that of `Query.run`; a time without a zone is in the session's.

    A streaming `df` gives a streaming result. `lateness`, `late`, `retention`, `max_ahead` and
    `on_error` are then those of `Query.stream`, and what they set aside comes in a column `late`.
    After `idle` without any event the watermark follows the wall clock.
    With `source_column`, such as Kafka's partition, it follows the slowest value of that column,
    and waits for the first event of each of `sources`. A checkpoint is updated to the rules that it
    is started with; for one query, only with `retune`, as in `Query.restore`.

    With `early`, a stream also gives each window once it is so likely to match, and later its
    verdict, in further columns. The forecasts also `learn` from the latest values of these columns.
    """
    from spectre.spark.input.frames.routes import match_dataframe
    from spectre.spark.streaming.patterns import match_stream
    from spectre.spark.types import arrow_schema, for_spark, queries_on_session
    from spectre.spark.versions import is_dataframe
    from spectre.stream.forecast.early import Early
    from spectre.stream.progress import Lateness

    if not is_dataframe(df):
        raise DataError(f"a {type(df).__name__} is no Spark DataFrame; Query.run takes tables")
    if not df.isStreaming and (lateness, late, retention, idle) != (None, "error", None, None):
        raise QueryError("lateness, late, retention and idle are for a streaming DataFrame")
    if not df.isStreaming and (source_column is not None or sources is not None):
        raise QueryError("source_column and sources are for a streaming DataFrame")
    if not df.isStreaming and (max_ahead is not None or on_error != "raise"):
        raise QueryError("max_ahead and on_error are for a streaming DataFrame; a batch has TRY")
    if not df.isStreaming and retune:
        raise QueryError("retune is for a streaming DataFrame, which has a checkpoint")
    if (alerts := Early.checked(early, learn, late)) and not df.isStreaming:
        raise QueryError("early is for a streaming DataFrame; `spectre forecast` replays a history")
    if df.isStreaming and as_of is not None:
        raise QueryError("as_of is for a batch DataFrame; a stream holds back by its watermark")
    with explaining_failures():
        job = job_for(
            queries_on_session(df.sparkSession, query),
            arrow_schema(df),
            ranges,
            workers,
            strategy=strategy,
            convert=for_spark,
            as_of=as_of,
        )
        if df.isStreaming:
            options = Lateness(lateness, late, retention, max_ahead)
            return match_stream(
                job,
                df,
                options,
                idle,
                source_column,
                sources,
                retune=retune,
                on_error=on_error,
                early=alerts,
            )
    return match_dataframe(job, df)


def match_files(
    spark: SparkSession,
    paths: Path | Iterable[Path],
    query: Query | str | RuleSet,
    *,
    ranges: int | None = None,
    workers: int | None = None,
    strategy: Strategy = "auto",
    as_of: object = None,
) -> DataFrame:
    """As `match_recognize`, on files that the tasks read themselves: far faster than a DataFrame.

    `paths` names whatever `spectre run` reads: files, folders, lake tables or globs, local or in an
    object store. The command's notes come as warnings.
    """
    from spectre.spark.delivery import execute
    from spectre.spark.input.files import match_source
    from spectre.spark.input.paths import open_paths
    from spectre.spark.types import for_spark, in_session_zone, output_of, queries_on_session

    queries = queries_on_session(spark, query)
    with open_paths(paths, queries) as source:
        seen = in_session_zone(spark, source.schema, source.int96_fields)
        job = job_for(
            queries, seen, ranges, workers, strategy=strategy, convert=for_spark, as_of=as_of
        )
        schema = output_of(job)
        matches = execute(spark, job, lambda cluster: match_source(job, cluster, source))
    return matches.frame(spark, schema)
