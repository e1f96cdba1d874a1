"""A batch DataFrame. Its rows cross from the JVM once, and only in the columns that are needed."""

from __future__ import annotations

from functools import partial

from pyspark.sql import DataFrame

from spectre.spark.blocks.packing import pack_blocks
from spectre.spark.cluster.spark_cluster import SparkCluster
from spectre.spark.delivery import execute
from spectre.spark.job import Job
from spectre.spark.results import Results
from spectre.spark.routes import match_blocks
from spectre.spark.types import check_carried, spark_schema


def match_dataframe(job: Job, df: DataFrame) -> DataFrame:
    check_carried(df.schema, job.columns)
    schema = spark_schema(job.engine.plan, df.schema)

    def match(cluster: SparkCluster) -> Results:
        packed = cluster.ingest(df, job.columns, partial(pack_blocks, job))
        return match_blocks(job, cluster, packed)

    return execute(df.sparkSession, job, match).frame(df.sparkSession, schema)
