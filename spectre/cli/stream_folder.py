"""`spectre stream --watch`: the files of a folder, by name, as they come and grow."""

from __future__ import annotations

import os
import time
from dataclasses import asdict
from typing import Any

from spectre.cli.stream_inputs import READ_BYTES, Channel, Input, Lines
from spectre.cli.terminal import tell
from spectre.errors import DataError
from spectre.files.suffixes import split_suffixes

_SETTLED_SECONDS = 1.0


class Folder(Input):
    def __init__(self, path: str, longest_line: int) -> None:
        super().__init__(longest_line)
        if not os.path.isdir(path):
            raise DataError("there is no such folder", path)
        self._path = path
        self._files: dict[str, Channel] = {}

    def save(self) -> dict[str, Any]:
        return {name: asdict(channel) for name, channel in self._files.items()}

    def load(self, saved: dict[str, Any]) -> None:
        self._files = {name: Channel(**fields) for name, fields in saved.items()}

    def read(self, seconds: float, *, is_last: bool = False) -> list[Lines]:
        with os.scandir(self._path) as entries:
            names = sorted(entry.name for entry in entries if _is_input(entry))
        self._files = {name: self._files.get(name) or self._new_channel(name) for name in names}
        for name, channel in self._files.items():
            try:
                found, must_wait = self._read_file(name, channel, is_last, name != names[-1])
            except FileNotFoundError:
                continue
            if found:
                return found
            if must_wait:
                break
        time.sleep(min(seconds, 0.05))
        return []

    def rest(self) -> list[Lines]:
        return self.read(0, is_last=True)

    def _new_channel(self, name: str) -> Channel:
        channel = Channel(os.path.join(self._path, name))
        format_, compression = split_suffixes(name)
        if compression or format_ in ("parquet", "arrow", "arrows"):
            tell(f"note: {channel.name}: left out; a stream reads plain JSON Lines and CSV")
            channel.is_refused = True
        return channel

    def _read_file(
        self, name: str, channel: Channel, is_last: bool, has_successor: bool
    ) -> tuple[list[Lines], bool]:
        """A line without its break may be half written, so later files wait for it a while."""
        path = os.path.join(self._path, name)
        status = os.stat(path)
        if channel.is_refused or status.st_size == channel.offset:
            return [], False
        if status.st_size < channel.offset:
            raise DataError("this file has shrunk; give new events a new file", channel.name)
        with open(path, "rb") as file:
            file.seek(channel.offset)
            data = file.read(READ_BYTES + self._longest)
        is_settled = has_successor and abs(time.time() - status.st_mtime) > _SETTLED_SECONDS
        is_whole = channel.offset + len(data) == status.st_size and (is_last or is_settled)
        return self._cut(channel, data, is_last=is_whole)[0], True


def _is_input(entry: os.DirEntry[str]) -> bool:
    is_hidden = entry.name.startswith((".", "_")) or entry.name.endswith((".tmp", ".part"))
    return not is_hidden and entry.is_file()
