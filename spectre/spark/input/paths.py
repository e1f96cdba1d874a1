"""Opens the paths of `match_files`, as the command does."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from spectre.errors import DataError
from spectre.files.finding.stores import without_credentials
from spectre.files.fitting import open_for
from spectre.files.options import ReadOptions
from spectre.files.places import Notes
from spectre.files.queries import Queries
from spectre.files.source import Source

Path = str | os.PathLike[str]


@contextmanager
def open_paths(paths: Path | Iterable[Path], query: Queries) -> Iterator[Source]:
    try:
        names = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    except TypeError:
        given = without_credentials(repr(paths))
        raise DataError(f"paths is a path or a list of them, not {given}") from None
    if not names:
        raise DataError("paths names no file")
    with closing(Notes(_warn)) as note, open_for(query, names, ReadOptions(), note) as opened:
        yield opened[0]


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=1)
