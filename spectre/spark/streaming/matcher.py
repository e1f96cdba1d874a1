"""A query on one bucket of keys: a live stream, which each call makes of the keys that it needs."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from spectre.stream.ahead.verdict import Run, Standard
from spectre.stream.forecast.early import Early
from spectre.stream.hosted import Hosted, HostedStream, Hosting, Stored
from spectre.stream.progress import Lateness
from spectre.stream.rules.core import ErrorPolicy
from spectre.stream.saved_keys import first_events
from spectre.stream.skipped import described

if TYPE_CHECKING:
    from spectre._core import Time

LATE, REASON = "late", "reason"
SetAside = tuple[pa.ChunkedArray, pa.Array]
"""Events as structs, and the reason of each."""


class News(NamedTuple):
    """What all buckets have had in a micro-batch."""

    runs: Sequence[Run]
    slowest: Callable[[Mapping[str, Time]], Time]
    """From the latest time of each source that has had events, how far they have all come."""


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
    on_error: ErrorPolicy = "raise"
    early: Early | None = None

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
        latest: Time | News = None,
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
        news = latest if isinstance(latest, News) else None
        watermark = stream.watermark_at(None if isinstance(latest, News) else latest)
        if quiet_seconds is not None:
            watermark = stream.watermark_after(quiet_seconds)
        runs, screened = news.runs if news else [], None
        by_source: Mapping[str, Time] = {
            x.source: x.high for x in sorted(runs, key=lambda x: x.high)
        }
        if stream.guard and (clock := stream.clock):
            is_quiet = quiet_seconds is not None
            standard = Standard(stream.settings.ahead_limit, clock.present(), is_quiet, False)
            screened = stream.screen(whole, runs, standard, watermark)
            whole, by_source = screened.taken, screened.by_source
        if news:
            watermark = stream.watermark_at(news.slowest(by_source))
        if state.pages:
            due = -math.inf if watermark is None else math.nextafter(watermark, math.inf)
            # Any open window may become likely.
            keys = state.take_all() if self.early else state.take(self._hashes(whole), due)
            stream = stream.with_keys(keys) if keys else stream
        matches = stream.feed(whole, watermark, screened)
        aside = list(self._set_aside(stream, screened.refused if screened else None))
        if self.plan.partition_by:
            state.head, waiting, saved = stream.taken_apart()
            state.waiting = np.unique(self._hashes(waiting))
            state.put(saved, self._hashes(first_events(saved)))
        else:
            state.head = stream.snapshot()
        output = self._output(matches, aside)
        has_moved = quiet_seconds is None or stream.watermark != before
        is_waiting = (
            stream.is_waiting or state.has_alarms or bool(stream.guard and stream.guard.runs)
        )
        return Advanced(output, has_moved, is_waiting, stream.watermark_at(None))

    @property
    def gives_reasons(self) -> bool:
        return self.options.max_ahead is not None or self.on_error == "skip"

    @property
    def sets_aside(self) -> bool:
        options = self.options
        return options.late == "set_aside" or options.retention is not None or self.gives_reasons

    def _hosting(self, workers: int) -> Hosting:
        how = self.job.strategy, self.on_error, self.retunes
        return Hosting(self.options, workers, *how, may_suspend=False, early=self.early)

    def _resumed(self, state: KeyPages, workers: int) -> Hosted[Any]:
        query = compiled_of(self.job.query)
        return HostedStream.resumed(query, self.schema, stored_in(state), self._hosting(workers))

    def _hashes(self, events: pa.Table | None) -> Hashes:
        """The upper half, since the lower one chose the bucket."""
        if not events:
            return np.zeros(0, np.uint32)
        return (key_hashes(self.plan, events) >> np.uint64(32)).astype(np.uint32)

    def _set_aside(self, stream: Hosted[Any], ahead: pa.Table | None) -> Iterator[SetAside]:
        if late := stream.take_late():
            yield _structs(late), pa.repeat("it is late", len(late))
        if ahead:
            yield _structs(ahead), pa.repeat("it is too far ahead", len(ahead))
        yield from self._skipped(stream)

    def _skipped(self, stream: Hosted[Any]) -> Iterator[SetAside]:
        if stream.has_skipped:
            skipped = stream.take_skipped()
            causes = zip(skipped["rule"].to_pylist(), skipped["reason"].to_pylist(), strict=True)
            yield skipped["event"], pa.array([described(*each) for each in causes])

    def _output(self, matches: pa.Table, aside: list[SetAside]) -> Iterator[pa.Table]:
        """An event that is set aside is a row of its own, which is NULL in all other columns."""
        schema = plain_schema(matches.schema)

        def widened(table: pa.Table, events: pa.ChunkedArray, reasons: pa.Array) -> pa.Table:
            table = table.append_column(LATE, events) if self.sets_aside else table
            return for_spark(table.append_column(REASON, reasons) if self.gives_reasons else table)

        if count := matches.num_rows:
            nothing = pa.nulls(count, pa.struct(self.schema if self.sets_aside else []))
            yield widened(cast_table(matches, schema), nothing, pa.nulls(count, pa.string()))
        for events, reasons in aside:
            nulls = [pa.nulls(len(events), field.type) for field in schema]
            yield widened(pa.table(nulls, schema=schema), events, reasons)


def stored_in(state: KeyPages) -> Stored | None:
    return None if state.head is None else Stored(state.head, take_keys=state.take_all)


def _structs(events: pa.Table) -> pa.ChunkedArray:
    return pa.chunked_array([batch.to_struct_array() for batch in events.to_batches()])


@lru_cache(maxsize=16)
def _kept(parts: bytes) -> Matcher:
    return _made(*pickle.loads(parts))


def _made(kind: type[Matcher], given: dict[str, Any]) -> Matcher:
    return kind(**given)
