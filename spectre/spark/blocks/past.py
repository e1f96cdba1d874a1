"""`as_of` drops the later rows as they are packed. An error still names its row of the input."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.as_of import past_of
from spectre.spark.job import Job


class Kept(NamedTuple):
    """Of some consecutive rows of the input."""

    rows: int
    kept: int
    bits: bytes
    """Compressed: for each row, whether it was kept."""


def past_rows(job: Job, events: pa.Table) -> tuple[pa.Table, Kept]:
    past = past_of(job.engine.plan, events, job.as_of)
    is_kept = np.zeros(len(events), np.bool_)
    is_kept[past.input_rows.to_numpy()] = True
    bits = zlib.compress(np.packbits(is_kept).tobytes(), 1)
    return past.events, Kept(len(events), len(past.events), bits)


def input_row(notes: Sequence[Kept], row: int) -> int:
    """Of the `row`-th that was kept. Without notes, all were."""
    start = 0
    for rows, kept, bits in notes:
        if row < kept:
            is_kept = np.unpackbits(np.frombuffer(zlib.decompress(bits), np.uint8))
            return start + int(np.flatnonzero(is_kept)[row])
        start, row = start + rows, row - kept
    return start + row
