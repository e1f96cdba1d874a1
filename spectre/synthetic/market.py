"""A synthetic stock market: one-minute quotes of 3,000 symbols.

Each symbol's log price is a random walk, with a step a minute that is part its own and part the
market's. A symbol is quoted in a minute with a probability of its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count, product
from string import ascii_uppercase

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

NYSE_EVENTS = 24_000_000
LEADERS = (
    "AAPL", "MSFT", "GOOG", "AMZN", "INTC", "CSCO", "ORCL", "IBM",
    "HPQ", "FB", "NVDA", "QCOM", "TXN", "ADBE", "CRM", "AMD",
)  # fmt: skip

_SYMBOLS = 3_000
_MINUTES_A_DAY = 390
_MINUTES_A_BLOCK = 30
_MARKET_VOLATILITY = 0.0004
_TYPICAL_PRICE = 45.0


def nyse(
    events: int = NYSE_EVENTS,
    seed: int = 0,
    *,
    dictionary: bool = False,
    batch_size: int = BATCH_SIZE,
) -> pa.RecordBatchReader:
    """Synthetic quotes (ts, symbol, open, close, volume), sorted by (ts, symbol).

    With `dictionary`, the symbols of all batches are encoded with one shared dictionary.
    """
    symbols = _symbols()
    return read_blocks(
        "nyse",
        _blocks(symbols, seed),
        symbols,
        events=events,
        seed=seed,
        dictionary=dictionary,
        batch_size=batch_size,
    )


def _symbols() -> list[str]:
    """The leaders among made-up tickers, which spread over the alphabet and spell no word."""
    tickers = list(map("".join, product(ascii_uppercase, *["BDGHJKLNPQVWXZ"] * 3)))
    others = _SYMBOLS - len(LEADERS)
    return sorted([*LEADERS, *(tickers[i * len(tickers) // others] for i in range(others))])


def _blocks(symbols: list[str], seed: int) -> Iterator[Block]:
    random = np.random.default_rng(seed)
    is_leader = np.isin(symbols, LEADERS)
    # A mean activity of 3/4 gives about 140 rising quotes for each rise of a leader. That ratio,
    # divided by q, is the share of Q1's groups that can complete.
    activity = np.where(is_leader, 0.999, 0.02 + 0.975 * random.beta(2.4, 0.8, _SYMBOLS))
    level = np.clip(random.lognormal(np.log(_TYPICAL_PRICE), 1.1, _SYMBOLS), 1.5, 2_500)
    level[is_leader] = random.uniform(25, 300, len(LEADERS))
    # Cheap stocks move more, as a share of their price.
    volatility = 0.0008 * (_TYPICAL_PRICE / level) ** 0.2 * random.uniform(0.7, 1.4, _SYMBOLS)
    beta = random.uniform(0.5, 1.5, _SYMBOLS)
    mean_lots = np.where(is_leader, 600, 60 * activity**2 * random.lognormal(0, 0.8, _SYMBOLS))

    shape = (_MINUTES_A_BLOCK, _SYMBOLS)
    log_price = np.log(level)[np.newaxis]
    for first_minute in count(0, _MINUTES_A_BLOCK):
        day, minute_of_day = divmod(first_minute + np.arange(_MINUTES_A_BLOCK), _MINUTES_A_DAY)
        times = np.busday_offset(FIRST_DAY, day) + OPENING_BELL + minute_of_day
        market = random.normal(0, _MARKET_VOLATILITY, (_MINUTES_A_BLOCK, 1))
        steps = random.standard_normal(shape, dtype=np.float32) * volatility + market * beta
        log_price = np.concatenate([log_price[-1:], steps]).cumsum(axis=0)
        price = to_price(log_price).ravel()
        is_quoted = random.random(shape, dtype=np.float32) < activity
        cell = np.flatnonzero(is_quoted)
        symbol = cell % _SYMBOLS
        lots = random.standard_exponential(len(cell), dtype=np.float32) * mean_lots[symbol]
        yield Block(
            ts=times.astype("datetime64[us]").repeat(is_quoted.sum(axis=1)),
            symbol=symbol,
            open=price[cell],
            close=price[cell + _SYMBOLS],
            volume=100 * (1 + lots.astype(np.int64)),
        )
