"""The driver's record of one partition: every run of every segment, by its state on entry.

A run counts only if it started from the state in which the true run of the segment before it ended.
So a wrong guess costs time, and never changes the result; nor does an error that came of it.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from spectre.engine.execution import Found, Prepared, Seam, Strategy
from spectre.spark.blocks.partition import OrderedPartition
from spectre.spark.cluster.failures import Failure
from spectre.spark.cluster.passes import Handle
from spectre.spark.ranges.cutting import Cut

Count = int | npt.NDArray[np.int64]
"""Of matches: one query's, or each rule's."""


def encode_seam(seam: Seam) -> bytes:
    """Small, and equal for equal seams."""
    steps = np.diff(np.frombuffer(seam.consumed, np.int64), prepend=0)
    numbers = np.array([seam.next_start, seam.covered_until, seam.matches], np.int64)
    quiet = json.dumps(seam.quiet_until).encode()
    return zlib.compress(quiet + b" " + numbers.tobytes() + steps.tobytes(), 1)


def decode_seam(encoded: bytes) -> Seam:
    quiet, _, rest = zlib.decompress(encoded).partition(b" ")
    numbers = np.frombuffer(rest, np.int64)
    start, covered, matches = numbers[:3].tolist()
    return Seam(np.cumsum(numbers[3:]).tobytes(), start, covered, matches, json.loads(quiet))


NO_STATE = encode_seam(Seam())


def match_from(
    entry: bytes, prepared: Prepared, rows: range, strategy: Strategy
) -> tuple[Found, bytes]:
    """The matches of a segment, and its exit.

    An encoded state counts its rows from its seam, so tasks need not agree on the rows' numbers.
    """
    if not rows:
        return prepared.match(strategy, rows), entry
    found = prepared.match(strategy, rows, moved_seam(decode_seam(entry), rows.start))
    return found, encode_seam(moved_seam(found.exit, -rows.stop))


def moved_seam(seam: Seam, by: int) -> Seam:
    return replace(
        seam,
        consumed=(np.frombuffer(seam.consumed, np.int64) + by).tobytes(),
        next_start=seam.next_start and seam.next_start + by,
        covered_until=seam.covered_until and seam.covered_until + by,
    )


@dataclass(frozen=True)
class Bitmaps:
    """The note on a segment's condition bitmaps."""

    segment: int
    rows: range
    offset: int
    is_open: bool


@dataclass(frozen=True)
class Attempt:
    """The note that ends a run of a segment. Its matches come before it, without a note."""

    segment: int
    entry: bytes
    exit: bytes = NO_STATE
    counters: dict[str, Any] = field(default_factory=dict)
    failure: Failure | None = None
    is_measured: bool = False
    measure_failure: Failure | None = None
    output: Sequence[Handle] = ()

    @property
    def matches(self) -> Count:
        count: Count = self.counters.get("matches_by_rule", self.counters.get("matches", 0))
        return count


class AttemptLog:
    def __init__(self, partition: OrderedPartition, cut: Cut) -> None:
        self.partition, self.cut = partition, cut
        self.attempts: list[dict[bytes, Attempt]] = [{} for _ in cut.segments]
        self.bitmaps: dict[int, Handle] = {}

    def record(self, handles: Sequence[Handle]) -> None:
        output: list[Handle] = []
        for handle in handles:
            note = handle.note
            if note is None:
                output.append(handle)
            elif isinstance(note, Bitmaps):
                self.bitmaps[note.segment] = handle
            else:
                self.attempts[note.segment][note.entry] = replace(note, output=output)
                output = []

    def first_attempt(self, segment: int) -> Attempt:
        return next(iter(self.attempts[segment].values()))

    def true_attempts(self) -> list[Attempt]:
        """From the first on, as far as they are known. Raises an error that one of them met."""
        path: list[Attempt] = []
        for attempts in self.attempts:
            attempt = attempts.get(path[-1].exit if path else NO_STATE)
            if attempt is None:
                break
            if attempt.failure:
                raise attempt.failure.error()
            path.append(attempt)
        return path

    def exits(self, segments: range) -> list[dict[bytes, bytes | None]]:
        """For each segment, where each known entry leads: `None` for an error."""
        return [
            {entry: None if a.failure else a.exit for entry, a in self.attempts[segment].items()}
            for segment in segments
        ]
