"""What the oldest supported Python and pyarrow lack. Spark's versions have their own file."""

from __future__ import annotations

import pyarrow as pa

_VIEWED = (
    {pa.string_view().id: pa.string(), pa.binary_view().id: pa.binary()}
    if hasattr(pa, "string_view")
    else {}
)


def unviewed(arrow: pa.DataType) -> pa.DataType:
    """A string or a binary for a view of one, which pyarrow has from 16 on."""
    return _VIEWED.get(arrow.id, arrow)


def add_note(error: BaseException, note: str) -> None:
    """As the method of Python 3.11."""
    error.__dict__.setdefault("__notes__", []).append(note)
