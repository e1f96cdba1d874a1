"""`Stream`: a query over events that are still arriving."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Generic

import pyarrow as pa

from spectre.engine.arrow import take
from spectre.errors import DataError, LimitError, QueryError, SpectreError
from spectre.stream import snapshots
from spectre.stream.clock import NO_CLOCK
from spectre.stream.conform import conform
from spectre.stream.core import Core, Found, Held
from spectre.stream.progress import Progress, Settings
from spectre.stream.storage import as_own_table, empty_table

if TYPE_CHECKING:
    from spectre._core import Time


class Feed(Generic[Found]):
    """What the streams of a query and of a rule set share: one transaction for each push."""

    def __init__(
        self, core: Core[Found], settings: Settings, saved: snapshots.Snapshot | None = None
    ) -> None:
        self._core, self._clock, self._settings = core, core.clock, settings
        self._repairs = settings.late == "repair"
        self._progress = Progress.start(settings)
        self._set_aside: list[pa.Table] = []
        self._set_aside_bytes = 0
        self._late_rows: list[int] = []
        self._is_closed = False
        self._lock = threading.Lock()
        if saved:
            self._load(saved)

    @property
    def watermark(self) -> object:
        """An event before this time is late. `None` until there is one."""
        return self._clock.shown(self._progress.watermark) if self._clock else None

    @property
    def memory(self) -> int:
        """The bytes that count against the limit `stream_memory`."""
        with self._lock:
            return self._core.bytes() + self._set_aside_bytes

    def push(self, batch: object, *, source: str | None = None) -> Found:
        """Adds events, a table with the Arrow PyCapsule interface, in any order."""
        number = self._settings.source_number(source)
        events = conform(batch, self._core.schema)
        with self._lock:
            return self._step(events, number, self._progress)

    def advance(self, time: object, *, source: str | None = None) -> Found:
        """Promises that nothing before `time` will come: from this source, or else from any."""
        if self._clock is None:
            raise QueryError(f"advance {NO_CLOCK}")
        moment = self._clock.time(time, "time")
        with self._lock:
            progress = self._progress
            if source is not None:
                progress = progress.with_promise(self._settings.source_number(source), moment)
            else:
                progress = progress.with_promise_of_all(moment)
            return self._step(None, 0, progress)

    def idle(self, source: str) -> Found:
        """Stops waiting for a source, until it next pushes an event or advances."""
        if self._settings.sources is None:
            raise QueryError("only a stream with sources= has any that can be idle")
        number = self._settings.source_number(source)
        with self._lock:
            return self._step(None, 0, self._progress.with_idle(number))

    def close(self) -> Found:
        """Ends the input, and so every window. Closing again gives no rows."""
        with self._lock:
            if self._is_closed:
                return self._core.nothing()
            return self._step(None, 0, self._progress, closes=True)

    def take_late(self) -> pa.Table:
        """The events that were set aside since the last call, as they arrived."""
        with self._lock:
            events = self._late_events()
            self._set_aside, self._set_aside_bytes = [], 0
            return events

    def snapshot(self) -> bytes:
        """All of the stream's state, for `restore`. The stream goes on unchanged."""
        with self._lock:
            return self._encoded(self._core.save()[0])

    def _encoded(self, held: Held) -> bytes:
        return snapshots.encode(self._core.described(), self._saved(held))

    def _saved(self, held: Held) -> snapshots.Snapshot:
        parts = (self._settings, self._progress, held, self._late_events(), self._is_closed)
        return snapshots.Snapshot(self._core.schema, *parts)

    def _load(self, snapshot: snapshots.Snapshot) -> None:
        self._progress, self._is_closed = snapshot.progress, snapshot.is_closed
        self._set_aside = [snapshot.set_aside] if snapshot.set_aside.num_rows else []
        self._set_aside_bytes = sum(each.get_total_buffer_size() for each in self._set_aside)
        if not self._is_closed:
            self._core.load(snapshot.held, self._progress.watermark, self._horizon(self._progress))

    def _check_open(self) -> None:
        if self._is_closed:
            raise SpectreError("the stream is closed")

    def _late_events(self) -> pa.Table:
        return pa.concat_tables(self._set_aside or [empty_table(self._core.schema)])

    def _horizon(self, progress: Progress) -> Time:
        """Events before it cannot be repaired."""
        if self._clock is None:
            return None
        return self._clock.before(progress.watermark, self._settings.retention)

    def _step(
        self,
        events: pa.Table | pa.RecordBatch | None,
        source: int | None,
        progress: Progress,
        *,
        closes: bool = False,
    ) -> Found:
        """Events without a source do not move the watermark."""
        self._check_open()
        core, late = self._core, None
        try:
            if events is not None and events.num_rows:
                latest, refused = core.stage(events)
                late = self._refuse(as_own_table(events), refused) if refused else None
                if self._clock and source is not None:
                    promise = self._clock.before(latest, self._settings.lateness)
                    progress = progress.with_promise(source, promise)
            horizon = self._horizon(progress) if self._repairs else None
            matches = core.advance(progress.watermark, horizon, closes)
            late_bytes = self._set_aside_bytes + (late.get_total_buffer_size() if late else 0)
            if events is not None and not core.can_hold(late_bytes):
                raise self._too_much(core.bytes() + late_bytes)
        except BaseException:
            core.roll_back()
            raise
        core.commit()
        self._progress, self._is_closed, self._set_aside_bytes = progress, closes, late_bytes
        if late:
            self._set_aside.append(late)
            self._late_rows = refused
        return matches

    def _refuse(self, events: pa.Table, rows: list[int]) -> pa.Table:
        if self._settings.late != "error":
            return take(events, rows)
        fault, advice = "belongs before an earlier one of its partition", "pass"
        if self._clock:
            fault = f"is late: it lies before the watermark, {self.watermark}"
            advice = "raise lateness, or pass"
        others = f" (like {len(rows) - 1} more)" if len(rows) > 1 else ""
        raise DataError(
            f"this event of the batch{others} {fault}. The batch is refused; "
            f'{advice} late="set_aside" or late="repair"',
            row=rows[0] + 1,
            column=self._clock.name if self._clock else None,
        )

    def _too_much(self, needed: int) -> LimitError:
        cures = ["a shorter window or lateness"]
        cures += ["a shorter retention"] if self._repairs else []
        cures += ["take_late()"] if self._set_aside else []
        return LimitError(
            f"with this batch, which is refused, the stream would hold {needed} bytes, more "
            f"than {self._core.limit}; {', or '.join(cures)} would free some",
            "stream_memory",
        )


class Stream(Feed[pa.Table]):
    """Made by `Query.stream` and `Query.restore`.

    `push`, `advance`, `idle` and `close` each return the rows that have just become certain. A call
    that raises leaves the stream as it was. Calls from several threads take turns.
    """

    @property
    def output_schema(self) -> pa.Schema:
        return self._core.nothing().schema
