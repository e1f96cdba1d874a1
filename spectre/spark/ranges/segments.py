"""What the tasks do with the segments of a partition: speculate, rerun, and produce the output."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import spectre._core as _core
from spectre.engine.execution import Prepared
from spectre.engine.rules.ranges import PreparedRules
from spectre.query import compiled_of
from spectre.spark.blocks.buffers import FilteredBuffer, RowBuffer
from spectre.spark.blocks.partition import DisorderError, OrderedPartition, ReadBlock
from spectre.spark.cluster.failures import Failure, is_final
from spectre.spark.cluster.passes import Output
from spectre.spark.job import Job, locating
from spectre.spark.ranges.attempts import NO_STATE, Attempt, Bitmaps, Count, match_from
from spectre.spark.ranges.bitmaps import bitmaps_of
from spectre.spark.ranges.rules import match_rules_from
from spectre.stream.snapshots import identity


@dataclass(frozen=True)
class Segment:
    number: int
    rows: range
    entry: bytes = NO_STATE
    matches_before: Count | None = None
    """`None` if the output is not wanted, or cannot be numbered yet."""


@lru_cache(8)
def _experience_of(*query: str) -> _core.Experience:
    """A worker's process outlives its tasks, so a range goes on from the last that it ran."""
    return _core.Experience()


class Runner:
    def __init__(
        self, job: Job, partition: OrderedPartition, read: ReadBlock, workers: int
    ) -> None:
        self._job, self._partition, self._workers = job, partition, workers
        if job.is_one_query:
            job.engine.experience = _experience_of(
                *identity(compiled_of(job.query).checked).values()
            )
        reach = job.reach
        self._buffer = (
            FilteredBuffer(partition, reach, read, job.sizes.most_range)
            if partition.is_filtered
            else RowBuffer(partition, reach, read)
        )

    def speculate(
        self, segments: Sequence[Segment], warm_up: range, chains: bool
    ) -> Iterator[Output]:
        """Runs the segments from the state that the rows of `warm_up` alone lead to.

        If the query `chains` on bitmaps, it keeps those too.
        """
        entry = self._guess(warm_up) if warm_up else NO_STATE
        matches: Count = 0
        for segment in segments:
            prepared, rows = self._prepare(segment.rows)
            if chains and isinstance(prepared, Prepared) and (bitmaps := bitmaps_of(prepared)):
                note = Bitmaps(segment.number, rows, prepared.offset, prepared.is_open)
                yield Output(note, bitmaps, is_result=True)
            before = None if segment.matches_before is None else matches
            attempt = yield from self._run(
                prepared, rows, replace(segment, entry=entry, matches_before=before)
            )
            entry, matches = attempt.exit, matches + attempt.matches

    def rerun(
        self, segments: Sequence[Segment], exits: Sequence[dict[bytes, bytes | None]]
    ) -> Iterator[Output]:
        """From the first segment's entry. One whose exit is known for its entry is not read."""
        entry: bytes | None = segments[0].entry
        for segment, known in zip(segments, exits, strict=True):
            if entry is None:
                return
            if entry in known:
                entry = known[entry]
                continue
            attempt = yield from self._run(
                *self._prepare(segment.rows), replace(segment, entry=entry)
            )
            entry = None if attempt.failure else attempt.exit

    def produce(self, segments: Sequence[Segment]) -> Iterator[Output]:
        for segment in segments:
            yield from self._run(*self._prepare(segment.rows), segment)

    def _prepare(self, rows: range) -> tuple[Prepared | PreparedRules, range]:
        """Also gives `rows` as the buffer numbers them."""
        events, offset, rows = self._buffer.rows_for(rows)
        job, workers = self._job, self._workers
        is_open = job.is_open and offset + len(events) == self._partition.rows
        prepared = job.prepare(events, workers=workers, offset=offset, is_open=is_open)
        # Neighbouring segments share a row, so this covers the whole partition. Rules get only
        # blocks that are known to be in order.
        if isinstance(prepared, Prepared) and prepared.native.is_reordered():
            raise DisorderError
        return prepared, rows

    def _guess(self, rows: range) -> bytes:
        prepared, rows = self._prepare(rows)
        try:
            return self._match(NO_STATE, prepared, rows)[1]
        except Exception as error:
            if not is_final(error):
                raise
            return NO_STATE

    def _match(
        self, entry: bytes, prepared: Prepared | PreparedRules, rows: range
    ) -> tuple[Any, bytes]:
        if isinstance(prepared, Prepared):
            return match_from(entry, prepared, rows, self._job.strategy)
        return match_rules_from(entry, prepared, rows, self._job.strategy)

    def _run(
        self, prepared: Prepared | PreparedRules, rows: range, segment: Segment
    ) -> Generator[Output, None, Attempt]:
        job, events = self._job, prepared.events

        def input_row(row: int) -> int:
            if job.position in events.column_names:
                return int(events[job.position][row].as_py())
            return self._partition.input_row(prepared.offset + row)

        attempt = Attempt(segment.number, segment.entry)
        try:
            with locating(input_row):
                found, exit = self._match(segment.entry, prepared, rows)
                counters = found.counters | {"events": len(rows)}
                attempt = replace(attempt, exit=exit, counters=counters)
                if segment.matches_before is not None:
                    attempt = replace(attempt, is_measured=True)
                    yield from job.output(found.table(segment.matches_before))
        except Exception as error:
            if not is_final(error):
                raise
            if attempt.is_measured:
                attempt = replace(attempt, measure_failure=Failure.of(error))
            else:
                attempt = replace(attempt, failure=Failure.of(error))
        yield Output(attempt)
        return attempt
