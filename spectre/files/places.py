"""Errors that point at a line of a text file."""

from __future__ import annotations

from spectre.errors import DataError

_SHOWN_LENGTH = 60


class LineError(DataError):
    """A `DataError` at a line, which counts from 1 as an editor does."""

    def __init__(
        self, message: str, file: str, line: int, column: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(message, file, row, column)
        self.args = (message, file, line, column, row)
        self.line = line

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"{self.file}, line {self.line}{column}: {self.message}"


def excerpt(text: str) -> str:
    """A user's text, quoted, on one short line and without control characters."""
    return repr(text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "...")
