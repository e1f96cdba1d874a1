"""Libraries that only some users need."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from spectre.errors import SpectreError


@contextmanager
def needing(extra: str, subject: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = f"{subject} needs pip install 'spectre-cep[{extra}]' ({error})"
        raise SpectreError(message) from None
