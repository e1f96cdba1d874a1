"""Tells when rules are to be read again: when asked to, or when their files have changed."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable

_LOOK_SECONDS = 0.25
_WORK_PER_LOOK = 20

_Stamps = dict[str, tuple[int, ...]]


class Reloading:
    """Make it before the files are first read, so that no edit falls in between."""

    def __init__(self, watched: Callable[[], Iterable[str]] = tuple) -> None:
        self._watched = watched
        self._read = self._seen = self._stamps()
        self._next_look = 0.0
        self._is_requested = False

    def request(self) -> None:
        """A signal handler, or another thread, may call this."""
        self._is_requested = True

    def is_due(self) -> bool:
        """A change counts once two looks agree, since an editor or git may still be writing."""
        if not self._is_requested and time.monotonic() < self._next_look:
            return False
        was_requested, started = self._is_requested, time.monotonic()
        if was_requested:
            self._is_requested = False
        before, self._seen = self._seen, self._stamps()
        now = time.monotonic()
        self._next_look = now + max(_LOOK_SECONDS, _WORK_PER_LOOK * (now - started))
        if is_due := was_requested or self._read != self._seen == before:
            self._read = self._seen
        return is_due

    def _stamps(self) -> _Stamps:
        stamps: _Stamps = {}
        for path in self._watched():
            try:
                status = os.stat(path)
            except OSError:
                continue
            stamps[path] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return stamps
