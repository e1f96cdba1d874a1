"""From a batch DataFrame to its matches."""

from __future__ import annotations

from functools import partial

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from spectre.errors import DataError
from spectre.spark.cluster.failures import first_line
from spectre.spark.cluster.spark_cluster import SparkCluster
from spectre.spark.delivery import execute
from spectre.spark.input.frames.catalyst import NoScanError
from spectre.spark.input.frames.crossing import match_crossing
from spectre.spark.input.frames.plans import scan_of
from spectre.spark.input.frames.scanned import table_of
from spectre.spark.input.frames.spark_sql import has_spark_sql
from spectre.spark.input.parquet.routes import match_parquet
from spectre.spark.input.parquet.table import ParquetTable
from spectre.spark.job import Job
from spectre.spark.results import Results
from spectre.spark.routes import match_narrowed
from spectre.spark.types import check_carried, output_of


def match_dataframe(job: Job, df: DataFrame) -> DataFrame:
    check_carried(df.schema, job.columns)
    schema = output_of(job, df.schema)
    return execute(df.sparkSession, job, partial(_match, job, df)).frame(df.sparkSession, schema)


def _scanned(job: Job, df: DataFrame) -> ParquetTable:
    try:
        return table_of(scan_of(df, job))
    except (Py4JError, PySparkException) as error:  # A vendor's Spark may have other internals.
        raise NoScanError(f"its plan cannot be read ({first_line(error)})") from error


def _match(job: Job, df: DataFrame, cluster: SparkCluster) -> Results:
    try:
        results = match_parquet(job, cluster, _scanned(job, df))
    except NoScanError as error:
        reason = str(error)
    except DataError as error:
        if error.file is None:
            raise
        reason = f"of {error}"  # Spark may well be able to read it, or else says why not.
    else:
        results.route = f"the tasks read the DataFrame's files: {results.route}"
        return results
    results = match_narrowed(job, partial(match_crossing, cluster, df), has_spark_sql)
    results.route = f"Spark computed the DataFrame, because {reason}: {results.route}"
    return results
