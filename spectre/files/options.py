"""What a user can say about their files, where the files themselves leave it open."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from spectre.errors import DataError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`None` means: find out from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    skip_lines: int | None = None
    columns: tuple[str, ...] | None = None
    """The names of the columns of a file that has no header."""
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    file_column: str | None = None
    """A column to add, with the name of each row's file."""
    types: Mapping[str, str] = field(default_factory=dict)
    """Column names, each with a name from `values.type_names`."""

    def check_file_column(self, names: Collection[str], file: str) -> None:
        if self.file_column in names:
            message = "it has this column already; give --file-column another name"
            raise DataError(message, file, column=self.file_column)

    def __post_init__(self) -> None:
        try:
            b"x".decode(self.encoding or "utf-8", "ignore")
        except LookupError:
            raise DataError(f"there is no text encoding {self.encoding!r}") from None
