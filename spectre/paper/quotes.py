"""The quotes of the experiments, and the parameters that give the paper's regimes there."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectre.errors import DataError
from spectre.paper import queries

COLUMNS = ["ts", "symbol", "open", "close"]
_FEWEST_WINDOWS = 50


@dataclass(frozen=True)
class Quotes:
    table: pa.Table
    leaders: Sequence[str]

    @classmethod
    def of(cls, table: pa.Table, leaders: Sequence[str]) -> Quotes:
        """Sorted, so that a stretch of its rows is a stretch of time."""
        _, stats = queries.q1(1, leaders).profile(table)
        if stats.windows < _FEWEST_WINDOWS:
            raise DataError(
                f"the leaders rise {stats.windows} times in these quotes, and the experiments need "
                f"{_FEWEST_WINDOWS}; give more quotes, or name their leaders with --leaders"
            )
        types = {"symbol": pa.string(), "open": pa.float64(), "close": pa.float64()}
        plain = pa.table({n: table[n].cast(types.get(n, table[n].type)) for n in COLUMNS})
        ordered = plain.sort_by([("ts", "ascending"), ("symbol", "ascending")])
        return cls(ordered.combine_chunks(), leaders)

    def completion(self, q: int) -> float:
        _, stats = queries.q1(q, self.leaders).profile(self.table, strategy="sequential")
        return stats.matches / stats.windows

    def largest_q(self, completion: float) -> int:
        """That completes at least this share of Q1's groups."""
        sizes = range(1, 8000)
        return max(1, bisect_left(sizes, True, key=lambda q: self.completion(q) < completion))

    def band(self, tail: float) -> tuple[float, float]:
        """Q2's limits, with this share of the prices below and above."""
        low, high = pc.quantile(self.table["close"], [tail, 1 - tail]).to_pylist()
        return low, high

    def thinned(self, table: pa.Table, kept: float, seed: int) -> pa.Table:
        """With only a share of the other symbols' rises in every second quarter. Synthetic."""
        rows = np.arange(len(table))
        is_flat = (rows * 4 // len(table) % 2 == 1) & (
            np.random.default_rng(seed).random(len(rows)) > kept
        )
        is_flat &= ~pc.is_in(table["symbol"], pa.array(self.leaders)).to_numpy()
        close = pc.if_else(pa.array(is_flat), table["open"], table["close"])
        return table.set_column(COLUMNS.index("close"), "close", close)


def stretch(table: pa.Table, events: int, repeat: int, repeats: int) -> pa.Table:
    """Each repeat has its own stretch. They overlap only if the table is too short."""
    return table.slice(max(0, len(table) - events) * repeat // max(1, repeats - 1), events)
