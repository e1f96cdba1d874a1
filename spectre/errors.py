"""The errors that SPECTRE raises. They pickle, so they cross process boundaries intact."""

from __future__ import annotations

from collections.abc import Mapping

_EXCERPT_WIDTH = 100


class SpectreError(Exception):
    """Base class of every error that SPECTRE raises."""


class QueryError(SpectreError):
    """The query is wrong. `line` and `column` count from 1; `str()` adds a caret there."""

    def __init__(self, message: str, text: str | None = None, offset: int | None = None) -> None:
        super().__init__(message, text, offset)
        self.message = message
        self.line: int | None = None
        self.column: int | None = None
        self._source_line = ""
        if text is not None and offset is not None:
            line_start = text.rfind("\n", 0, offset) + 1
            self.line = text.count("\n", 0, offset) + 1
            self.column = offset - line_start + 1
            self._source_line = text[line_start:].partition("\n")[0].rstrip("\r")

    def __str__(self) -> str:
        if self.column is None:
            return self.message
        start = max(0, self.column - _EXCERPT_WIDTH * 2 // 3)
        excerpt = self._source_line[start : start + _EXCERPT_WIDTH]
        shown = "".join(char if char.isprintable() else " " for char in excerpt)
        caret = " " * (self.column - 1 - start) + "^"
        return f"line {self.line}, column {self.column}: {self.message}\n  {shown}\n  {caret}"


class RulesError(QueryError):
    """Some rules of a set are wrong. `faults` has the error of each, by the rule's name."""

    def __init__(self, faults: Mapping[str, SpectreError]) -> None:
        lines = [f"rule {name!r}: {fault}" for name, fault in faults.items()]
        heading = [f"{len(faults)} rules are faulty"] if len(faults) > 1 else []
        super().__init__("\n".join([*heading, *lines]))
        self.faults = dict(faults)
        self.args = (self.faults,)


class DataError(SpectreError):
    """The input cannot be read or evaluated. `row` counts the input's rows from 1."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        row: int | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(message, file, row, column)
        self.message = message
        self.file = file
        self.row = row
        self.column = column

    def __str__(self) -> str:
        place = [] if self.file is None else [self.file]
        if self.row is not None:
            place.append(f"row {self.row}")
        if self.column is not None:
            place.append(f"column {self.column!r}")
        return f"{', '.join(place)}: {self.message}" if place else self.message


class LimitError(SpectreError):
    """A query or a search outgrew the limit named `limit`."""

    def __init__(self, message: str, limit: str) -> None:
        super().__init__(message, limit)
        self.message = message
        self.limit = limit

    def __str__(self) -> str:
        return (
            f"{self.message}. To raise the limit, pass limits={{{self.limit!r}: N}} to "
            f"spectre.compile, or --limit {self.limit}=N on the command line."
        )


def at_row(error: DataError, row: int | None) -> DataError:
    """The same error, where rows are counted otherwise."""
    return DataError(error.message, error.file, row, error.column)
