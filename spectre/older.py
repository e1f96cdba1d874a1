"""What the oldest supported Python and pyarrow lack. Spark's versions have their own file."""

from __future__ import annotations

import sys

import numpy as np
import pyarrow as pa

_VIEWED = (
    {pa.string_view().id: pa.string(), pa.binary_view().id: pa.binary()}
    if hasattr(pa, "string_view")
    else {}
)
VERIFYING_PAGES = (
    {"page_checksum_verification": True} if int(pa.__version__.partition(".")[0]) >= 15 else {}
)
"""Options of a `ParquetFile`."""


def unviewed(arrow: pa.DataType) -> pa.DataType:
    """A string or a binary for a view of one, which pyarrow has from 16 on."""
    return _VIEWED.get(arrow.id, arrow)


def as_arrow(data: object) -> pa.Table:
    """Polars gives views of strings, unless it is asked for a table."""
    if not _VIEWED and (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame):
        return data.to_arrow()
    return pa.table(data)


def true_count(mask: pa.BooleanArray) -> int:
    """Before pyarrow 16, the property crashes unless the NULLs have been counted."""
    return int(mask.true_count) if mask.null_count < len(mask) else 0


def false_count(mask: pa.BooleanArray) -> int:
    return len(mask) - int(mask.null_count) - true_count(mask)


def as_float32(halves: pa.ChunkedArray) -> pa.ChunkedArray:
    """pyarrow casts float16 from 16 on."""
    chunks = [
        pa.array(
            chunk.view(pa.uint16()).fill_null(0).to_numpy().view(np.float16).astype(np.float32),
            mask=chunk.is_null().to_numpy(zero_copy_only=False),
        )
        for chunk in halves.chunks
    ]
    return pa.chunked_array(chunks, pa.float32())


def add_note(error: BaseException, note: str) -> None:
    """As the method of Python 3.11."""
    error.__dict__.setdefault("__notes__", []).append(note)
