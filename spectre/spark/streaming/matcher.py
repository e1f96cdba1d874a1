"""A query on one bucket of keys: a live stream, which each call makes of the keys that it needs."""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from cloudpickle import dumps

from spectre.engine.arrow import cast_table
from spectre.language.plan import Plan
from spectre.query import compiled_of
from spectre.spark.blocks.ordering import buckets_of, key_hashes
from spectre.spark.cluster.workers import task_cores
from spectre.spark.job import Job
from spectre.spark.streaming.key_pages import Hashes, KeyPages
from spectre.spark.tables import pack, pack_by_target, plain_schema
from spectre.spark.types import for_spark
from spectre.stream.hosted import Hosted, HostedStream, Lateness
from spectre.stream.saved_keys import first_events

if TYPE_CHECKING:
    from spectre._core import Time

LATE = "late"


class Advanced(NamedTuple):
    output: Iterator[pa.Table]
    """In Spark's types."""
    has_moved: bool
    """False if the quiet time was less than one unit of the clock, such as a day."""
    is_waiting: bool
    """Whether a later watermark alone could bring something out."""
    watermark: Time


@dataclass(frozen=True)
class Matcher:
    job: Job
    schema: pa.Schema
    options: Lateness
    retunes: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker compiles once for all tasks, unless a function may hold their accumulators."""
        parts = type(self), {field.name: getattr(self, field.name) for field in fields(self)}
        return (_made, parts) if self.has_functions else (_kept, (dumps(parts),))

    @property
    def has_functions(self) -> bool:
        return bool(compiled_of(self.job.query).checked.functions)

    @property
    def is_keyed(self) -> bool:
        return bool(self.plan.partition_by)

    @property
    def plan(self) -> Plan:
        """Not the job's, whose schema is wider: a query keeps only the plan that it bound last."""
        return compiled_of(self.job.query).engine(self.schema).plan

    def check(self) -> None:
        """Raises what is wrong with the options."""
        self.advance(KeyPages())

    def load(self, saved: bytes | None) -> Any:
        """The state that `advance` takes."""
        return KeyPages.load(saved)

    def shares(self, events: pa.Table, buckets: int) -> Iterator[dict[int, bytes]]:
        """The events, packed by bucket, for each way in which they are keyed."""
        if buckets == 1 or not self.plan.partition_by:
            yield {0: pack(events)}
        else:
            yield dict(pack_by_target(events, buckets_of(key_hashes(self.plan, events), buckets)))

    def advance(
        self,
        state: Any,
        events: Sequence[pa.Table] = (),
        latest: Time = None,
        quiet_seconds: float | None = None,
        *,
        since: Time = None,
    ) -> Advanced:
        """The events are one push. `latest` is how far the events of all buckets have come.

        A new stream begins at the watermark `since`.
        """
        stream = self._resumed(state, self.job.workers or task_cores())
        if since is not None:
            stream.feed(None, since)
        before, whole = stream.watermark, pa.concat_tables(events) if events else None
        watermark = stream.watermark_at(latest)
        if quiet_seconds is not None:
            watermark = stream.watermark_after(quiet_seconds)
        if state.pages:
            due = -math.inf if watermark is None else math.nextafter(watermark, math.inf)
            keys = state.take(self._hashes(whole), due)
            stream = stream.with_keys(keys) if keys else stream
        matches, late = stream.feed(whole, watermark), stream.take_late()
        if self.plan.partition_by:
            state.head, waiting, saved = stream.taken_apart()
            state.waiting = np.unique(self._hashes(waiting))
            state.put(saved, self._hashes(first_events(saved)))
        else:
            state.head = stream.snapshot()
        output = self._output(self._table_of(matches), late)
        has_moved = quiet_seconds is None or stream.watermark != before
        is_waiting = stream.is_waiting or state.has_alarms
        return Advanced(output, has_moved, is_waiting, stream.watermark_at(None))

    def _resumed(self, state: KeyPages, workers: int) -> Hosted[Any]:
        query, how = compiled_of(self.job.query), (self.options, workers, self.job.strategy)
        return HostedStream.resumed(
            query, self.schema, state.head, *how, retune=self.retunes, take_keys=state.take_all
        )

    def _table_of(self, found: Any) -> pa.Table:
        return found

    def _hashes(self, events: pa.Table | None) -> Hashes:
        """The upper half, since the lower one chose the bucket."""
        if not events:
            return np.zeros(0, np.uint32)
        return (key_hashes(self.plan, events) >> np.uint64(32)).astype(np.uint32)

    def _output(self, matches: pa.Table, late: pa.Table) -> Iterator[pa.Table]:
        """A late event is a row of its own, which is NULL in all other columns."""
        schema = plain_schema(matches.schema)
        if matches.num_rows:
            table = cast_table(matches, schema)
            if sets_aside(self.options):
                table = table.append_column(LATE, pa.nulls(len(table), pa.struct(self.schema)))
            yield for_spark(table)
        if late.num_rows:
            table = pa.table([pa.nulls(len(late), field.type) for field in schema], schema=schema)
            events = pa.chunked_array([batch.to_struct_array() for batch in late.to_batches()])
            yield for_spark(table.append_column(LATE, events))


@lru_cache(maxsize=16)
def _kept(parts: bytes) -> Matcher:
    return _made(*pickle.loads(parts))


def _made(kind: type[Matcher], given: dict[str, Any]) -> Matcher:
    return kind(**given)


def sets_aside(options: Lateness) -> bool:
    return options.late == "set_aside" or options.retention is not None
