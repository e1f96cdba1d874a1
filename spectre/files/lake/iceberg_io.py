"""Lets `pyiceberg` read through our file systems, and so with the same endpoint and credentials."""

from __future__ import annotations

from pyarrow.fs import LocalFileSystem
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO

from spectre.files.finding.locations import Location, ObjectPath


class LocationIO(PyArrowFileIO):
    def __init__(self, table: Location) -> None:
        super().__init__()
        self._table = table

    def new_input(self, location: str) -> PyArrowFile:
        file = self._table.resolve(location).real()
        if isinstance(file, ObjectPath):
            return PyArrowFile(location, file.path, file.store.system)
        return PyArrowFile(location, file.key, LocalFileSystem())
