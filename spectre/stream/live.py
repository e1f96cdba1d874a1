"""`Stream`: a query over events that are still arriving."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Generic

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import as_table, take
from spectre.errors import DataError, LimitError, QueryError, SpectreError
from spectre.language.origins import of_source, origins_in
from spectre.stream import snapshots
from spectre.stream.ahead.guard import Guard, Screened
from spectre.stream.ahead.verdict import Run, Standard
from spectre.stream.clock import NO_CLOCK
from spectre.stream.conform import conform
from spectre.stream.core import Core, Found
from spectre.stream.forecast.columns import forecast_schema
from spectre.stream.holder import NAME_OF_QUERY, Held
from spectre.stream.progress import Progress, Settings
from spectre.stream.skipped import Skipped
from spectre.stream.storage import as_own_table, empty_table

if TYPE_CHECKING:
    from spectre._core import Time


class LateError(DataError):
    """Its row is one of the batch. That of any other error counts all the stream's events."""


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
        self._guard = None if settings.max_ahead is None else Guard(empty_table(core.schema))
        self._skipped = Skipped(empty_table(core.schema)) if core.skips_errors else None
        self._has_origins = origins_in(core.schema) is not None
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
            return (
                self._core.bytes() + self._set_aside_bytes + _bytes_of(self._guard, self._skipped)
            )

    def push(self, batch: object, *, source: str | None = None) -> Found:
        """Adds events, a table with the Arrow PyCapsule interface, in any order."""
        number = self._settings.source_number(source)
        if source is not None and self._has_origins:
            batch = of_source(as_table(batch), source, self._core.schema)
        events = conform(batch, self._core.schema)
        with self._lock:
            return self._guarded_step(events, number, self._progress)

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
            return self._guarded_step(None, 0, progress)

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
            return self._guarded_step(None, 0, self._progress, closes=True)

    def take_late(self) -> pa.Table:
        """The events that were set aside since the last call: late, or too far ahead."""
        with self._lock:
            events = self._late_events()
            self._set_aside, self._set_aside_bytes = [], 0
            return events

    def take_skipped(self) -> pa.Table:
        """The events on which an evaluation raised since the last call, under `on_error="skip"`.

        The columns are `row`, which counts the events that the stream has taken, `rule`, `reason`
        and `event`.
        """
        with self._lock:
            skipped = self._skipped or Skipped(empty_table(self._core.schema))
            self._skipped = self._skipped and skipped.taken()
            return skipped.table()

    def snapshot(self) -> bytes:
        """All of the stream's state, for `restore`. The stream goes on unchanged."""
        with self._lock:
            return self._encoded(self._core.save()[0])

    def _forecasts(self, least: float) -> dict[str, pa.Table]:
        if not isinstance(least, Real) or isinstance(least, bool) or not 0 <= least <= 1:
            raise QueryError(f"min_probability is a number from 0 to 1, not {least!r}")
        if self._core.forecaster is None:
            raise QueryError("only a stream that was made with forecast=True gives forecasts")
        found = self._core.forecaster.forecast(self._progress.watermark, is_closed=self._is_closed)
        return {
            name: take(x, np.flatnonzero(x["probability"].to_numpy() >= least)) if least else x
            for name, (x, _, _) in found.items()
        }

    def _encoded(self, held: Held) -> bytes:
        return snapshots.encode(self._core.described(), self._saved(held))

    def _saved(self, held: Held) -> snapshots.Snapshot:
        parts = (self._settings, self._progress, held, self._late_events(), self._is_closed)
        learned = self._core.forecaster.save() if self._core.forecaster else None
        return snapshots.Snapshot(self._core.schema, *parts, self._guard, self._skipped, learned)

    def _load(self, snapshot: snapshots.Snapshot) -> None:
        self._progress, self._is_closed = snapshot.progress, snapshot.is_closed
        self._set_aside = [snapshot.set_aside] if snapshot.set_aside.num_rows else []
        self._set_aside_bytes = sum(each.get_total_buffer_size() for each in self._set_aside)
        self._guard, self._skipped = (
            snapshot.guard or self._guard,
            snapshot.skipped or self._skipped,
        )
        if self._core.forecaster and snapshot.learned:
            self._core.forecaster.load(snapshot.learned)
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

    def _screened(
        self, events: pa.Table | None, runs: Sequence[Run], watermark: Time, standard: Standard
    ) -> Screened:
        assert self._guard and self._clock
        guard, known = self._guard, self._clock.before(watermark, -self._settings.lateness)
        if known is not None and (guard.latest is None or guard.latest < known):
            guard = guard._replace(latest=known)
        return guard.screen(events, runs, self._clock, standard)

    def _guarded_step(
        self,
        events: pa.Table | pa.RecordBatch | None,
        source: int,
        progress: Progress,
        *,
        closes: bool = False,
    ) -> Found:
        if self._guard is None or self._clock is None:
            return self._step(events, source, progress, closes=closes)
        clock, limit = self._clock, self._settings.ahead_limit
        table = None if events is None else as_own_table(events)
        runs = clock.runs(table, limit, str(source)) if table else []
        standard = Standard(limit, clock.present(), trusts_past=False, closes=closes)
        screened = self._screened(table, runs, progress.watermark, standard)
        for name, time in screened.by_source.items():
            progress = progress.with_promise(int(name), clock.before(time, self._settings.lateness))
        return self._step(screened.taken, None, progress, screened=screened, closes=closes)

    def _step(
        self,
        events: pa.Table | pa.RecordBatch | None,
        source: int | None,
        progress: Progress,
        *,
        screened: Screened | None = None,
        closes: bool = False,
        beside: int = 0,
    ) -> Found:
        """Events without a source do not move the watermark. `beside` counts against the limit."""
        self._check_open()
        core, skipped = self._core, self._skipped
        guard = screened.guard if screened else self._guard
        aside = [screened.refused] if screened and screened.refused else []
        try:
            if has_events := events is not None and events.num_rows > 0:
                latest, refused = core.stage(events)
                if refused:
                    aside.append(self._refuse(as_own_table(events), refused, screened))
                if self._clock and source is not None:
                    promise = self._clock.before(latest, self._settings.lateness)
                    progress = progress.with_promise(source, promise)
            horizon = self._horizon(progress) if self._repairs else None
            matches = core.advance(progress.watermark, horizon, closes)
            if core.skips_errors and skipped and (found := core.take_skipped())[1]:
                skipped = skipped.adding(*found)
            late_bytes = self._set_aside_bytes + sum(x.get_total_buffer_size() for x in aside)
            beside += late_bytes + _bytes_of(guard, skipped)
            if has_events and not closes and not core.can_hold(beside):
                raise self._too_much(core.bytes() + beside)
        except BaseException:
            core.roll_back()
            raise
        core.commit()
        self._progress, self._is_closed, self._set_aside_bytes = progress, closes, late_bytes
        self._set_aside += aside
        self._guard = guard
        if skipped is not self._skipped and skipped:
            held = core.arrivals if core.has_all_keys else None
            self._skipped = skipped.reviewed(core.native.rows(), held)
        if core.forecaster and not closes:
            core.forecaster.after_push(progress.watermark)
        return matches

    def _refuse(self, events: pa.Table, rows: list[int], screened: Screened | None) -> pa.Table:
        if self._settings.late != "error":
            return take(events, rows)
        fault, advice = "belongs before an earlier one of its partition", "pass"
        if self._clock:
            fault = f"is late: it lies before the watermark, {self.watermark}"
            advice = "raise lateness, or pass"
        others = f" (like {len(rows) - 1} more)" if len(rows) > 1 else ""
        row = rows[0] if screened is None or screened.rows is None else screened.rows[rows[0]]
        raise LateError(
            f"this event of the batch{others} {fault}. The batch is refused; "
            f'{advice} late="set_aside" or late="repair"',
            row=int(row) + 1,
            column=self._clock.name if self._clock else None,
        )

    def _too_much(self, needed: int) -> LimitError:
        cures = ["a shorter window or lateness"]
        cures += ["a shorter retention"] if self._repairs else []
        cures += ["take_late()"] if self._set_aside else []
        cures += ["take_skipped()"] if self._skipped and self._skipped.skips else []
        return LimitError(
            f"with this batch, which is refused, the stream would hold {needed} bytes, more "
            f"than {self._core.limit}; {', or '.join(cures)} would free some",
            "stream_memory",
        )


def _bytes_of(guard: Guard | None, skipped: Skipped | None) -> int:
    doubted = guard.held.nbytes if guard and guard.runs else 0
    return doubted + (skipped.events.nbytes if skipped and skipped.skips else 0)


class Stream(Feed[pa.Table]):
    """Made by `Query.stream` and `Query.restore`.

    `push`, `advance`, `idle` and `close` each return the rows that have just become certain. A call
    that raises leaves the stream as it was. Calls from several threads take turns.
    """

    @property
    def output_schema(self) -> pa.Schema:
        return self._core.nothing().schema

    def forecast(self, min_probability: float = 0.0) -> pa.Table:
        """A row for each open window that has bound a row, with the probability of a match.

        The columns are those of PARTITION BY, `opened`, `variable` and `probability`. That is NULL
        where too few like windows have settled, and such rows are given only for a minimum of 0.
        """
        with self._lock:
            if found := self._forecasts(min_probability):
                return found[NAME_OF_QUERY]
            return empty_table(forecast_schema(self._core.plan_of(NAME_OF_QUERY)))
