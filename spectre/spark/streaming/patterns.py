"""`match_recognize` on a streaming DataFrame.

    tasks pack rows by bucket -> shuffle -> a stream for each bucket, in the state store -> unpack

Rows cross the shuffle and pandas as Arrow bytes, which is faster and changes no value. Spark's own
watermark is not used: it drops late rows, and lags by a micro-batch. Instead, every task tells
every bucket which times it saw from each source, so time-outs fire in buckets that got
no event.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import ByteType, StructField, StructType

from spectre.engine.arrow import from_ipc
from spectre.errors import DataError, QueryError
from spectre.language.plan import Plan
from spectre.spark.cluster.workers import Batches, map_in_arrow, task_number
from spectre.spark.delivery import unpacked
from spectre.spark.job import Job
from spectre.spark.rule_job import RuleJob
from spectre.spark.streaming.matcher import LATE, REASON, Matcher, News
from spectre.spark.streaming.operator import BUCKET, BUCKETS, Saved, on_wall_clock
from spectre.spark.streaming.rules import RuleMatcher
from spectre.spark.streaming.sources import Sources
from spectre.spark.tables import pack
from spectre.spark.types import check_carried, output_of, spark_type_of
from spectre.stream.ahead.verdict import Run
from spectre.stream.changes import CHANGE
from spectre.stream.clock import Clock, has_clock, read_length
from spectre.stream.forecast.columns import columns_to_learn
from spectre.stream.forecast.early import Early, added_fields
from spectre.stream.progress import Lateness, Settings
from spectre.stream.rules.core import ErrorPolicy

_PACKED = pa.schema(
    {BUCKET: pa.int32(), "task": pa.int32(), "part": pa.int32()}
    | {"events": pa.binary(), "runs": pa.string()}
)
_SAVED = "buckets int, snapshot binary, updated long"


def match_stream(
    job: Job,
    df: DataFrame,
    options: Lateness,
    idle: object,
    source_column: object,
    names: object,
    *,
    retune: bool,
    on_error: ErrorPolicy,
    early: Early | None,
) -> DataFrame:
    plan = job.engine.plan
    sources = Sources.checked(source_column, names, job.schema, has_clock(plan))
    matcher = _matcher_for(job, options, retune, on_error, early)
    matcher.check()
    buckets = (job.ranges or BUCKETS) if matcher.is_keyed else 1
    load = partial(_PatternState, matcher, buckets, sources, _idle_millis(plan, idle))
    check_carried(df.schema, matcher.schema.names)
    schema = output_of(job, df.schema)
    for field in added_fields(matcher.plan, is_rule=not job.is_one_query) if early else ():
        schema.add(field.name, spark_type_of(field.type, field.name))
    if options.late == "repair":
        schema.add(CHANGE.name, ByteType())
    for name in [LATE] * matcher.sets_aside + [REASON] * matcher.gives_reasons:
        if name in map(str.casefold, schema.names):
            message = f"events that are set aside need a column named {name}"
            raise QueryError(f"{message}; rename the result's own")
    if matcher.sets_aside:
        schema.add(LATE, StructType([StructField(each.name, each.dataType) for each in df.schema]))
    if matcher.gives_reasons:
        schema.add(REASON, "string")

    read = dict.fromkeys([*matcher.schema.names, *filter(None, [sources.column])])
    serve = partial(_pack, matcher, buckets, sources, pa.schema(map(job.schema.field, read)))
    packed = map_in_arrow(df, serve, from_arrow_schema(_PACKED), list(read))
    matches = StructType().add("matches", "binary")
    return unpacked(
        on_wall_clock(packed, load, _SAVED, matches, has_alarms=idle is not None), schema
    )


def _matcher_for(
    job: Job,
    options: Lateness,
    retune: bool,
    on_error: ErrorPolicy = "raise",
    early: Early | None = None,
) -> Matcher:
    if on_error not in ("raise", "skip"):
        raise QueryError(f"on Spark, on_error is one of raise, skip, not {on_error!r}")
    whole = Matcher(job, job.schema, options, retune, on_error, early)
    # An event that is set aside is handed back whole.
    schema = job.schema if whole.sets_aside else job.needed_schema
    learned = columns_to_learn(early and list(early.learned), job.schema) or []
    more = [job.schema.field(each.name) for each in learned if each.name not in schema.names]
    schema = pa.schema([*schema, *more])
    if not isinstance(job, RuleJob):
        return replace(whole, schema=schema)
    # A rule that a restart adds may read any column of the events that wait, if Spark can carry it.
    kept = [x for x in job.schema if x.name in schema.names or x.type != pa.null()]
    return RuleMatcher(
        job, pa.schema(kept), options, on_error=on_error, early=early, rules=job.rules
    )


def _idle_millis(plan: Plan, idle: object) -> int | None:
    if idle is None:
        return None
    seconds, is_duration = read_length(idle, "idle")
    if not (has_clock(plan) and Clock(plan).is_temporal):
        raise QueryError("idle needs a query whose ORDER BY begins with an ascending time")
    if not is_duration or seconds * 1000 < 1:
        raise QueryError(f"idle is a duration, such as '30 seconds', not {idle!r}")
    return int(seconds * 1000)


def _pack(
    matcher: Matcher, count: int, sources: Sources, read: pa.Schema, batches: Batches
) -> Batches:
    plan, task = matcher.plan, task_number()
    clock = Clock(plan) if has_clock(plan) else None
    limit = Settings.checked(plan, matcher.options).ahead_limit
    for part, block in enumerate(matcher.job.blocks(map(pa.table, batches), read)):
        runs = json.dumps(sources.runs(clock, block, limit) if clock else [])
        for shares in matcher.shares(block.select(matcher.schema.names), count):
            packed = [shares.get(bucket) for bucket in range(count)]
            columns = [range(count), [task] * count, [part] * count, packed, [runs] * count]
            yield pa.record_batch(columns, schema=_PACKED)


class _PatternState:
    def __init__(
        self,
        matcher: Matcher,
        buckets: int,
        sources: Sources,
        idle: int | None,
        saved: Saved | None,
    ) -> None:
        self._matcher, self._sources, self._idle = matcher, sources, idle
        self._buckets, pages, self._updated = saved or (buckets, None, 0)
        if self._buckets != buckets:
            raise DataError(f"the checkpoint was written with ranges={self._buckets}")
        self._pages = matcher.load(pages)
        self.alarm: int | None = None

    def advance(self, rows: Iterable[Any], now: int) -> Iterator[tuple[bytes]]:
        """All of a micro-batch is one push, in the order of its tasks and rows."""
        if rows := sorted(rows, key=lambda row: (row.task, row.part)):
            events = [from_ipc(row.events) for row in rows if pd.notna(row.events)]
            blocks = ([Run(*each) for each in json.loads(row.runs)] for row in rows)
            # Tasks have no order of their own, so they are taken to have come by their first times.
            runs = [run for block in sorted(filter(None, blocks)) for run in block]
            slowest = partial(self._sources.slowest, self._pages.sources, now=now, idle=self._idle)
            step = self._matcher.advance(self._pages, events, News(runs, slowest))
        else:
            step = self._matcher.advance(self._pages, quiet_seconds=(now - self._updated) / 1000)
        if step.has_moved:
            self._updated = now
        self.alarm = now + self._idle if self._idle and step.is_waiting else None
        parts = (part for table in step.output for part in self._matcher.job.cut(table))
        return ((pack(part.combine_chunks()),) for part in parts)

    def save(self) -> Saved:
        return self._buckets, self._pages.save(), self._updated
