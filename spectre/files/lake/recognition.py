"""Tells which folders are tables, and which files belong to one. That needs no library."""

from __future__ import annotations

import re
from collections.abc import Callable

from spectre.errors import DataError
from spectre.files.finding.folders import Folders, is_hidden
from spectre.files.finding.locations import Location
from spectre.files.lake.delta import DeltaTable
from spectre.files.lake.iceberg import IcebergTable, version_of
from spectre.files.lake.sink import SinkFolder
from spectre.files.lake.table import Table

_WRITTEN_BY_TABLES = re.compile(
    r"^(part-|deletion_vector_|version-hint\.)|\.(parquet|orc|avro|puffin|stats)$|\.metadata\.json"
)


class Tables:
    """Each log is read once, so a run sees one version of a table."""

    def __init__(self, folders: Folders, note: Callable[[str], None]) -> None:
        self._folders, self._note = folders, note
        self._known: dict[Location, Table | None] = {}
        self._used: dict[Location, Table] = {}
        self._checked: set[Table] = set()
        self._closed: set[Location] = set()

    def at(self, folder: Location) -> Table | None:
        if (real := folder.real()) not in self._known:
            self._known[real] = self._recognize(folder)
        return self._known[real]

    def described_by(self, file: Location) -> Table | None:
        """A metadata file of Iceberg stands for its table, as of that version."""
        if version_of(file.base_name) is None:
            return None
        table = IcebergTable(file.real().parent.parent, self._note, file)
        return self._known.setdefault(file.real(), table)

    def holding(self, file: Location) -> tuple[Table, int] | None:
        """The table that may have written a file, and the number of folders between them."""
        if not _WRITTEN_BY_TABLES.search(file.base_name):
            return None
        folder, depth = file.parent.real(), 0
        while True:
            if table := self._above(folder):
                return table, depth
            if folder == folder.parent or is_hidden(folder.base_name):
                return None
            folder, depth = folder.parent, depth + 1

    def use(self, table: Table) -> None:
        """Two versions together would give rows twice, and deleted ones."""
        if table not in self._checked:
            if self._used.setdefault(table.folder.real(), table) is not table:
                message = "several versions of this table are named; name one"
                raise DataError(message, table.folder.name)
            self._checked.add(table)

    def _above(self, folder: Location) -> Table | None:
        try:
            return None if folder in self._closed else self.at(folder)
        except OSError:  # Access may be limited to what lies below it.
            self._closed.add(folder)
            return None

    def _recognize(self, folder: Location) -> Table | None:
        def has(name: str) -> bool:
            return self._folders.kind(folder, name) == "folder"

        # Delta comes first: it may take a sink's folder over, or write Iceberg's metadata too.
        if has("_delta_log"):
            return DeltaTable(folder, self._note)
        if has("metadata"):
            names = self._folders.children(folder / "metadata")
            if any(version_of(name) is not None for name in names):
                return IcebergTable(folder, self._note)
        return SinkFolder(folder, self._note) if has("_spark_metadata") else None
