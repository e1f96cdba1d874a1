"""What the tasks do with the legs of a stream: speculate, rerun, and produce the output."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from spectre.engine.execution import Prepared
from spectre.engine.reach import reach_of
from spectre.spark.digests import digest_of
from spectre.spark.failures import Failure, is_final
from spectre.spark.job import Job, locating
from spectre.spark.ledger import NO_STATE, Attempt, Digest, seal, unseal
from spectre.spark.parcels import Parcel
from spectre.spark.streams import DisorderError, Reel, Stream


@dataclass(frozen=True)
class Leg:
    number: int
    rows: range
    entry: bytes = NO_STATE
    matches_before: int | None = None
    """`None` if the output is not wanted, or cannot be numbered yet."""


class Runner:
    def __init__(
        self, job: Job, stream: Stream, blocks: Sequence[int], inbox: Iterator[bytes], cores: int
    ) -> None:
        self._job = job
        self._stream = stream
        self._workers = job.workers or cores
        read = stream.reader(blocks, inbox, self._workers)
        self._reel = Reel(stream, reach_of(job.engine), read)

    def speculate(self, legs: Sequence[Leg], warm_up: range, digests: bool) -> Iterator[Parcel]:
        """Runs the legs from the state that the rows of `warm_up` alone lead to."""
        entry = self._guess(warm_up) if warm_up else NO_STATE
        matches = 0
        for leg in legs:
            prepared = self._prepare(leg.rows)
            if digests and (digest := digest_of(prepared)):
                yield Parcel(Digest(leg.number, prepared.offset), digest, is_result=True)
            before = None if leg.matches_before is None else matches
            attempt = yield from self._run(
                prepared, replace(leg, entry=entry, matches_before=before)
            )
            entry, matches = attempt.exit, matches + attempt.matches

    def rerun(
        self, legs: Sequence[Leg], exits: Sequence[dict[bytes, bytes | None]]
    ) -> Iterator[Parcel]:
        """From the first leg's entry. A leg whose exit is known for its entry is not even read."""
        entry: bytes | None = legs[0].entry
        for leg, known in zip(legs, exits, strict=True):
            if entry is None:
                return
            if entry in known:
                entry = known[entry]
                continue
            attempt = yield from self._run(self._prepare(leg.rows), replace(leg, entry=entry))
            entry = None if attempt.failure else attempt.exit

    def produce(self, legs: Sequence[Leg]) -> Iterator[Parcel]:
        for leg in legs:
            yield from self._run(self._prepare(leg.rows), leg)

    def _prepare(self, rows: range) -> Prepared:
        events, offset = self._reel.rows_for(rows)
        prepared = Prepared(self._job.engine, events, workers=self._workers, offset=offset)
        # Neighbouring legs share a row, so this covers the whole stream.
        if prepared.native.is_reordered():
            raise DisorderError
        return prepared

    def _guess(self, rows: range) -> bytes:
        prepared = self._prepare(rows)
        try:
            return seal(prepared.match(self._job.strategy, rows).exit)
        except Exception as error:
            if not is_final(error):
                raise
            return NO_STATE

    def _run(self, prepared: Prepared, leg: Leg) -> Generator[Parcel, None, Attempt]:
        job, events = self._job, prepared.events

        def input_row(row: int) -> int:
            if job.position in events.column_names:
                return int(events[job.position][row].as_py())
            return self._stream.input_row(prepared.offset + row)

        attempt = Attempt(leg.number, leg.entry)
        try:
            with locating(input_row):
                found = prepared.match(job.strategy, leg.rows, unseal(leg.entry))
                attempt = replace(attempt, exit=seal(found.exit), counters=found.counters)
                if leg.matches_before is not None:
                    attempt = replace(attempt, is_measured=True)
                    yield from job.output(found.table(leg.matches_before))
        except Exception as error:
            if not is_final(error):
                raise
            if attempt.is_measured:
                attempt = replace(attempt, measure_failure=Failure.of(error))
            else:
                attempt = replace(attempt, failure=Failure.of(error))
        yield Parcel(attempt)
        return attempt
