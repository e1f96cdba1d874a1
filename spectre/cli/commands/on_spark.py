"""`spectre run --master`"""

from __future__ import annotations

import pyarrow as pa

from spectre.engine.execution import Strategy
from spectre.files.queries import Queries
from spectre.files.source import Source
from spectre.spark import SparkStats, session
from spectre.spark.delivery import execute, start_workers
from spectre.spark.input.files import match_source
from spectre.spark.rule_job import job_for


def run_on_spark(
    queries: Queries,
    source: Source,
    *,
    master: str,
    ranges: int | None,
    workers: int | None,
    strategy: Strategy,
    as_of: object,
) -> tuple[pa.RecordBatchReader, SparkStats]:
    """The matches never become rows of Spark, so they keep the types that it lacks."""
    job = job_for(queries, source.schema, ranges, workers, strategy=strategy, as_of=as_of)
    spark = session(master)
    start_workers(spark)
    matches = execute(spark, job, lambda cluster: match_source(job, cluster, source))
    return pa.RecordBatchReader.from_batches(job.output_schema, matches.batches()), matches.stats
