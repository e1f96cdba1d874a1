"""The executor's side of a pass: rows of (address, number, payload) in, and the same rows out."""

from __future__ import annotations

import pickle
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from operator import itemgetter

import pyarrow as pa

from spectre.spark.cluster.failures import Failure, is_final
from spectre.spark.cluster.passes import (
    Handle,
    InputChangedError,
    Output,
    Scatter,
    Split,
    Work,
    verified,
)
from spectre.spark.cluster.workers import Batches, task_cores, task_number

Row = tuple[int, int, bytes]
Ingest = Callable[[Iterator[pa.Table]], Iterable[Output]]
REPORT = -1
# An output's number holds its pass, its task, and its place among the task's outputs.
PASS_SHIFT, _TASK_SHIFT = 52, 26


@dataclass(frozen=True)
class Sender:
    """Numbers the outputs of one pass, and ends each task with a report: handles or a failure."""

    number: int
    result_bytes: int
    """What a task may send to the driver."""
    lent_cores: int
    token: str
    """Spark shares one cache among equal plans, so no two may be."""

    def cores(self) -> int:
        return max(self.lent_cores, task_cores())

    def send(self, task: int, produce: Callable[[], Iterable[Output]]) -> Batches:
        handles: list[Handle] = []
        report: list[Handle] | Failure = handles
        allowance = self.result_bytes
        try:
            for note, payload, is_result in produce():
                if payload is None:
                    handles.append(Handle(note))
                    continue
                number = self.number << PASS_SHIFT | task << _TASK_SHIFT | len(handles)
                allowance -= len(payload) if is_result else 0
                copy = payload if is_result and allowance >= 0 else None
                handles.append(Handle(note, number, len(payload), zlib.crc32(payload), copy))
                yield _batch(task, number, payload)
        except Exception as error:
            if not is_final(error):
                raise
            report = Failure.of(error)
        yield _batch(task, REPORT, pickle.dumps(report))


def serve_events(sender: Sender, work: Ingest, batches: Batches) -> Batches:
    return sender.send(task_number(), lambda: work(map(pa.table, batches)))


def serve_tasks(sender: Sender, work: Work, tasks: Sequence[bytes], batches: Batches) -> Batches:
    """Each task is pickled by itself, so that no executor unpickles them all."""
    for address, rows in groupby(_rows(batches), itemgetter(0)):
        detail, inputs = pickle.loads(tasks[address])
        payloads = _checked(inputs, rows) if inputs else iter(())
        yield from sender.send(address, lambda: work(detail, payloads, sender.cores()))  # noqa: B023


def serve_split(
    split: Split, handles: Mapping[int, tuple[int, Handle]], batches: Batches
) -> Batches:
    def pieces() -> Iterator[tuple[int, bytes]]:
        for _, number, payload in _rows(batches):
            if number not in handles:
                raise InputChangedError
            index, handle = handles[number]
            yield from split(index, verified(handle, payload))

    return _addressed(pieces())


def serve_scatter(scatter: Scatter, batches: Batches) -> Batches:
    return _addressed(piece for share, _, _ in _rows(batches) for piece in scatter(share))


def _addressed(pieces: Iterable[tuple[int, bytes]]) -> Batches:
    """This runs in the map side of the shuffle, so the first target reports a failure for it."""
    try:
        for target, piece in pieces:
            yield _batch(target, 0, piece)
    except Exception as error:
        if not is_final(error):
            raise
        yield _batch(0, REPORT, pickle.dumps(Failure.of(error)))


def serve_targets(sender: Sender, work: Work, batches: Batches) -> Batches:
    def pieces(rows: Iterable[Row]) -> Iterator[bytes]:
        for _, number, payload in rows:
            if number == REPORT:
                raise pickle.loads(payload).error()
            yield payload

    for target, rows in groupby(_rows(batches), itemgetter(0)):
        yield from sender.send(target, lambda: work(target, pieces(rows), sender.cores()))  # noqa: B023


def _checked(inputs: Sequence[Handle], rows: Iterable[Row]) -> Iterator[bytes]:
    for handle, row in zip_longest(inputs, rows):
        if handle is None or row is None:
            raise InputChangedError
        yield verified(handle, row[2])


def _rows(batches: Batches) -> Iterator[Row]:
    for addresses, numbers, payloads in (batch.columns for batch in batches):
        for address, number, payload in zip(addresses, numbers, payloads, strict=True):
            yield address.as_py(), number.as_py(), payload.as_py()


def _batch(address: int, number: int, payload: bytes) -> pa.RecordBatch:
    """From buffers, since `pyarrow.array` would copy the payload, and import pandas."""

    def column(arrow: pa.DataType, *buffers: bytes) -> pa.Array:
        return pa.Array.from_buffers(arrow, 1, [None, *map(pa.py_buffer, buffers)])

    columns = [
        column(pa.int32(), struct.pack("i", address)),
        column(pa.int64(), struct.pack("q", number)),
        column(pa.binary(), struct.pack("ii", 0, len(payload)), payload),
    ]
    return pa.record_batch(columns, names=["address", "number", "payload"])
