"""Synthetic quotes of 300 equally likely symbols, one a millisecond."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import numpy as np
import pyarrow as pa

from spectre.synthetic.quotes import (
    BATCH_SIZE,
    FIRST_DAY,
    OPENING_BELL,
    Block,
    read_blocks,
    to_price,
)

RAND_EVENTS = 3_000_000

_SYMBOLS = 300
_ROWS_A_BLOCK = 1 << 16
_VOLATILITY = 0.001


def rand(
    events: int = RAND_EVENTS,
    seed: int = 0,
    *,
    dictionary: bool = False,
    batch_size: int = BATCH_SIZE,
) -> pa.RecordBatchReader:
    """Synthetic quotes (ts, symbol, open, close, volume) of S000 to S299; ts strictly increases.

    With `dictionary`, the symbols of all batches are encoded with one shared dictionary.
    """
    return read_blocks(
        "rand",
        _blocks(seed),
        [f"S{number:03}" for number in range(_SYMBOLS)],
        events=events,
        seed=seed,
        dictionary=dictionary,
        batch_size=batch_size,
    )


def _blocks(seed: int) -> Iterator[Block]:
    random = np.random.default_rng(seed)
    log_price = np.log(random.uniform(20, 200, _SYMBOLS))
    start = (FIRST_DAY + OPENING_BELL).astype("datetime64[us]")
    for first_row in count(0, _ROWS_A_BLOCK):
        symbol = random.integers(_SYMBOLS, size=_ROWS_A_BLOCK, dtype=np.int16)
        quotes = np.bincount(symbol, minlength=_SYMBOLS)
        # Each symbol's walk is a row of `walks`. A quote's turn counts its symbol's earlier quotes.
        steps = random.normal(0, _VOLATILITY, (_SYMBOLS, quotes.max()))
        walks = np.column_stack([log_price, steps]).cumsum(axis=1)
        log_price = walks[np.arange(_SYMBOLS), quotes]
        turn = np.empty(_ROWS_A_BLOCK, np.int64)
        first_of_symbol = (quotes.cumsum() - quotes).repeat(quotes)
        turn[symbol.argsort(kind="stable")] = np.arange(_ROWS_A_BLOCK) - first_of_symbol
        price = to_price(walks)
        yield Block(
            ts=start + (first_row + np.arange(_ROWS_A_BLOCK)).astype("timedelta64[ms]"),
            symbol=symbol,
            open=price[symbol, turn],
            close=price[symbol, turn + 1],
            volume=100 * random.integers(1, 101, _ROWS_A_BLOCK),
        )
