"""The driver's record of one stream: every run of every leg, by the state that it started from.

A run counts only if it started from the state in which the true run of the leg before it ended. So
a wrong guess costs time, and never changes the result; nor does an error that came of it.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spectre.engine.execution import Seam
from spectre.spark.cutting import Cut
from spectre.spark.failures import Failure
from spectre.spark.parcels import Receipt
from spectre.spark.streams import Stream


def seal(seam: Seam) -> bytes:
    """Small, and equal for equal seams."""
    steps = np.diff(np.frombuffer(seam.consumed, np.int64), prepend=0)
    numbers = np.array([seam.next_start, seam.covered_until, seam.matches], np.int64)
    return zlib.compress(numbers.tobytes() + steps.tobytes(), 1)


def unseal(sealed: bytes) -> Seam:
    numbers = np.frombuffer(zlib.decompress(sealed), np.int64)
    return Seam(np.cumsum(numbers[3:]).tobytes(), *numbers[:3].tolist())


NO_STATE = seal(Seam())


@dataclass(frozen=True)
class Digest:
    """The note on a leg's condition bitmaps."""

    leg: int
    offset: int


@dataclass(frozen=True)
class Attempt:
    """The note that ends a run of a leg. Its output comes before it, in parcels without a note."""

    leg: int
    entry: bytes
    exit: bytes = NO_STATE
    counters: dict[str, Any] = field(default_factory=dict)
    failure: Failure | None = None
    is_measured: bool = False
    measure_failure: Failure | None = None
    output: Sequence[Receipt] = ()

    @property
    def matches(self) -> int:
        return int(self.counters.get("matches", 0))


class Ledger:
    def __init__(self, stream: Stream, cut: Cut) -> None:
        self.stream, self.cut = stream, cut
        self.attempts: list[dict[bytes, Attempt]] = [{} for _ in cut.legs]
        self.digests: dict[int, Receipt] = {}

    def record(self, receipts: Sequence[Receipt]) -> None:
        output: list[Receipt] = []
        for receipt in receipts:
            note = receipt.note
            if note is None:
                output.append(receipt)
            elif isinstance(note, Digest):
                self.digests[note.leg] = receipt
            else:
                self.attempts[note.leg][note.entry] = replace(note, output=output)
                output = []

    def first_attempt(self, leg: int) -> Attempt:
        return next(iter(self.attempts[leg].values()))

    def true_attempts(self) -> list[Attempt]:
        """From the first leg on, as far as they are known. Raises an error that one of them met."""
        path: list[Attempt] = []
        for attempts in self.attempts:
            attempt = attempts.get(path[-1].exit if path else NO_STATE)
            if attempt is None:
                break
            if attempt.failure:
                raise attempt.failure.error()
            path.append(attempt)
        return path

    @property
    def is_settled(self) -> bool:
        return len(self.true_attempts()) == len(self.cut.legs)

    def exits(self, legs: range) -> list[dict[bytes, bytes | None]]:
        """For each leg, where each known entry leads: `None` for an error."""
        return [
            {entry: None if a.failure else a.exit for entry, a in self.attempts[leg].items()}
            for leg in legs
        ]
