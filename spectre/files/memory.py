"""Whether an input can be read whole."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.source import Source

_LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")
_COPIES_IN_MEMORY = 4


def usable_memory() -> int:
    """The machine's, or a container's share of it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def size_in_memory(source: Source, columns: Sequence[str]) -> float:
    """By its first batch. Dictionaries are left out, since they do not grow with the rows."""
    first = next(filter(len, source.batches(list(columns))), None)
    if first is None:
        return 0
    stored = (x.indices if pa.types.is_dictionary(x.type) else x for x in first.columns)
    return float(sum(column.nbytes for column in stored) / len(first) * source.num_rows)


def fits_in_memory(size: float) -> bool:
    """With room to sort and match it."""
    return _COPIES_IN_MEMORY * size < usable_memory()


def refuse_beyond_memory(source: Source, columns: Sequence[str], cure: str) -> None:
    size, usable = size_in_memory(source, columns), usable_memory()
    if size > usable:
        raise DataError(
            f"the input would take about {size / 1e9:.1f} GB of the {usable / 1e9:.1f} GB of "
            f"memory; {cure}"
        )
