"""The benchmarks' inputs, as Arrow tables in memory. All but `real_quotes` are synthetic."""

import os
import uuid
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spectre import synthetic

ROOT = Path(__file__).resolve().parent.parent
REAL_QUOTES = Path(
    os.environ.get("SPECTRE_SHARED") or ROOT.parent / "shared", "data/quotes.parquet"
)
ROWS = 2_000_000


@cache
def nyse(events: int = synthetic.NYSE_EVENTS, *, dictionary: bool = True) -> pa.Table:
    return synthetic.nyse(events, dictionary=dictionary).read_all().combine_chunks()


@cache
def rand(*, dictionary: bool = False) -> pa.Table:
    return synthetic.rand(dictionary=dictionary).read_all().combine_chunks()


@cache
def real_quotes() -> pa.Table:
    """Raises FileNotFoundError where they are absent: they may not be redistributed."""
    return pq.read_table(REAL_QUOTES)


@cache
def walks(symbols: int, rows: int = ROWS) -> pa.Table:
    """A random walk for each symbol, interleaved at random."""
    random = np.random.default_rng(1)
    symbol = random.integers(symbols, size=rows)
    price = np.empty(rows)
    price[symbol.argsort(kind="stable")] = 10_000 + random.standard_normal(rows).cumsum()
    return pa.table(
        {
            "ts": np.arange(rows),
            "symbol": _names("S", symbols).take(symbol),
            "price": price,
            "volume": random.integers(1, 100, rows),
        }
    )


@cache
def clicks(users: int = 10_000, rows: int = ROWS) -> pa.Table:
    random = np.random.default_rng(2)
    actions = pa.array(["view", "search", "cart", "buy"])
    return pa.table(
        {
            "ts": np.arange(rows),
            "visitor": random.integers(users, size=rows),
            "action": actions.take(random.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05])),
        }
    )


def named_clicks(users: int, rows: int, shape: str = "plain") -> pa.Table:
    """As most event logs are: in time order, with plain strings for keys.

    Or else "shuffled", with "uuid" keys, or "skewed", where the first key has 18% of the rows.
    """
    table, random = clicks.__wrapped__(users, rows), np.random.default_rng(5)
    names, visitors = _names("user-", users), table["visitor"]
    if shape == "uuid":
        names = pa.array([str(uuid.UUID(bytes=random.bytes(16))) for _ in range(users)])
    if shape == "skewed":
        visitors = random.zipf(1.2, rows) % users
    table = table.set_column(1, "visitor", names.take(visitors))
    return table.take(random.permutation(rows)) if shape == "shuffled" else table


@cache
def requests(keys: int = 100_000, rows: int = 4_000_000) -> pa.Table:
    """Requests and replies, each with a random key."""
    random = np.random.default_rng(3)
    kind = pa.array(["request", "reply"]).take(random.integers(2, size=rows))
    return pa.table({"ts": np.arange(rows), "kind": kind, "id": random.integers(keys, size=rows)})


@cache
def short_lives(keys: int = 1_000_000, rows_each: int = 5) -> pa.Table:
    """Every key has the same few rows, which lie anywhere in the table."""
    random = np.random.default_rng(4)
    rows = keys * rows_each
    symbol = random.permutation(rows) // rows_each
    return pa.table({"ts": np.arange(rows), "symbol": symbol, "price": random.random(rows)})


def _names(prefix: str, count: int) -> pa.Array:
    return pa.array([f"{prefix}{number:03}" for number in range(count)])
