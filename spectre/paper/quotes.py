"""The quotes of the experiments, and the parameters that give the paper's regimes there."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectre.errors import DataError
from spectre.paper import queries
from spectre.query import Query

COLUMNS = ["ts", "symbol", "open", "close"]
_FEWEST_WINDOWS = 50
_TAILS = np.geomspace(1e-4, 0.1, 256).tolist()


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

    def completion(self, query: Query) -> float:
        """As the paper has it: matches for each group, in a sequential pass over all quotes."""
        _, stats = query.profile(self.table, strategy="sequential")
        return stats.matches / max(1, stats.groups_created)

    def largest_q(self, form: Callable[[int, Sequence[str]], Query], completion: float) -> int:
        """That completes at least this share of the groups, in a form of Q1."""

        def falls_short(q: int) -> bool:
            return self.completion(form(q, self.leaders)) < completion

        return max(1, bisect_left(range(1, 8000), True, key=falls_short))

    def thinnest_tail(self, completion: float) -> float:
        """With which Q2 completes at least this share of its groups."""

        def suffices(tail: float) -> bool:
            return self.completion(queries.q2(*self.band(tail))) >= completion

        return float(_TAILS[bisect_left(_TAILS[:-1], True, key=suffices)])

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
