"""The loop of `spectre stream`: read, match, write, and now and then take a checkpoint."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spectre.cli.stream_inputs import Input, Lines
from spectre.cli.stream_matcher import Matcher
from spectre.cli.stream_outputs import Checkpoint, Outputs
from spectre.cli.terminal import tell
from spectre.errors import DataError

_WAIT_SECONDS = 0.1
_CHECKPOINT_SECONDS = 0.5
_WORK_PER_CHECKPOINT = 10


class Loop:
    def __init__(
        self, source: Input, matcher: Matcher, outputs: Outputs, store: Checkpoint | None
    ) -> None:
        self._source, self._matcher, self._outputs, self._store = source, matcher, outputs, store
        self._is_closed = False
        self._is_saved = True
        self._next_checkpoint = 0.0

    def run(self, until_idle: float | None, keep_open: bool) -> None:
        self._resume()
        with _deferring_signals() as signals:
            last_news = time.monotonic()
            while not signals and not self._source.has_ended:
                if chunks := self._read():
                    self._match(chunks)
                    last_news = time.monotonic()
                elif until_idle is not None and time.monotonic() - last_news >= until_idle:
                    break
                if time.monotonic() >= self._next_checkpoint:
                    self._save()
            if not signals and not keep_open:
                self._end()
            self._save()
        if count := self._outputs.rejected:
            tell(f"note: {count:,} {'line was' if count == 1 else 'lines were'} set aside")
        if signals:
            sys.exit(128 + signals[0])

    def _read(self) -> list[Lines]:
        try:
            return self._source.read(_WAIT_SECONDS)
        except DataError:
            self._save()
            raise

    def _match(self, chunks: list[Lines]) -> None:
        if self._is_closed:
            assert self._store
            message = "its input has ended, so the stream takes no more events; see --keep-open"
            raise DataError(message, self._store.path)
        self._is_saved = False
        matches, rejected = self._matcher.match(chunks)
        self._outputs.reject(rejected)
        if matches is not None:
            self._outputs.write(matches)

    def _end(self) -> None:
        while chunks := self._source.rest():
            self._match(chunks)
        if self._matcher.stream and not self._is_closed:
            self._outputs.write(self._matcher.stream.close())
            self._is_closed, self._is_saved = True, False

    def _resume(self) -> None:
        saved = self._store.read() if self._store else None
        if self._store and saved:
            state, snapshot = saved
            try:
                self._matcher.load(state["matcher"], snapshot)
            except DataError as error:
                raise DataError(error.message, self._store.path, column=error.column) from None
            self._source.load(state["input"])
            self._is_closed = state["closed"]
        self._outputs.open(saved[0]["outputs"] if saved else None)
        self._is_saved = False  # So that the checkpoint knows the files before anything is written.
        self._save()

    def _save(self) -> None:
        if self._store is None or self._is_saved:
            return
        started = time.monotonic()
        matcher, snapshot = self._matcher.save()
        state = {"matcher": matcher, "input": self._source.save(), "closed": self._is_closed}
        self._store.write({**state, "outputs": self._outputs.save()}, snapshot)
        self._is_saved = True
        pause = max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (time.monotonic() - started))
        self._next_checkpoint = time.monotonic() + pause


@contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """The first waits for the batch in hand, and a last checkpoint. A second does not."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if received:
            sys.exit(128 + number)
        received.append(number)

    usual = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
