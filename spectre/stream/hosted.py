"""A stream inside a runtime, which restarts it from checkpoints and may own only some keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Strategy, count_workers
from spectre.errors import DataError
from spectre.stream import snapshots
from spectre.stream.live import Stream
from spectre.stream.progress import LatePolicy, Settings
from spectre.stream.saved_keys import SavedKeys, put_together, taken_apart

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Time


class Lateness(NamedTuple):
    """As the user gave them to `Query.stream`."""

    lateness: object = 0
    late: LatePolicy = "error"
    retention: object = None


class OtherLatenessError(DataError):
    """Its own type, so that the command can name its flags instead."""


class HostedStream(Stream):
    """Its runtime calls it from one thread."""

    @classmethod
    def resumed(
        cls,
        query: Compiled,
        schema: pa.Schema,
        snapshot: bytes | None,
        options: Lateness,
        workers: int | None,
        strategy: Strategy = "auto",
    ) -> Self:
        """A new stream if there is no snapshot. Otherwise that must be of this very stream."""
        saved = None if snapshot is None else snapshots.decode(query.checked, snapshot, schema)
        settings = Settings.checked(query.engine(schema).plan, *options, None)
        if saved and saved.settings != settings:
            raise OtherLatenessError(
                "the checkpoint was written with another lateness, late or retention"
            )
        return cls(query, schema, settings, count_workers(workers), strategy, saved)

    def widened(self, schema: pa.Schema) -> Self:
        """The same stream, with other types for columns that are not the clock."""
        return self._made_of(self._saved(self._core.save()[0]).widened(schema))

    def taken_apart(self) -> tuple[bytes, pa.Table, SavedKeys]:
        """A snapshot without any key, the events that wait in it, and the keys."""
        keys, rest = taken_apart(*self._core.save())
        return snapshots.encode(self._query.checked, self._saved(rest)), rest.events, keys

    def with_keys(self, keys: Sequence[SavedKeys]) -> Self:
        """For a stream without any. It needs those that get an event, or whose alarm gets due."""
        return self._made_of(self._saved(put_together(keys, self._core.save()[0])))

    def watermark_at(self, latest: Time) -> Time:
        """For a stream that has only some of the events, if this is the latest among all."""
        promise = self._clock.before(latest, self._settings.lateness) if self._clock else None
        return self._progress.with_promise_of_all(promise).watermark

    def watermark_after(self, seconds: float) -> Time:
        """If no event has come for so long, and it moves on with the wall clock."""
        assert self._clock
        return self._clock.before(self._progress.watermark, -int(seconds / self._clock.step))

    def feed(self, events: pa.Table | None, watermark: Time) -> pa.Table:
        """A push whose events, of the stream's very schema, do not move the watermark."""
        return self._step(events, None, self._progress.with_promise_of_all(watermark))

    def _made_of(self, saved: snapshots.Snapshot) -> Self:
        options = (self._settings, self._workers, self._strategy)
        return type(self)(self._query, saved.schema, *options, saved)

    @property
    def is_waiting(self) -> bool:
        """Whether a later watermark alone could bring something out."""
        return self._core.native.next_alarm() is not None

    @property
    def late_rows(self) -> list[int]:
        """Of the last push that had any events set aside: their rows in its batch."""
        return self._late_rows
