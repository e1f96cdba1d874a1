"""A pipe, such as standard input. It cannot be read again."""

from __future__ import annotations

import fcntl
import os
import select
from contextlib import suppress

from spectre.files.text.reader import Setup, TextReader
from spectre.service.parts import READ_BYTES, Delivery, Source

_PIPE_BYTES = 1 << 20
_REFILL_SECONDS = 0.002
"""A sender that had filled the pipe needs a moment to go on."""


class Pipe(Source):
    kind = "pipe"

    def __init__(self, name: str, descriptor: int, setup: Setup) -> None:
        self._descriptor, self._reader = descriptor, TextReader(name, setup)
        _widen(descriptor)

    def read(self, seconds: float) -> Delivery:
        if self._reader.overlong:
            raise self._reader.overlong
        pieces: list[bytes] = []
        size, is_last = 0, False
        while size < READ_BYTES and not is_last:
            if not select.select([self._descriptor], [], [], seconds)[0]:
                break
            pieces.append(os.read(self._descriptor, _PIPE_BYTES))
            size, is_last = size + len(pieces[-1]), not pieces[-1]
            seconds = _REFILL_SECONDS if size >= _PIPE_BYTES // 2 else 0
        found = self._reader.read(b"".join(pieces), is_last=is_last) if pieces else []
        self.has_ended = is_last and not self._reader.overlong
        return Delivery(found, is_exhausted=not pieces, is_current=not pieces)


def _widen(descriptor: int) -> None:
    """A pipe holds 64 KiB, which would be all that one block has."""
    if request := getattr(fcntl, "F_SETPIPE_SZ", None):  # Only Linux has it.
        with suppress(OSError):
            fcntl.fcntl(descriptor, request, _PIPE_BYTES)
