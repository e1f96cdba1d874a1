"""The loop: read, match, write, and now and then take a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from spectre.errors import DataError, SpectreError
from spectre.files.places import LineError
from spectre.files.text.records import BadRecord
from spectre.service.background import in_background
from spectre.service.checkpoints.taking import Checkpointer
from spectre.service.parts import (
    Checkpoint,
    CheckpointStore,
    Delivery,
    Operator,
    Outcome,
    Silence,
    Sink,
    Source,
    State,
)
from spectre.service.watching.monitor import Monitor, Settled

_WAIT_SECONDS, _LEAST_WAIT_SECONDS = 0.1, 0.005
_LEAST_RECORDS_TO_READ_AHEAD = 2000


class Pace(NamedTuple):
    idle: float | None = None
    """After so many seconds without an event, time moves on with the wall clock."""
    until_idle: float | None = None
    """After so many, the input ends."""
    keep_open: bool = False
    """The end of the input closes no window."""


class _Read(NamedTuple):
    delivery: Delivery
    at: float
    is_last: bool


class Runtime:
    """Whoever made the parts closes them."""

    def __init__(
        self,
        source: Source,
        operator: Operator,
        matches: Sink,
        *,
        rejects: Sink | None = None,
        store: CheckpointStore | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        self._source, self._operator, self._store = source, operator, store
        self._sinks = {"matches": matches} | ({"rejects": rejects} if rejects else {})
        self._monitor = monitor or Monitor()
        self._checkpointer = Checkpointer(store, source, self._sinks) if store else None
        self._positions: dict[str, dict[str, State]] = {}
        self._ahead: Future[_Read] | None = None
        self._undelivered: list[Settled] = []
        self._is_closed = self._is_saved = False
        self._is_consistent = True
        self.rejected = 0

    def run(
        self,
        pace: Pace = Pace(),  # noqa: B008  (immutable)
        *,
        should_stop: Callable[[], bool] = lambda: False,
        attend: Callable[[], bool] = lambda: False,
    ) -> None:
        """Until the input ends, which closes every window. At a stop they wait for the next run.

        `attend` is called before each batch and during silence. It may change the operator, and
        returns whether it has.
        """
        self._resume()
        try:
            self._follow(pace, should_stop, attend)
            self._finish(closes=not should_stop() and not pace.keep_open)
        except Exception as error:
            if isinstance(error, LineError):
                error.unit = self._source.unit
            if self._is_consistent:  # The earlier ones may not be there to be read again.
                with suppress(SpectreError):
                    self._save_all()
            raise
        finally:
            if self._ahead:
                self._ahead.exception()
        self._save_all()

    def _resume(self) -> None:
        saved = self._store.read() if self._store else None
        if self._store and saved:
            try:
                self._operator.load(saved.operator, saved.keys)
            except DataError as error:
                raise DataError(error.message, self._store.name, column=error.column) from None
            self._is_closed, self._positions = saved.is_closed, saved.sources
        for role, sink in self._sinks.items():
            sink.open(saved.sinks.get(role, {}) if saved else None)
        self._source.open(self._positions.setdefault(self._source.kind, {}))
        self._save()

    def _follow(
        self, pace: Pace, should_stop: Callable[[], bool], attend: Callable[[], bool]
    ) -> None:
        last_news, is_last = time.monotonic(), False
        while not is_last and (self._ahead or not should_stop()):
            self._monitor.on_turn(self._operator)
            patience = _WAIT_SECONDS if pace.until_idle is None else pace.until_idle
            wait = max(_LEAST_WAIT_SECONDS, min(_WAIT_SECONDS, patience))
            delivery, at, is_last = self._next(wait, may_read_ahead=not should_stop())
            if attend():
                self._is_saved = False
            silent = 0 if delivery.records else at - last_news
            passed = max(0, silent - pace.idle) if pace.idle is not None else 0
            self._process(delivery, at, Silence(silent, passed) if delivery.is_current else None)
            if delivery.records:
                last_news = time.monotonic()
            elif pace.until_idle is not None and silent >= pace.until_idle:
                is_last |= delivery.is_exhausted
            if self._seconds_until_checkpoint() <= 0:
                self._save()

    def _next(self, seconds: float, *, may_read_ahead: bool) -> _Read:
        """While there is much to read, the next block is parsed as this one is matched."""
        ahead, self._ahead = self._ahead, None
        wait = max(0, min(seconds, self._seconds_until_checkpoint()))
        read = ahead.result() if ahead else self._read(wait)
        self._source.pause(self._operator.far_ahead())
        is_large = sum(map(len, read.delivery.records)) >= _LEAST_RECORDS_TO_READ_AHEAD
        if may_read_ahead and is_large and not read.is_last:
            self._ahead = in_background(partial(self._read, 0))
        return read

    def _read(self, seconds: float) -> _Read:
        delivery = self._source.read(seconds)
        return _Read(delivery, time.monotonic(), self._source.has_ended)

    def _finish(self, *, closes: bool) -> None:
        while closes and (delivery := self._source.rest()).records:
            self._process(delivery, time.monotonic())
        self._process(Delivery(), time.monotonic(), is_last=True)
        if closes and not self._is_closed:
            outcome = self._operator.close()
            self._is_closed = outcome.matches is not None
            self._hand_on(outcome, time.monotonic())

    def _process(
        self,
        delivery: Delivery,
        at: float,
        silence: Silence | None = None,
        *,
        is_last: bool = False,
    ) -> None:
        if self._is_closed and self._store and delivery.records:
            message = "its input has ended, so the stream takes no more events; see --keep-open"
            raise DataError(message, self._store.name)
        if not self._is_closed:
            outcome = self._operator.process(delivery, silence or Silence(), is_last=is_last)
            self._monitor.on_events(sum(map(len, delivery.records)))
            self._hand_on(outcome, at)
        own = self._positions[self._source.kind]
        for name, position in delivery.positions.items():
            own.pop(name, None)
            own.update({name: position} if position else {})
        if delivery.positions or delivery.records:
            self._is_saved = False

    def _hand_on(self, outcome: Outcome, at: float) -> None:
        (matches, rejected), self._is_consistent = outcome, False
        self.rejected += len(rejected)
        self._monitor.on_rejected(rejected)
        if rejected and "rejects" in self._sinks:
            self._sinks["rejects"].write(_as_table(rejected, self._source.unit))
        if matches is not None:
            self._sinks["matches"].write(matches)
        if matches:
            self._undelivered.append(self._monitor.on_matches(matches, at))
            if not self._sinks["matches"].undelivered:
                self._monitor.on_delivered([self._undelivered.pop()])
        self._is_saved &= matches is None and not rejected
        self._is_consistent = True

    def _seconds_until_checkpoint(self) -> float:
        due = self._checkpointer.seconds_until_due() if self._checkpointer else _WAIT_SECONDS
        if self._checkpointer and self._is_saved and not self._checkpointer.is_busy():
            self._monitor.on_checkpoint(None)
        return _WAIT_SECONDS if self._is_saved or self._operator.is_holding else due

    def _save(self) -> None:
        if self._checkpointer is None or self._is_saved or self._operator.is_holding:
            return
        settled, self._undelivered = self._undelivered, []

        def on_done(seconds: float) -> None:
            self._monitor.on_delivered(settled)
            self._monitor.on_checkpoint(seconds)

        # One more is to follow if this one has rows, to show that they were delivered.
        has_rows = any(sink.undelivered for sink in self._sinks.values())
        self._is_consistent = False  # The changes of a failed one would be in no later one.
        self._checkpointer.take(self._gather, on_done)
        self._is_saved, self._is_consistent = not has_rows, True

    def _gather(self) -> Checkpoint:
        state, keys = self._operator.save()
        sinks = {role: sink.prepare() for role, sink in self._sinks.items()}
        positions = {kind: dict(each) for kind, each in self._positions.items()}
        return Checkpoint(positions, state, sinks, self._is_closed, keys)

    def _save_all(self) -> None:
        self._save()
        self._save()
        if self._checkpointer:
            self._checkpointer.wait()
        for sink in self._sinks.values():
            sink.flush()


def _as_table(rejected: Sequence[BadRecord], unit: str) -> pa.Table:
    rows = [
        {
            "source": each.source.encode(errors="backslashreplace").decode(),
            unit: each.line,
            "reason": each.reason,
            "text": each.text.decode(errors="backslashreplace"),
        }
        for each in rejected
    ]
    return pa.Table.from_pylist(rows)
