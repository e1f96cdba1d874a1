"""Turns each failure into a short message and an exit code."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from spectre.cli.printing.terminal import tell
from spectre.errors import DataError, LimitError, QueryError, SpectreError

_EXIT_CODES = {QueryError: 3, DataError: 4, LimitError: 5, SpectreError: 1}


@contextmanager
def reporting_failures() -> Iterator[None]:
    try:
        with _reporting_functions():
            yield
    except BrokenPipeError:
        _discard_output()
        sys.exit(141)
    except KeyboardInterrupt:
        _fail("interrupted", 130)
    except SpectreError as error:
        code = next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind))
        _fail(describe(error), code)
    except MemoryError:
        _fail("out of memory; --master 'local[*]' runs the query a part at a time", 1)
    except OSError as error:
        _discard_output()
        place = "" if error.filename is None else f"{error.filename}: "
        _fail(f"{place}{error.strerror or error}", 1)


def describe(error: BaseException) -> str:
    return "\n".join([str(error), *getattr(error, "__notes__", [])])


@contextmanager
def _reporting_functions() -> Iterator[None]:
    """A user's function can raise anything, even what would otherwise mean a closed pipe."""
    try:
        yield
    except Exception as error:
        if not (call := getattr(error, "__spectre_function__", None)):
            raise
        from spectre.cli.arguments.functions import describe_failure

        _fail(describe_failure(error, f"the call {call} failed"), 1)


def _fail(message: str, code: int) -> NoReturn:
    tell(f"error: {message}")
    sys.exit(code)


def _discard_output() -> None:
    """At exit, Python would try once more to write what it holds, and complain aloud."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
