"""Spark computes the rows, and they cross to Python once: the fewest, in the fewest columns."""

from __future__ import annotations

import uuid
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StringType

from spectre.engine.narrowing.row_tests import logical
from spectre.engine.narrowing.usable_rows import usable_rows
from spectre.language.expressions import ColumnValue, Constant, Expr, Kind
from spectre.language.types import type_of
from spectre.spark import versions
from spectre.spark.blocks.packing import pack_blocks
from spectre.spark.cluster.spark_cluster import SparkCluster
from spectre.spark.cluster.workers import by_position, context_of
from spectre.spark.input.frames.spark_sql import has_spark_sql, spark_sql
from spectre.spark.job import Job
from spectre.spark.results import Results
from spectre.spark.routes import match_blocks


def match_crossing(cluster: SparkCluster, df: DataFrame, job: Job) -> Results:
    read = job.whole.columns
    names = {name: f"c{index}" for index, name in enumerate([*read, *job.tests])}
    # A collation, or the padding of a CHAR, does not apply to bytes.
    special = [x.name for x in df.schema if x.dataType != StringType() or x.metadata]
    write = partial(spark_sql, names=names, as_bytes=special)

    frame = by_position(df, read).toDF(*map(names.__getitem__, read))
    # Spark Connect does not tell how many rows there were.
    needed = _needed_rows(job) if job.narrows and context_of(cluster.spark) else None
    counter = f"spectre_events_{uuid.uuid4().hex}"
    if needed:
        frame = frame.observe(counter, sf.count(sf.lit(1)))
    frame = frame.selectExpr("*", *(f"{write(x)} AS {names[n]}" for n, x in job.tests.items()))
    frame = frame.where(write(needed)) if needed else frame
    frame = frame.select(*map(names.__getitem__, job.columns)).toDF(*job.columns)

    with versions.trusting_row_sizes(cluster.spark, _has_short_rows(job)):
        packed = cluster.ingest(frame, job.columns, partial(pack_blocks, job))
    rows = cluster.observed(counter) if needed else None
    results = match_blocks(job, cluster, packed)
    if rows is not None:
        results.events = rows - sum(report[-1].note.ignored for report in packed)
    done = [
        *(["only rows that a variable can use"] if needed else []),
        *(["conditions in place of their columns"] if job.tests else []),
    ]
    if done:
        results.route = f"it handed over {', and '.join(done)}, which were {results.route}"
    return results


def _needed_rows(job: Job) -> Expr | None:
    """Also those that `as_of` ignores, since the tasks must count them."""
    usable = usable_rows(job.engine, has_spark_sql)
    if usable is None or job.watermark is None:
        return usable
    plan = job.engine.plan
    clock = ColumnValue(type_of(plan.order_by[0].input.type).kind, plan.order_by[0].input)
    moment = job.watermark if clock.kind is Kind.FLOAT else job.watermark // plan.window.scale
    is_past = logical("lt", clock, Constant(clock.kind, moment))
    is_later = logical("coalesce", logical("not", is_past), Constant(Kind.BOOL, True))
    return logical("or", usable, is_later) if has_spark_sql(is_later) else None


def _has_short_rows(job: Job) -> bool:
    """Each column has a fixed width, or is a text that serves as a key."""
    plan = job.engine.plan
    keys = {key.name for key in (*plan.partition_by, *(key.input for key in plan.order_by))}
    return all(
        pa.types.is_primitive(x.type) or pa.types.is_decimal(x.type)
        if x.type != pa.string()
        else x.name in keys
        for x in job.needed_schema
    )
