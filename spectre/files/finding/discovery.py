"""Expands files, folders, tables and globs into a list of files, in the order of their names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from spectre.errors import DataError
from spectre.files.finding.folders import Entry, Folders, is_hidden, partitions_of
from spectre.files.finding.locations import STANDARD_INPUT, LocalPath, Location, locate
from spectre.files.finding.stores import shown
from spectre.files.lake.projection import Projection
from spectre.files.lake.recognition import Tables
from spectre.files.lake.table import Table
from spectre.files.storage import blaming
from spectre.files.suffixes import COLUMNAR_STARTS, is_only_read, split_suffixes


class Found(NamedTuple):
    location: Location
    partitions: dict[str, str | None]
    """The values of `name=value` folders between the folder that was asked for and the file."""
    table: Table | None = None
    number: int = 0
    """Among the current files of that table."""
    projection: Projection | None = None


def discover(patterns: Sequence[str], note: Callable[[str], None]) -> list[Found]:
    """A table has the place of its folder's name, and its own order of files."""
    search, found = _Search(note), dict[object, Found]()
    for pattern in patterns:
        for file in search.expand(pattern):
            if file.table:
                found.setdefault((file.table, file.number), file)
            elif found.setdefault(file.location.real(), file) is not file:
                note(f"{file.location.name}: named more than once, and read once")
    if patterns and not found:
        message = "this lies in a table's folder, but is no current part of the table"
        raise DataError(f"{message}; name the table, or copy this elsewhere", shown(patterns[0]))
    return sorted(found.values(), key=_order)


def _order(file: Found) -> tuple[str, int]:
    return (file.table.folder if file.table else file.location).name, file.number


class _Search:
    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._folders = Folders(note)
        self._tables = Tables(self._folders, note)

    def expand(self, pattern: str) -> list[Found]:
        asked = locate(pattern)
        if pattern == STANDARD_INPUT:
            return [Found(asked, {})]
        with blaming(asked.name):
            # A name that exists is never a glob, whatever brackets it holds.
            if kind := pattern and asked.kind():
                if kind == "file" and (version := self._tables.described_by(asked)):
                    return self._whole(version, ())
                entries = list(self._contents(Entry(asked, kind)))
            else:
                entries = list(self._matches(asked))
        if not entries:
            raise DataError(_describe_missing(asked), asked.name)
        return [file for entry in entries for file in self._current(entry)]

    def _matches(self, pattern: Location) -> Iterator[Entry]:
        if isinstance(pattern, LocalPath):
            pattern = LocalPath.of(os.path.expanduser(pattern.key))
        for entry in self._folders.glob(pattern) if pattern.key else ():
            # `**` lists a folder's contents itself.
            if "**" not in pattern.key or entry.kind == "file" or self._tables.at(entry.location):
                yield from self._contents(entry)

    def _contents(self, entry: Entry) -> list[Entry]:
        """Files, and the folders of tables."""
        if entry.kind == "file":
            return [entry]
        if entries := list(self._walk(entry, set())):
            return entries
        message = "this folder holds no CSV, TSV, Parquet, Arrow or JSON Lines file"
        raise DataError(message, entry.location.name)

    def _walk(self, folder: Entry, visited: set[Location]) -> Iterator[Entry]:
        visited.add(folder.location.real())
        with blaming(folder.location.name):
            children = self._folders.children(folder.location)
        if self._tables.at(folder.location):
            yield folder
            return
        for child in (folder.child(*pair) for pair in children.items() if not is_hidden(pair[0])):
            file = child.location
            if child.kind == "folder":
                if file.real() not in visited:
                    yield from self._walk(child, visited)
            elif (
                any(split_suffixes(name := file.base_name))
                or is_only_read(name)
                or _is_columnar(file)
            ):
                yield child
            else:
                self._note(f"{file.name}: left out, since its extension names no data format")

    def _current(self, entry: Entry) -> list[Found]:
        """However a table's file was reached, it is read as the table has it, or not at all."""
        if entry.kind == "folder" and (table := self._tables.at(entry.location)):
            return self._whole(table, entry.below)
        folders = entry.below[:-1]
        if not (holder := self._tables.holding(entry.location)):
            return [Found(entry.location, partitions_of(folders))]
        table, depth = holder
        number = table.numbers.get(entry.location.real())
        if number is None:
            self._note(f"{table.folder.name}: files that the table does not list are left out")
            return []
        return [self._member(table, number, folders[: max(0, len(folders) - depth)])]

    def _whole(self, table: Table, folders: Sequence[str]) -> list[Found]:
        return [self._member(table, number, folders) for number in range(len(table.members))]

    def _member(self, table: Table, number: int, folders: Sequence[str]) -> Found:
        self._tables.use(table)
        location, projection, own_folders = table.members[number]
        return Found(location, partitions_of([*folders, *own_folders]), table, number, projection)


def _is_columnar(file: Location) -> bool:
    """Hive gives its files no extension. One with a strange extension may be a spare copy."""
    is_special = isinstance(file, LocalPath) and not os.path.isfile(file.path)
    if PurePath(file.base_name).suffix or is_special:
        return False
    with blaming(file.name), file.open() as stream:
        return bytes(stream.read(6)).startswith(COLUMNAR_STARTS)


def _describe_missing(pattern: Location) -> str:
    if any(wildcard in pattern.key for wildcard in "*?["):
        return "no file matches this pattern"
    from difflib import get_close_matches

    with suppress(OSError):
        neighbours = pattern.parent.children()
        for similar in get_close_matches(pattern.base_name, neighbours, n=1, cutoff=0.75):
            meant = pattern.parent / similar
            return f"there is no such file or folder; did you mean {meant.name}?"
    return "there is no such file or folder"
