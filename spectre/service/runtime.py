"""The loop: read, match, write, and now and then take a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.text.records import BadRecord, Records
from spectre.service.parts import Checkpoint, CheckpointStore, Operator, Sink, Source

_WAIT_SECONDS = 0.1
_CHECKPOINT_SECONDS = 0.5
_WORK_PER_CHECKPOINT = 10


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
        on_reject: Callable[[BadRecord], None] = lambda _: None,
    ) -> None:
        self._source, self._operator, self._store = source, operator, store
        self._sinks = {"matches": matches} | ({"rejects": rejects} if rejects else {})
        self._on_reject = on_reject
        self._is_closed = False
        self._is_saved = False
        self._next_checkpoint = 0.0
        self.rejected = 0

    def run(
        self,
        *,
        until_idle: float | None = None,
        keep_open: bool = False,
        should_stop: Callable[[], bool] = lambda: False,
        attend: Callable[[], bool] | None = None,
    ) -> None:
        """The input ends when the source says so, or has been silent for `until_idle` seconds.

        That closes every window. With `keep_open`, and at a stop, they wait for the next run.
        `attend` is called before each batch and during silence. It may change the operator, and
        returns whether it has.
        """
        self._resume()
        last_news = time.monotonic()
        while not should_stop() and not self._source.has_ended:
            records = self._read()
            if attend and attend():
                self._is_saved = False
            if records:
                self._process(records)
                last_news = time.monotonic()
            elif until_idle is not None and time.monotonic() - last_news >= until_idle:
                break
            if time.monotonic() >= self._next_checkpoint:
                self._save()
        closes = not should_stop() and not keep_open
        while closes and (records := self._source.rest()):
            self._process(records)
        if self._operator.is_holding:
            self._process([], is_last=True)
        if closes and not self._is_closed and (matches := self._operator.close()) is not None:
            self._sinks["matches"].write(matches)
            self._is_closed, self._is_saved = True, False
        self._save()

    def _resume(self) -> None:
        saved = self._store.read() if self._store else None
        if self._store and saved:
            try:
                self._operator.load(saved.operator, saved.snapshot)
            except DataError as error:
                raise DataError(error.message, self._store.name, column=error.column) from None
            self._is_closed = saved.is_closed
        self._source.open(saved.source if saved else None)
        for role, sink in self._sinks.items():
            sink.open(saved.sinks.get(role, {}) if saved else None)
        self._save()  # So that a checkpoint knows the sinks before anything is written.

    def _read(self) -> list[Records]:
        try:
            return self._source.read(_WAIT_SECONDS)
        except DataError:
            self._save()
            raise

    def _process(self, records: Sequence[Records], *, is_last: bool = False) -> None:
        if self._store and self._is_closed:
            message = "its input has ended, so the stream takes no more events; see --keep-open"
            raise DataError(message, self._store.name)
        self._is_saved = False
        matches, rejected = self._operator.process(records, is_last=is_last)
        self.rejected += len(rejected)
        for each in rejected:
            self._on_reject(each)
        if rejected and "rejects" in self._sinks:
            self._sinks["rejects"].write(_as_table(rejected))
        if matches is not None:
            self._sinks["matches"].write(matches)

    def _save(self) -> None:
        if self._store is None or self._is_saved or self._operator.is_holding:
            return
        started = time.monotonic()
        position, (state, snapshot) = self._source.position(), self._operator.save()
        sinks = {role: sink.prepare() for role, sink in self._sinks.items()}
        self._store.write(Checkpoint(position, state, sinks, self._is_closed, snapshot))
        for sink in self._sinks.values():
            sink.commit()
        self._source.commit(position)
        self._is_saved = True
        pause = max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (time.monotonic() - started))
        self._next_checkpoint = time.monotonic() + pause


def _as_table(rejected: list[BadRecord]) -> pa.Table:
    rows = [
        {
            "source": source.encode(errors="backslashreplace").decode(),
            "line": line,
            "reason": reason,
            "text": text.decode(errors="backslashreplace"),
        }
        for source, line, reason, text in rejected
    ]
    return pa.Table.from_pylist(rows)
