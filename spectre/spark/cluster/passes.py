"""What the protocol needs of a cluster: passes of tasks, whose outputs are bytes.

The driver sees an output's note. Its payload stays with the executors, and a later task asks for it
by its handle. Nothing here knows Spark, so the protocol can also run, and be tested, without it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from spectre.errors import SpectreError


class Output(NamedTuple):
    note: Any
    payload: bytes | None = None
    is_result: bool = False
    """Results, unlike events, come to the driver with their handles while they are small."""


@dataclass(frozen=True)
class Handle:
    """What the driver knows of an output."""

    note: Any
    number: int = -1
    size: int = 0
    checksum: int = 0
    payload: bytes | None = None

    def bare(self) -> Handle:
        return replace(self, note=None, payload=None)


class Task(NamedTuple):
    detail: Any
    inputs: Sequence[Handle] = ()


Work = Callable[[Any, Iterator[bytes], int], Iterable[Output]]
"""Takes a task's detail, the payloads of its inputs in order, and the number of its cores."""
Split = Callable[[int, bytes], Iterable[tuple[int, bytes]]]
"""Cuts the payload of the n-th handle into pieces, each with its target: a task of the shuffle."""
Scatter = Callable[[int], Iterable[tuple[int, bytes]]]
"""As `Split`, for the n-th share of an input that the task reads itself."""


class Cluster(Protocol):
    @property
    def slots(self) -> int:
        """The tasks that can run at once."""

    def run(self, title: str, work: Work, tasks: Sequence[Task]) -> list[list[Handle]]:
        """One pass. Gives each task's handles, or raises the first task's error."""

    def shuffle(
        self, title: str, handles: Sequence[Handle], split: Split, targets: int, work: Work
    ) -> list[list[Handle]]:
        """One pass with a task for each target that gets a piece. The target is its detail."""

    def scatter(
        self, title: str, shares: int, scatter: Scatter, targets: int, work: Work
    ) -> list[list[Handle]]:
        """As `shuffle`, with nothing kept before it. `scatter` must give the same each time."""


class InputChangedError(SpectreError):
    """An output was lost, and computing it again gave another."""

    def __str__(self) -> str:
        return (
            "executors were lost again and again, and the input is not the same when Spark "
            "computes it anew; write it to files first, or checkpoint it"
        )


def verified(handle: Handle, payload: bytes) -> bytes:
    if (len(payload), zlib.crc32(payload)) != (handle.size, handle.checksum):
        raise InputChangedError
    return payload
