"""What the protocol needs of a cluster: passes of tasks, which hand on parcels of bytes.

The driver sees a parcel's note. Its payload stays with the executors, and a later task asks for it
by its receipt. Nothing here knows Spark, so the protocol can also run, and be tested, without it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol

import pyarrow as pa

from spectre.errors import SpectreError


class Parcel(NamedTuple):
    note: Any
    payload: bytes | None = None
    is_result: bool = False
    """Results, unlike events, come to the driver with their receipts while they are small."""


@dataclass(frozen=True)
class Receipt:
    note: Any
    number: int = -1
    size: int = 0
    checksum: int = 0
    payload: bytes | None = None

    def bare(self) -> Receipt:
        return replace(self, note=None, payload=None)


class Task(NamedTuple):
    detail: Any
    inbox: Sequence[Receipt] = ()


Work = Callable[[Any, Iterator[bytes], int], Iterable[Parcel]]
"""Takes a task's detail, the payloads of its inbox in order, and the number of its cores."""
Deal = Callable[[int, bytes], Iterable[tuple[int, bytes]]]
"""Cuts the payload of the n-th receipt into pieces, each for a lane."""


class Cluster(Protocol):
    @property
    def slots(self) -> int:
        """The tasks that can run at once."""

    def run(self, title: str, work: Work, tasks: Sequence[Task]) -> list[list[Receipt]]:
        """One pass. Gives each task's receipts, or raises the first task's error."""

    def shuffle(
        self, title: str, receipts: Sequence[Receipt], deal: Deal, lanes: int, work: Work
    ) -> list[list[Receipt]]:
        """One pass with a task for each lane that gets a piece. The lane is its detail."""


class InputChangedError(SpectreError):
    """A parcel was lost, and computing it again gave another."""

    def __str__(self) -> str:
        return (
            "executors were lost again and again, and the input is not the same when Spark "
            "computes it anew; write it to files first, or checkpoint it"
        )


def verified(receipt: Receipt, payload: bytes) -> bytes:
    if (len(payload), zlib.crc32(payload)) != (receipt.size, receipt.checksum):
        raise InputChangedError
    return payload


def pack(table: pa.Table, codec: Literal["lz4", "zstd"] = "lz4") -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def unpack(payload: bytes) -> pa.Table:
    return pa.ipc.open_stream(payload, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
