"""A stream inside a runtime, which restarts it from checkpoints and may own only some keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Strategy, count_workers
from spectre.errors import DataError
from spectre.stream import snapshots
from spectre.stream.live import Stream
from spectre.stream.progress import LatePolicy, Settings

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
        saved = self._saved().widened(schema)
        return type(self)(self._query, schema, self._settings, self._workers, self._strategy, saved)

    def follow(self, latest: Time) -> pa.Table:
        """For a stream that has only some of the keys: the latest time among all events."""
        assert self._clock
        promise = self._clock.before(latest, self._settings.lateness)
        return self._step(None, 0, self._progress.with_promise_of_all(promise))

    def let_pass(self, seconds: float) -> pa.Table:
        """No event has come for so long, and the watermark moves on with the wall clock."""
        assert self._clock
        later = self._clock.before(self._progress.watermark, -int(seconds / self._clock.step))
        return self._step(None, 0, self._progress.with_promise_of_all(later))

    @property
    def is_waiting(self) -> bool:
        """Whether a later watermark alone could bring something out."""
        return self._core.native.next_alarm() is not None

    @property
    def late_rows(self) -> list[int]:
        """Of the last push that had any events set aside: their rows in its batch."""
        return self._late_rows
