"""Lists folders, and matches globs in them."""

from __future__ import annotations

import glob
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from spectre.files.finding.locations import Kind, Location
from spectre.files.storage import blaming

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Entry(NamedTuple):
    location: Location
    kind: Kind
    below: tuple[str, ...] = ()
    """The names that lead to it from the folder that was asked for, or from a glob's first
    wildcard on."""

    def child(self, name: str, kind: Kind) -> Entry:
        return Entry(self.location / name, kind, (*self.below, name))


def is_hidden(name: str) -> bool:
    """Spark and its kin mark what is not data so: `_SUCCESS`, `.part.crc`, but not `_key=1`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def partitions_of(folders: Sequence[str]) -> dict[str, str | None]:
    """The values of those that are named `name=value`."""
    pairs = (folder.partition("=") for folder in folders)
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }


class Folders:
    """Each is listed once, since in an object store a listing is a request."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._listed: dict[Location, dict[str, Kind]] = {}

    def children(self, folder: Location) -> dict[str, Kind]:
        """In the order of their names."""
        if (real := folder.real()) not in self._listed:
            self._listed[real] = dict(sorted(folder.children().items()))
        return self._listed[real]

    def kind(self, folder: Location, name: str) -> Kind | None:
        listed = self._listed.get(folder.real())
        return (folder / name).kind() if listed is None or name in (".", "..") else listed.get(name)

    def glob(self, pattern: Location) -> list[Entry]:
        """From the first wildcard on, hidden names must be spelled out."""
        root, parts = pattern, list[str]()
        while glob.has_magic(root.key):
            root, parts = root.parent, [root.base_name, *parts]
        kind = root.kind()
        matches = self._match(Entry(root, kind), parts, frozenset()) if kind else ()
        wanted = (x for x in matches if x.kind == "folder" or not pattern.key.endswith("/"))
        return sorted(wanted, key=lambda entry: entry.location.name)

    def _match(self, entry: Entry, parts: list[str], above: frozenset[Location]) -> Iterator[Entry]:
        """`above` has the folders that `**` has crossed, to which a link may lead back."""
        if not parts or (parts == ["**"] and entry.kind == "file" and above):
            yield entry
        elif entry.kind == "file":
            return
        elif parts[0] == "**":
            if (real := entry.location.real()) not in above:
                yield from self._match(entry, parts[1:], frozenset())
                for child in self._named(entry, "*"):
                    yield from self._match(child, parts, above | {real})
        else:
            for child in self._named(entry, parts[0]):
                yield from self._match(child, parts[1:], frozenset())

    def _named(self, folder: Entry, part: str) -> Iterator[Entry]:
        with blaming(folder.location.name):
            if not glob.has_magic(part):
                kind = self.kind(folder.location, part)
                children = {part: kind} if kind else {}
            else:
                try:
                    children = self.children(folder.location)
                except PermissionError:
                    self._note(f"{folder.location.name}: left out, since it may not be listed")
                    return
        for name, kind in children.items():
            is_asked_for = not is_hidden(name) or (is_hidden(part) and part[0] == name[0])
            if is_asked_for and fnmatchcase(name, part):
                yield folder.child(name, kind)
