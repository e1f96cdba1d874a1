"""What the executors do for a streaming DataFrame. Each bucket of keys is one `Stream`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.errors import DataError, QueryError
from spectre.query import compiled_of
from spectre.spark.job import Job
from spectre.spark.layouts import conformed, plain_schema
from spectre.spark.ordering import Ordering, take
from spectre.spark.parcels import pack, unpack
from spectre.spark.types import for_spark
from spectre.stream.clock import Clock, has_clock, read_length
from spectre.stream.hosted import HostedStream, Lateness
from spectre.stream.progress import LatePolicy

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql.streaming.state import GroupState

LATE = "late"
# A checkpoint depends on it, so it does not follow the cluster.
_BUCKETS = 8
_PACKED = pa.schema(
    {"bucket": pa.int32(), "task": pa.int32(), "part": pa.int32()}
    | {"events": pa.binary(), "latest": pa.string()}
)
_BYTES_A_PART = 16 << 20


class Options(NamedTuple):
    lateness: object
    late: LatePolicy
    retention: object
    idle: object


@dataclass(frozen=True)
class Buckets:
    job: Job
    options: Options

    @classmethod
    def checked(cls, job: Job, options: Options) -> Buckets:
        buckets, plan = cls(job, options), job.engine.plan
        buckets._resumed(None)
        if options.idle is not None:
            seconds, is_duration = read_length(options.idle, "idle")
            if not (has_clock(plan) and Clock(plan).is_temporal):
                raise QueryError("idle needs a query whose ORDER BY begins with an ascending time")
            if not is_duration or seconds * 1000 < 1:
                raise QueryError(f"idle is a duration, such as '30 seconds', not {options.idle!r}")
        return buckets

    @property
    def count(self) -> int:
        return (self.job.ranges or _BUCKETS) if self.job.engine.plan.partition_by else 1

    @property
    def sets_aside(self) -> bool:
        return self.options.late == "set_aside" or self.options.retention is not None

    @property
    def schema(self) -> pa.Schema:
        """An event that is set aside is handed back whole."""
        whole = self.job.schema
        return whole if self.sets_aside else pa.schema(map(whole.field, self.job.columns))

    def pack(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from pyspark import TaskContext

        context, plan, schema = TaskContext.get(), self.job.engine.plan, self.schema
        task, count = context.partitionId() if context else 0, self.count
        clock, ordering = Clock(plan) if has_clock(plan) else None, Ordering(plan)
        for part, given in enumerate(_gathered(batches)):
            events = conformed(given, schema)
            shares = [events]
            if count > 1:
                keys = ordering.keys(events, np.arange(events.num_rows))
                numbers = ordering.hashes(keys) % np.uint64(count)
                order = np.argsort(numbers.astype(np.min_scalar_type(count)), kind="stable")
                cuts = np.searchsorted(numbers[order], np.arange(1, count, dtype=np.uint64))
                events = events.combine_chunks()
                shares = [take(events, rows) for rows in np.split(order, cuts)]
            latest = json.dumps(clock.latest(events) if clock else None)
            packed = [pack(share) if share.num_rows else None for share in shares]
            columns = [range(count), [task] * count, [part] * count, packed, [latest] * count]
            yield pa.record_batch(columns, schema=_PACKED)

    def update(
        self, key: Any, frames: Iterable[pd.DataFrame], state: GroupState
    ) -> Iterator[pd.DataFrame]:
        """All of a micro-batch is one push, in the order of its tasks and rows."""
        import pandas as pd

        now = state.getCurrentProcessingTimeMs()
        stream = self._resumed(state.get[1] if state.exists else None)
        if state.exists and state.get[0] != self.count:
            raise DataError(f"the checkpoint was written with ranges={state.get[0]}")
        if state.hasTimedOut:
            before = stream.watermark
            results = [stream.let_pass((now - state.get[2]) / 1000)]
            if stream.watermark == before:  # Less than one unit, such as a day, has passed.
                now = state.get[2]
        else:
            rows = [row for frame in frames for row in frame.itertuples()]
            rows.sort(key=lambda row: (row.task, row.part))
            parts = [unpack(row.events) for row in rows if pd.notna(row.events)]
            times = [time for row in rows if (time := json.loads(row.latest)) is not None]
            results = [stream.push(pa.concat_tables(parts))] if parts else []
            results += [stream.follow(max(times))] if times else []
        late = stream.take_late()
        state.update((self.count, stream.snapshot(), now))
        if self.options.idle is not None and stream.is_waiting:
            state.setTimeoutDuration(int(read_length(self.options.idle, "idle")[0] * 1000))
        for table in self._output(results, late, stream.output_schema):
            for part in self.job.cut(table):
                yield pd.DataFrame({"matches": [pack(part.combine_chunks())]})

    def _resumed(self, snapshot: bytes | None) -> HostedStream:
        query, options = compiled_of(self.job.query), Lateness(*self.options[:3])
        return HostedStream.resumed(query, self.schema, snapshot, options, self._workers)

    @property
    def _workers(self) -> int:
        from pyspark import TaskContext

        context = TaskContext.get()
        return self.job.workers or (max(1, int(context.cpus())) if context else 1)

    def _output(
        self, results: list[pa.Table], late: pa.Table, schema: pa.Schema
    ) -> Iterator[pa.Table]:
        """A late event is a row of its own, which is NULL in all other columns."""
        plain = plain_schema(schema)
        whole = pa.struct(self.schema)
        for matches in filter(len, results):
            table = conformed(matches, plain)
            if self.sets_aside:
                table = table.append_column(LATE, pa.nulls(table.num_rows, whole))
            yield for_spark(table)
        if late.num_rows:
            columns = [pa.nulls(late.num_rows, field.type) for field in plain]
            table = pa.Table.from_arrays(columns, schema=plain)
            yield for_spark(table.append_column(LATE, late.to_struct_array()))


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        held.append(batch)
        if sum(each.get_total_buffer_size() for each in held) >= _BYTES_A_PART:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)
