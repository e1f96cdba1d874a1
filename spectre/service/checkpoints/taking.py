"""Decides when a checkpoint is due, and stores and commits it beside the loop."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from spectre.service.background import in_background
from spectre.service.parts import Checkpoint, CheckpointStore, Sink, Source

_SECONDS = 0.5
_SECONDS_WITH_MATCHES = 0.05
_WORK_PER_STALL = 10
_LONGEST_PAUSE = 10
_LOOK_SECONDS = 0.005
_MOST_UNDELIVERED = 64 << 20


class Checkpointer:
    def __init__(self, store: CheckpointStore, source: Source, sinks: Mapping[str, Sink]) -> None:
        self._store, self._source, self._sinks = store, source, sinks
        self._running: Future[None] | None = None
        self._gathered, self._stall = -math.inf, 0.0

    def seconds_until_due(self) -> float:
        """Raises what the last checkpoint has met with."""
        undelivered = sum(sink.undelivered for sink in self._sinks.values())
        if undelivered > _MOST_UNDELIVERED:
            return 0
        least = _SECONDS_WITH_MATCHES if undelivered else _SECONDS
        pause = min(max(least, _WORK_PER_STALL * self._stall), _LONGEST_PAUSE)
        left = self._gathered + pause - time.monotonic()
        return max(left, _LOOK_SECONDS if self.is_busy() else 0)

    def is_busy(self) -> bool:
        if self._running and self._running.done():
            self.wait()
        return self._running is not None

    def wait(self) -> None:
        """After a failure it raises for good, since a later checkpoint would lack some changes."""
        if self._running:
            self._running.result()
            self._running = None

    def take(self, gather: Callable[[], Checkpoint], on_done: Callable[[float], None]) -> None:
        """`on_done` is told the seconds that it took."""
        self.wait()
        started = time.monotonic()
        checkpoint = gather()
        self._gathered = time.monotonic()
        self._stall = self._gathered - started

        def finish() -> None:
            for sink in self._sinks.values():
                sink.flush()
            self._store.write(checkpoint)
            for sink in self._sinks.values():
                sink.commit()
            self._source.commit(checkpoint.sources[self._source.kind])
            on_done(time.monotonic() - started)

        self._running = in_background(finish)
