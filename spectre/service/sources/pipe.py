"""A pipe, such as standard input. It cannot be read again."""

from __future__ import annotations

import os
import select

from spectre.files.text.reader import Setup, TextReader
from spectre.files.text.records import Records
from spectre.service.parts import READ_BYTES, Source


class Pipe(Source):
    def __init__(self, name: str, descriptor: int, setup: Setup) -> None:
        self._descriptor, self._reader = descriptor, TextReader(name, setup)

    def read(self, seconds: float) -> list[Records]:
        if self._reader.overlong:
            raise self._reader.overlong
        data, is_last = b"", False
        while len(data) < READ_BYTES and not is_last:
            if not select.select([self._descriptor], [], [], 0 if data else seconds)[0]:
                break
            more = os.read(self._descriptor, READ_BYTES)
            data, is_last = data + more, not more
        found = self._reader.read(data, is_last=is_last) if data or is_last else []
        self.has_ended = is_last and not self._reader.overlong
        return found
