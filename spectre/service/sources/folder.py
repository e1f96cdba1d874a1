"""The files of a folder, by name, as they come and grow.

A look at all of them costs by their number. So it is taken often only while the folder, or one of
the files that were read last, shows a change.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.suffixes import stem_of
from spectre.files.text.reader import Setup
from spectre.files.text.records import Records
from spectre.service.parts import Delivery, Source, State
from spectre.service.sources.listing import Listing, status_of

_SLEEP_SECONDS = 0.05
_WORK_PER_LOOK, _REST_PER_LOOK = 5, 200
_RECENT_FILES = 8


class Folder(Source):
    kind = "folder"

    def __init__(self, path: str, setup: Setup, warn: Callable[[str], None]) -> None:
        if not os.path.isdir(path):
            raise DataError("there is no such folder", path)
        self._path, self._setup, self._warn = path, setup, warn
        self._listing = Listing(path, setup, {})
        self._unread: deque[str] = deque()
        self._last_name: str | None = None
        self._recent: dict[str, None] = {}
        self._status: list[int] | None = None
        """Of the folder, at the last look. `None` asks for another."""
        self._looked = self._look_seconds = 0.0

    def open(self, positions: Mapping[str, State]) -> None:
        self._listing = Listing(self._path, self._setup, positions)

    def read(self, seconds: float, *, is_last: bool = False) -> Delivery:
        has_looked = (is_last or self._is_look_due()) and self._look()
        records = self._read_unread(is_last)
        if records and not self._unread:
            self._status = None  # So that there is another look before it counts as exhausted.
        elif not records:
            time.sleep(min(seconds, _SLEEP_SECONDS))
        is_exhausted = bool(self.trouble) or (has_looked and self._status is not None)
        is_current = not self.trouble and self._status is not None and len(self._unread) < 2
        return Delivery(records, self._listing.take_positions(), None, is_exhausted, is_current)

    def rest(self) -> Delivery:
        return self.read(0, is_last=True)

    def _is_look_due(self) -> bool:
        since = time.monotonic() - self._looked
        if since < _WORK_PER_LOOK * self._look_seconds:
            return False
        return since >= _REST_PER_LOOK * self._look_seconds or self._shows_change()

    def _shows_change(self) -> bool:
        recent = (self._listing.files[name] for name in self._recent)
        known = {self._path: self._status} | {x.reader.name: x.status for x in recent}
        with suppress(OSError):
            return any(status_of(os.stat(path)) != status for path, status in known.items())
        return True

    def _look(self) -> bool:
        started = time.thread_time()
        try:
            self._status = status_of(os.stat(self._path))
            self._listing.refresh()
        except OSError as error:
            is_moving = isinstance(error, FileNotFoundError) and os.path.isdir(self._path)
            if not is_moving and not self.trouble:
                self.trouble = f"{error.filename}: {error.strerror}"
                self._warn(f"{self.trouble}; waiting for it")
            self._status = None
            self._unread.clear()
            return False
        if self.trouble:
            self._setup.note(f"{self._path}: it can be read again")
        files, self.trouble = self._listing.files, None
        names = self._listing.in_order()
        self._unread = deque(name for name in names if files[name].has_more)
        self._last_name = names[-1] if names else None
        self._recent = {name: None for name in self._recent if name in files}
        self._looked, self._look_seconds = time.monotonic(), time.thread_time() - started
        return True

    def _read_unread(self, is_last: bool) -> list[Records]:
        """Of one file, so that what is late does not depend on how many were waiting.

        A record without its end may be half written, so later files wait for it a while.
        """
        found: list[Records] = []
        while self._unread and not found:
            name = self._unread[0]
            file = self._listing.files[name]
            before, has_successor = file.offset, name != self._last_name
            try:
                found = file.read(self._setup, is_last=is_last, has_successor=has_successor)
            except FileNotFoundError:  # The next look finds it under its new name.
                self._status = None
                break
            except OSError as error:
                self._warn(f"{file.reader.name}: left out until it changes: {error.strerror}")
                self._unread.popleft()
                continue
            if found or file.offset > before:
                self._listing.changed.add(name)
                self._recent = dict.fromkeys([*self._recent, name][-_RECENT_FILES:])
            if not file.has_more:
                self._unread.popleft()
            elif not found:
                break
        return list(map(self._with_file_column, found))

    def _with_file_column(self, records: Records) -> Records:
        options = self._setup.options
        if not (column := options.file_column) or not len(records):
            return records
        options.check_file_column([*records.cells.column_names, *records.fields], records.source)
        cells = dict(zip(records.cells.column_names, records.cells.columns, strict=True))
        cells[column] = pa.repeat(stem_of(records.source), len(records))
        return replace(records, cells=pa.table(cells), added=[column])
