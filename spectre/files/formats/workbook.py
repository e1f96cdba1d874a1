"""A workbook's sheet is read as the CSV that it would be saved as, titles and totals included."""

from __future__ import annotations

import csv
import datetime as dt
import io
from collections.abc import Iterator
from typing import Any

from spectre.errors import DataError
from spectre.extras import needing
from spectre.files.needs import Needs
from spectre.files.storage import Stored
from spectre.language.diagnostics import listed, suggestion

_EXACT_FLOATS = 2**53
_HEADER_ROWS, _ROWS_AT_ONCE = 200, 10_000


def sheet_as_csv(stored: Stored, wanted: str | None, needs: Needs) -> Iterator[bytes]:
    with needing("excel", "a workbook"):
        from python_calamine import CalamineError, CalamineWorkbook
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(b"".join(stored.chunks())))
        rows = book.get_sheet_by_name(_chosen(book, wanted, needs, stored.name)).to_python(
            skip_empty_area=False
        )
    except CalamineError as error:
        raise DataError(f"this workbook cannot be read: {error}", stored.name) from None
    width = max(map(len, rows), default=0)
    first = next((at for at in range(width) if any(row[at] != "" for row in rows)), 0)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        text = io.StringIO()
        own = rows[start : start + _ROWS_AT_ONCE]
        csv.writer(text, lineterminator="\n").writerows(map(_spelled, row[first:]) for row in own)
        yield text.getvalue().encode()


def _chosen(book: Any, wanted: str | None, needs: Needs, file: str) -> str:
    names: list[str] = book.sheet_names
    if wanted is not None:
        alike = [name for name in names if name.casefold() == wanted.casefold()]
        if not alike and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        if not alike:
            known = f"the sheets are {listed(names)}{suggestion(wanted, names)}"
            raise DataError(f"there is no sheet {wanted!r}; {known}", file)
        return alike[0]
    if len(names) == 1:
        return names[0]
    heads = {x: book.get_sheet_by_name(x).to_python(nrows=_HEADER_ROWS) for x in names}
    filled = [name for name in names if heads[name]] or names[:1]
    fitting = [x for x in filled if any(needs.is_header(map(str, row)) for row in heads[x])]
    if len(fitting or filled) > 1:
        raise DataError(
            f"it has the sheets {listed(fitting or filled)}; choose one with --sheet", file
        )
    return (fitting or filled)[0]


def _spelled(cell: object) -> object:
    """Every number is a float there. A duration becomes its seconds."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_FLOATS:
        return int(cell)
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else cell
