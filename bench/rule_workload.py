"""Synthetic keyed events of 500 types, and rules that each use three of them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

TYPES = 500
KEYS = 1000


class ThreeTypes(NamedTuple):
    """One event of each type in turn, each with an amount above its threshold."""

    types: tuple[str, ...]
    thresholds: tuple[int, ...]
    seconds: int

    @property
    def sql(self) -> str:
        tests = zip("ABC", self.types, self.thresholds, strict=True)
        defines = (f"{name} AS type = '{type_}' AND amount > {low}" for name, type_, low in tests)
        return (
            "PARTITION BY account ORDER BY ts MEASURES A.ts AS opened, C.ts AS closed "
            f"PATTERN (A B C) DEFINE {', '.join(defines)} WITHIN {self.seconds} SECONDS FROM A"
        )


@cache
def events(rows: int) -> pa.Table:
    """One a millisecond, so each key has about one a second."""
    random = np.random.default_rng(1)
    return pa.table(
        {
            "ts": pa.array(np.arange(rows), pa.timestamp("ms")),
            "account": random.integers(KEYS, size=rows),
            "type": pa.array(map(_type, range(TYPES))).take(random.integers(TYPES, size=rows)),
            "amount": random.uniform(0, 1000, rows),
        }
    )


def three_type_rules(count: int) -> dict[str, ThreeTypes]:
    """A smaller set is the start of a larger one."""
    random = np.random.default_rng(2)
    return {
        f"r{number}": ThreeTypes(
            tuple(map(_type, random.choice(TYPES, 3, replace=False))),
            tuple(random.integers(800, size=3).tolist()),
            int(random.integers(60, 600)),
        )
        for number in range(count)
    }


def _type(number: int) -> str:
    return f"type{number:03}"
