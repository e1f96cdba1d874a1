"""Turns a generator's endless blocks of quotes into Arrow batches.

A generator draws its random numbers in blocks of a size of its own, and this module only cuts
them. So the rows depend on the seed alone, and a shorter stream is a prefix of a longer one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectre.errors import DataError

BATCH_SIZE = 1 << 17
FIRST_DAY = np.datetime64("2025-01-06")
OPENING_BELL = np.timedelta64(9 * 60 + 30, "m")


class Block(NamedTuple):
    ts: NDArray[np.datetime64]
    symbol: NDArray[np.integer]
    """Indices into the list of symbols."""
    open: NDArray[np.float64]
    close: NDArray[np.float64]
    volume: NDArray[np.int64]


def to_price(log_price: NDArray[np.float64]) -> NDArray[np.float64]:
    """Dollars, in whole cents and never zero."""
    cents: NDArray[np.float64] = np.maximum(np.rint(np.exp(log_price) * 100), 1)
    return cents / 100


def read_blocks(
    name: str,
    blocks: Iterator[Block],
    symbols: Sequence[str],
    *,
    events: int,
    seed: int,
    dictionary: bool,
    batch_size: int,
) -> pa.RecordBatchReader:
    if events < 0 or seed < 0 or batch_size < 1:
        raise DataError("events and seed must be 0 or more, and batch_size 1 or more")
    names = pa.array(symbols, pa.string())
    schema = pa.schema(
        [
            ("ts", pa.timestamp("us")),
            ("symbol", pa.dictionary(pa.int32(), pa.string()) if dictionary else pa.string()),
            ("open", pa.float64()),
            ("close", pa.float64()),
            ("volume", pa.int64()),
        ],
        metadata={"spectre.synthetic": f"Synthetic data, not real quotes: {name}, seed {seed}"},
    )

    def to_batch(block: Block) -> pa.RecordBatch:
        codes = pa.array(block.symbol.astype(np.int32))
        symbol = pa.DictionaryArray.from_arrays(codes, names) if dictionary else names.take(codes)
        return pa.record_batch([block.ts, symbol, *block[2:]], schema=schema)

    return pa.RecordBatchReader.from_batches(
        schema, map(to_batch, _cut(blocks, events, batch_size))
    )


def _cut(blocks: Iterator[Block], events: int, batch_size: int) -> Iterator[Block]:
    held: list[Block] = []
    for start in range(0, events, batch_size):
        size = min(batch_size, events - start)
        while sum(len(block.ts) for block in held) < size:
            held.append(next(blocks))
        columns = held[0] if len(held) == 1 else list(map(np.concatenate, zip(*held, strict=True)))
        yield Block._make(column[:size] for column in columns)
        held = [Block._make(column[size:] for column in columns)]
