"""Columns that the core does not store, kept by the events' arrival numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import fetch

Numbers = npt.NDArray[np.int64]
_LEAST_GARBAGE = 1024


class _Block(NamedTuple):
    arrivals: Numbers
    """Ascending, within a block and from one to the next."""
    columns: list[pa.ChunkedArray]
    bytes: int


class ArrowColumns:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._committed = 0

    @property
    def bytes_per_row(self) -> int:
        rows = sum(len(block.arrivals) for block in self._blocks)
        return sum(block.bytes for block in self._blocks) // max(rows, 1)

    def add(self, arrivals: Numbers, columns: list[pa.ChunkedArray]) -> None:
        """Takes a copy, since the caller may reuse its buffers."""
        if len(arrivals):
            self._blocks.append(_picked(arrivals, columns, np.argsort(arrivals, kind="stable")))

    def fetch(self, column: int, arrivals: pa.Array) -> pa.ChunkedArray:
        numbers = arrivals.fill_null(-1).to_numpy()
        homes = np.searchsorted([block.arrivals[0] for block in self._blocks], numbers, "right") - 1
        places = np.zeros(len(numbers), np.int64)
        chunks: list[pa.Array] = []
        for home, block in enumerate(self._blocks):
            wanted = np.flatnonzero(homes == home)
            places[wanted] = np.arange(len(wanted)) + sum(map(len, chunks))
            if len(wanted):
                rows = np.searchsorted(block.arrivals, numbers[wanted])
                chunks += fetch(block.columns[column], pa.array(rows)).chunks
        found = pa.chunked_array(chunks, self._blocks[0].columns[column].type)
        return fetch(found, pa.array(places, mask=numbers < 0))

    def commit(self, rows_held: int, arrivals_held: Callable[[], Numbers]) -> None:
        """Keeps the blocks few, each half the size of the one before, and mostly of use."""
        blocks = self._blocks
        if sum(len(block.arrivals) for block in blocks) > 2 * rows_held + _LEAST_GARBAGE:
            held = arrivals_held()
            useful = [(block, np.flatnonzero(np.isin(block.arrivals, held))) for block in blocks]
            blocks[:] = [_picked(*block[:2], rows) for block, rows in useful if len(rows)]
        while len(blocks) > 1 and len(blocks[-2].arrivals) < 2 * len(blocks[-1].arrivals):
            blocks[-2:] = [_joined(*blocks[-2:])]
        self._committed = len(blocks)

    def roll_back(self) -> None:
        del self._blocks[self._committed :]


def _picked(arrivals: Numbers, columns: list[pa.ChunkedArray], rows: Numbers) -> _Block:
    picked = [fetch(column, pa.array(rows)) for column in columns]
    return _Block(arrivals[rows], picked, sum(each.get_total_buffer_size() for each in picked))


def _joined(first: _Block, second: _Block) -> _Block:
    arrivals = np.concatenate([first.arrivals, second.arrivals])
    pairs = zip(first.columns, second.columns, strict=True)
    columns = [pa.chunked_array([*a.chunks, *b.chunks], a.type) for a, b in pairs]
    return _picked(arrivals, columns, np.arange(len(arrivals)))
