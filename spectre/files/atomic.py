"""Replaces a file whole or not at all, also if the process is killed or the power fails."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spectre.errors import DataError

_PREFIX, _SUFFIX = ".spectre-", ".tmp"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives an empty file to write, which then takes the place of `path`, or of a link's target."""
    target = Path(path).resolve()
    # The dot hides it from whoever reads this folder as an input meanwhile.
    temporary = target.with_name(f"{_PREFIX}{secrets.token_hex(8)}{_SUFFIX}")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            os.fsync(file.fileno())
        temporary.replace(target)
        with suppress(OSError):  # Some file systems, and folders that cannot be listed, refuse.
            flush(target.parent)
    finally:
        temporary.unlink(missing_ok=True)


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def writing_to(path: str) -> Iterator[None]:
    """The system's errors name no file, or a temporary one."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot be written: {error.strerror or error}", path) from error


def leftovers(folder: str | os.PathLike[str]) -> list[Path]:
    """What killed writers left. Only one who holds the folder's lock may remove them."""
    return list(Path(folder).glob(f"{_PREFIX}*{_SUFFIX}"))


def flush(*paths: Path) -> None:
    """Returns once these files, or the entries of these folders, are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
