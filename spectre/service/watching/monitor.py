"""What the loop tells of its work. This monitor only passes on the records that are set aside."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from spectre.files.text.records import BadRecord
from spectre.service.parts import Operator


class Settled(NamedTuple):
    matches: int
    at: float
    """When the events that settled them were read, by the monotonic clock."""


class Monitor:
    def __init__(self, on_reject: Callable[[BadRecord], None] = lambda _: None) -> None:
        self._on_reject = on_reject

    def on_turn(self, operator: Operator) -> None:
        """Several times a second, once the stream is restored."""

    def on_events(self, count: int) -> None: ...

    def on_rejected(self, records: Sequence[BadRecord]) -> None:
        for each in records:
            self._on_reject(each)

    def on_matches(self, matches: pa.Table, at: float) -> Settled:
        return Settled(len(matches), at)

    def on_delivered(self, settled: Sequence[Settled]) -> None:
        """Any thread may call this and the next."""

    def on_checkpoint(self, seconds: float | None) -> None:
        """`None` if there was nothing new to store."""
