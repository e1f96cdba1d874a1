"""Opens the paths of `match_files`: local ones as the command does, and URIs through pyarrow."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase

import pyarrow as pa
from pyarrow.fs import FileSelector, FileSystem, FileType

from spectre.engine.compiled import Compiled
from spectre.errors import DataError
from spectre.files.discovery import is_hidden
from spectre.files.fitting import open_for
from spectre.files.options import ReadOptions
from spectre.files.places import Notes
from spectre.files.source import Source
from spectre.spark.input.parquet import File, ParquetTable

Path = str | os.PathLike[str]


@contextmanager
def open_paths(paths: Path | Iterable[Path], query: Compiled) -> Iterator[Source | ParquetTable]:
    try:
        names = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    except TypeError:
        raise DataError(f"paths is a path or a list of them, not {paths!r}") from None
    if not names:
        raise DataError("paths names no file")
    if not any("://" in name for name in names):
        with closing(Notes(_warn)) as note, open_for(query, names, ReadOptions(), note) as opened:
            yield opened[0]
        return
    files = {file.name: file for name in names for file in _expand(name)}
    yield ParquetTable([files[name] for name in sorted(files)])


def legacy_instants(source: Source | ParquetTable) -> set[str]:
    """The columns of INT96, as Spark writes its timestamps. Arrow reads them without a zone."""
    if isinstance(source, Source):
        return {
            name
            for name, column in source.columns.items()
            if any(stored in file.int96_columns for file, stored in column.stored_names.items())
        }
    return source.int96_columns


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=1)


def _expand(uri: str) -> list[File]:
    """A file, a folder, or a pattern with `*`. Options of the file system may follow a `?`."""
    place, mark, options = (uri if "://" in uri else f"file://{os.path.abspath(uri)}").partition(
        "?"
    )
    root = re.sub(r"/[^/]*\*.*", "", place)
    pattern = place[len(root) :].strip("/").split("/") if root != place else []
    try:
        system, path = FileSystem.from_uri(root + mark + options)
        if system.get_file_info(path).type == FileType.File:
            return [File(system, path, root)]
        listed = system.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"cannot be read: {error}", place) from None
    files = []
    for info in listed:
        parts = info.path[len(path) :].strip("/").split("/")
        is_data = info.type == FileType.File and not any(map(is_hidden, parts))
        if is_data and len(parts) >= len(pattern) and all(map(fnmatchcase, parts, pattern)):
            files.append(File(system, info.path, "/".join([root.rstrip("/"), *parts])))
    if not files:
        raise DataError("there is no file here", place)
    return files
