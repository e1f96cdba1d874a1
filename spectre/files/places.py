"""What a user hears about a file: errors that point at a line, and notes."""

from __future__ import annotations

from collections.abc import Callable

from spectre.errors import DataError

_SHOWN_LENGTH = 60
_MOST_NOTES = 12


class LineError(DataError):
    """A `DataError` at a line, which counts from 1 as an editor does."""

    unit = "line"

    def __init__(
        self, message: str, file: str, line: int, column: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(message, file, row, column)
        self.args = (message, file, line, column, row)
        self.line = line

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"{self.file}, {self.unit} {self.line}{column}: {self.message}"


class Notes:
    """Tells each note once. Many files can have the same quirk, so their number is limited."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._told: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._told and len(self._told) < _MOST_NOTES:
            self._tell(message)
        self._told.add(message)

    def close(self) -> None:
        if len(self._told) > _MOST_NOTES:
            self._tell(f"and {len(self._told) - _MOST_NOTES:,} more notes")


def excerpt(text: str) -> str:
    """A user's text, quoted, on one short line and without control characters."""
    return repr(text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "...")
