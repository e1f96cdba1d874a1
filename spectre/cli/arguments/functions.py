"""`--functions`: the user's Python files, and what they offer to a query."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Collection, Sequence
from pathlib import Path
from types import FunctionType

import click

from spectre.errors import SpectreError
from spectre.language.lowering import FUNCTIONS
from spectre.language.user.declaration import RESERVED, Function

# No module has this name, so the files' own functions are pickled by value, as Spark needs.
_MODULE = "<functions>"
_PACKAGE = str(Path(__file__).parents[2])


def load_functions(paths: Sequence[str], words: Collection[str]) -> dict[str, object]:
    return offered_functions(run_files(paths), words)


def run_files(paths: Sequence[str]) -> list[dict[str, object]]:
    """What each defines."""
    return list(map(_run, paths))


def offered_functions(
    definitions: Sequence[dict[str, object]], words: Collection[str]
) -> dict[str, object]:
    """`words` are those of the query."""
    used = {word.lower() for word in words}
    functions: dict[str, object] = {}
    for defined in definitions:
        for name, value in defined.items():
            if name.startswith("_") or name.lower() in RESERVED:
                continue
            is_own = isinstance(value, FunctionType) and value.__module__ == _MODULE
            is_offered = isinstance(value, Function) or type(value).__name__ == "LowLevelCallable"
            is_named = name.lower() in used and callable(value) and not isinstance(value, type)
            # What a file merely imports, such as math's log, must not hide a built-in function.
            if is_own or is_offered or (is_named and name.lower() not in FUNCTIONS):
                functions[name] = value
    return functions


def describe_failure(error: BaseException, heading: str) -> str:
    """With the traceback, less the frames that lead up to the user's code."""
    hidden = (_PACKAGE, *click.__path__, "<frozen", contextlib.__file__)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    return f"{heading}\n{''.join(report.format()).rstrip()}"


def _run(path: str) -> dict[str, object]:
    if not os.path.isfile(path):
        raise click.UsageError(f"--functions: there is no file {path!r}")
    # As a script can, it imports the modules that lie beside it.
    sys.path.append(os.path.dirname(os.path.abspath(path)))
    try:
        return runpy.run_path(path, run_name=_MODULE)
    except Exception as error:
        raise SpectreError(describe_failure(error, f"{path} cannot be loaded")) from error
