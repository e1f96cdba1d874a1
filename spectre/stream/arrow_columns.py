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


class _Stack(NamedTuple):
    arrivals: Numbers
    """Ascending, within a stack and from one to the next."""
    columns: list[pa.ChunkedArray]
    bytes: int


class Shelf:
    def __init__(self) -> None:
        self._stacks: list[_Stack] = []
        self._committed = 0

    @property
    def bytes_per_row(self) -> int:
        rows = sum(len(stack.arrivals) for stack in self._stacks)
        return sum(stack.bytes for stack in self._stacks) // max(rows, 1)

    def add(self, arrivals: Numbers, columns: list[pa.ChunkedArray]) -> None:
        """Takes a copy, since the caller may reuse its buffers."""
        if len(arrivals):
            self._stacks.append(_picked(arrivals, columns, np.argsort(arrivals, kind="stable")))

    def fetch(self, column: int, arrivals: pa.Array) -> pa.ChunkedArray:
        numbers = arrivals.fill_null(-1).to_numpy()
        homes = np.searchsorted([stack.arrivals[0] for stack in self._stacks], numbers, "right") - 1
        places = np.zeros(len(numbers), np.int64)
        chunks: list[pa.Array] = []
        for home, stack in enumerate(self._stacks):
            wanted = np.flatnonzero(homes == home)
            places[wanted] = np.arange(len(wanted)) + sum(map(len, chunks))
            if len(wanted):
                rows = np.searchsorted(stack.arrivals, numbers[wanted])
                chunks += fetch(stack.columns[column], pa.array(rows)).chunks
        found = pa.chunked_array(chunks, self._stacks[0].columns[column].type)
        return fetch(found, pa.array(places, mask=numbers < 0))

    def commit(self, rows_held: int, arrivals_held: Callable[[], Numbers]) -> None:
        """Keeps the stacks few, each half the size of the one before, and mostly of use."""
        stacks = self._stacks
        if sum(len(stack.arrivals) for stack in stacks) > 2 * rows_held + _LEAST_GARBAGE:
            held = arrivals_held()
            useful = [(stack, np.flatnonzero(np.isin(stack.arrivals, held))) for stack in stacks]
            stacks[:] = [_picked(*stack[:2], rows) for stack, rows in useful if len(rows)]
        while len(stacks) > 1 and len(stacks[-2].arrivals) < 2 * len(stacks[-1].arrivals):
            stacks[-2:] = [_joined(*stacks[-2:])]
        self._committed = len(stacks)

    def roll_back(self) -> None:
        del self._stacks[self._committed :]


def _picked(arrivals: Numbers, columns: list[pa.ChunkedArray], rows: Numbers) -> _Stack:
    picked = [fetch(column, pa.array(rows)) for column in columns]
    return _Stack(arrivals[rows], picked, sum(each.get_total_buffer_size() for each in picked))


def _joined(first: _Stack, second: _Stack) -> _Stack:
    arrivals = np.concatenate([first.arrivals, second.arrivals])
    pairs = zip(first.columns, second.columns, strict=True)
    columns = [pa.chunked_array([*a.chunks, *b.chunks], a.type) for a, b in pairs]
    return _picked(arrivals, columns, np.arange(len(arrivals)))
