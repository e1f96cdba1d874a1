"""Expands files, folders and globs into a list of files, in the order of their names."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from spectre.errors import DataError
from spectre.files.suffixes import COLUMNAR_STARTS, split_suffixes

STANDARD_INPUT = "-"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Found(NamedTuple):
    path: str
    partitions: dict[str, str | None]
    """The values of `name=value` folders between the folder that was asked for and the file."""


def discover(patterns: Sequence[str], note: Callable[[str], None]) -> list[Found]:
    found: dict[str, Found] = {}
    for pattern in patterns:
        for file in _expand(pattern, note):
            if found.setdefault(os.path.realpath(file.path), file) is not file:
                note(f"{file.path}: named more than once, and read once")
    return sorted(found.values(), key=lambda file: file.path)


def is_hidden(name: str) -> bool:
    """Spark and its kin mark what is not data so: `_SUCCESS`, `.part.crc`, but not `_key=1`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _expand(pattern: str, note: Callable[[str], None]) -> Iterator[Found]:
    # A name that exists is never a glob, whatever brackets it holds.
    if pattern == STANDARD_INPUT or os.path.exists(pattern):
        root, paths = Path(pattern), [pattern]
    elif "://" in pattern:
        raise DataError("the command reads local files only, not URLs", pattern)
    else:
        root, paths = _glob(os.path.expanduser(pattern))
    if not paths:
        raise DataError(_describe_missing(pattern), pattern)
    for path in paths:
        files = []
        if path == STANDARD_INPUT or not os.path.isdir(path):
            files = [path]
        elif path == pattern or "**" not in pattern:  # `**` lists a folder's contents itself.
            files = _walk(path, note)
        yield from (Found(file, _partitions(Path(file).relative_to(root).parent)) for file in files)


def _glob(pattern: str) -> tuple[Path, list[str]]:
    """Also gives the folder above the first wildcard. Below it, hidden names must be asked for."""
    parts = Path(pattern).parts
    root = Path(*takewhile(lambda part: not glob.has_magic(part), parts))
    asked = [part for part in parts if is_hidden(part)]

    def is_wanted(path: str) -> bool:
        hidden = filter(is_hidden, Path(path).relative_to(root).parts)
        return all(any(fnmatchcase(name, part) for part in asked) for name in hidden)

    return root, sorted(filter(is_wanted, glob.glob(pattern, recursive=True)))


def _walk(folder: str, note: Callable[[str], None]) -> list[str]:
    def refuse(error: OSError) -> None:
        raise error

    files = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(filterfalse(is_hidden, folders))
            if os.path.realpath(os.path.join(parent, name)) not in visited
        ]
        for name in sorted(filterfalse(is_hidden, names)):
            path = os.path.join(parent, name)
            if any(split_suffixes(name)) or _is_columnar(path):
                files.append(path)
            else:
                note(f"{path}: left out, since its extension names no data format")
    if not files:
        raise DataError("this folder holds no CSV, TSV, Parquet, Arrow or JSON Lines file", folder)
    return files


def _is_columnar(path: str) -> bool:
    """Hive gives its files no extension. One with a strange extension may be a spare copy."""
    if Path(path).suffix or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(6).startswith(COLUMNAR_STARTS)


def _partitions(folders: Path) -> dict[str, str | None]:
    pairs = (part.partition("=") for part in folders.parts)
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value)
        for name, equals, value in pairs
        if name and equals
    }


def _describe_missing(pattern: str) -> str:
    if any(wildcard in pattern for wildcard in "*?["):
        return "no file matches this pattern"
    from difflib import get_close_matches

    folder, name = os.path.split(pattern)
    neighbours = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    for similar in get_close_matches(name, neighbours, n=1, cutoff=0.75):
        return f"there is no such file or folder; did you mean {os.path.join(folder, similar)}?"
    return "there is no such file or folder"
