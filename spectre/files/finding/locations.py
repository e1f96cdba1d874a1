"""A file or a folder, on this machine or in an object store. Only this tells the two apart."""

from __future__ import annotations

import os
import posixpath
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal
from urllib.parse import unquote

import pyarrow as pa

from spectre.files.finding.stores import ObjectStore, Uri

if TYPE_CHECKING:
    from typing_extensions import Self

STANDARD_INPUT = "-"
Kind = Literal["file", "folder"]


def locate(text: str) -> Location:
    """Of a path or a URI, as a user writes it."""
    uri = Uri.parse(text)
    if uri is None:
        return LocalPath.of(text)
    if uri.scheme == "file":
        return LocalPath.of(unquote(uri.path))
    return ObjectPath(unquote(uri.path).strip("/"), ObjectStore.at(uri))


@dataclass(frozen=True)
class Location(ABC):
    key: str
    """The path, as it was written, or within its bucket."""
    is_remote: ClassVar[bool]

    @property
    @abstractmethod
    def name(self) -> str:
        """As messages give it. It holds no credential."""

    @abstractmethod
    def real(self) -> Location:
        """Without links. All ways to one file give the same `name`."""

    @abstractmethod
    def kind(self) -> Kind | None:
        """`None` if nothing is there."""

    @abstractmethod
    def children(self) -> dict[str, Kind]:
        """Of a folder, by name."""

    @abstractmethod
    def open(self) -> pa.NativeFile:
        """For reading, at any offset."""

    @property
    def base_name(self) -> str:
        return posixpath.basename(self.key.rstrip("/"))

    @property
    def parent(self) -> Location:
        """A root is its own."""
        return replace(self, key=posixpath.dirname(self.key.rstrip("/") or self.key))

    def __truediv__(self, name: str) -> Self:
        return replace(self, key=posixpath.join(self.key, name))

    def resolve(self, path: str) -> Location:
        """Of a path in a table's own records: without escapes, and relative to this or absolute."""
        if local := re.fullmatch(r"(?:file:(?://[^/]*)?)?(/.*)", path):
            return LocalPath.of(local[1])
        if remote := re.fullmatch(r"(\w+)://([^/]*)/(.*)", path):
            return ObjectPath(remote[3], self._store_at(Uri.of(remote[1], remote[2])))
        return self / path

    def _store_at(self, uri: Uri) -> ObjectStore:
        return ObjectStore.at(uri)


@dataclass(frozen=True)
class LocalPath(Location):
    start: str
    """The folder in which a relative path starts. An executor has another current folder."""
    is_remote = False

    @classmethod
    def of(cls, path: str) -> LocalPath:
        return cls(path, "/" if os.path.isabs(path) else os.getcwd())

    @property
    def name(self) -> str:
        return self.key

    @property
    def path(self) -> str:
        return os.path.join(self.start, self.key)

    def real(self) -> Location:
        return LocalPath.of(os.path.realpath(self.path))

    def kind(self) -> Kind | None:
        if os.path.isdir(self.path):
            return "folder"
        return "file" if os.path.exists(self.path) else None

    def children(self) -> dict[str, Kind]:
        with os.scandir(self.path) as entries:
            return {entry.name: "folder" if entry.is_dir() else "file" for entry in entries}

    def open(self) -> pa.NativeFile:
        return pa.OSFile(os.fsencode(self.path))


@dataclass(frozen=True)
class ObjectPath(Location):
    store: ObjectStore
    is_remote = True

    @property
    def name(self) -> str:
        return f"{self.store.name}/{self.key}"

    @property
    def path(self) -> str:
        """As the store's file system takes it."""
        return posixpath.join(self.store.root, self.key).rstrip("/") or self.store.root

    def real(self) -> Location:
        return self

    def kind(self) -> Kind | None:
        return _kind(self.store.system.get_file_info(self.path))

    def children(self) -> dict[str, Kind]:
        from pyarrow.fs import FileSelector

        listed = self.store.system.get_file_info(FileSelector(self.path))
        # Some writers mark a folder with an empty object of the same name. The folder must win.
        listed.sort(key=lambda info: not info.is_file)
        return {info.base_name: kind for info in listed if (kind := _kind(info))}

    def open(self) -> pa.NativeFile:
        return self.store.system.open_input_file(self.path)

    @contextmanager
    def uploading(self) -> Iterator[str]:
        """A file to write. Arrow cannot abandon an upload, so none begins before that is whole."""
        from pyarrow.fs import LocalFileSystem, copy_files

        with tempfile.NamedTemporaryFile(prefix="spectre-") as file:
            yield file.name
            copy_files(
                file.name,
                self.path,
                source_filesystem=LocalFileSystem(),
                destination_filesystem=self.store.system,
            )

    def _store_at(self, uri: Uri) -> ObjectStore:
        return self.store.beside(uri)


def _kind(info: pa.fs.FileInfo) -> Kind | None:
    kinds: dict[str, Kind] = {"File": "file", "Directory": "folder"}
    return kinds.get(info.type.name)
