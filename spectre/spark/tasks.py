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
from pyspark import TaskContext

from spectre.spark.failures import Failure, is_final
from spectre.spark.parcels import Deal, InputChangedError, Parcel, Receipt, Work, verified

Batches = Iterator[pa.RecordBatch]
Row = tuple[int, int, bytes]
REPORT = -1
# A parcel's number holds its pass, its task, and its place among the task's parcels.
PASS_SHIFT, _TASK_SHIFT = 52, 26


@dataclass(frozen=True)
class Post:
    """Numbers the parcels of one pass, and ends each task with a report: receipts or a failure."""

    number: int
    result_bytes: int
    """What a task may send to the driver."""
    lent_cores: int
    token: str
    """Spark shares one cache among equal plans, so no two may be."""

    def cores(self) -> int:
        context = TaskContext.get()
        return max(self.lent_cores, context.cpus() if context else 1)

    def send(self, task: int, produce: Callable[[], Iterable[Parcel]]) -> Batches:
        receipts: list[Receipt] = []
        report: list[Receipt] | Failure = receipts
        allowance = self.result_bytes
        try:
            for note, payload, is_result in produce():
                if payload is None:
                    receipts.append(Receipt(note))
                    continue
                number = self.number << PASS_SHIFT | task << _TASK_SHIFT | len(receipts)
                allowance -= len(payload) if is_result else 0
                copy = payload if is_result and allowance >= 0 else None
                receipts.append(Receipt(note, number, len(payload), zlib.crc32(payload), copy))
                yield _batch(task, number, payload)
        except Exception as error:
            if not is_final(error):
                raise
            report = Failure.of(error)
        yield _batch(task, REPORT, pickle.dumps(report))


def serve_events(
    post: Post, work: Callable[[Iterator[pa.Table]], Iterable[Parcel]], batches: Batches
) -> Batches:
    context = TaskContext.get()
    assert context is not None
    return post.send(context.partitionId(), lambda: work(map(pa.table, batches)))


def serve_tasks(post: Post, work: Work, tasks: Sequence[bytes], batches: Batches) -> Batches:
    """Each task is pickled by itself, so that no executor unpickles them all."""
    for address, rows in groupby(_rows(batches), itemgetter(0)):
        detail, inbox = pickle.loads(tasks[address])
        payloads = _checked(inbox, rows) if inbox else iter(())
        yield from post.send(address, lambda: work(detail, payloads, post.cores()))  # noqa: B023


def serve_deal(
    deal: Deal, receipts: Mapping[int, tuple[int, Receipt]], batches: Batches
) -> Batches:
    """This runs in the map side of the shuffle, so the first lane reports a failure for it."""
    try:
        for _, number, payload in _rows(batches):
            if number not in receipts:
                raise InputChangedError
            index, receipt = receipts[number]
            for lane, piece in deal(index, verified(receipt, payload)):
                yield _batch(lane, index, piece)
    except Exception as error:
        if not is_final(error):
            raise
        yield _batch(0, REPORT, pickle.dumps(Failure.of(error)))


def serve_lanes(post: Post, work: Work, batches: Batches) -> Batches:
    def pieces(rows: Iterable[Row]) -> Iterator[bytes]:
        for _, number, payload in rows:
            if number == REPORT:
                raise pickle.loads(payload).error()
            yield payload

    for lane, rows in groupby(_rows(batches), itemgetter(0)):
        yield from post.send(lane, lambda: work(lane, pieces(rows), post.cores()))  # noqa: B023


def _checked(inbox: Sequence[Receipt], rows: Iterable[Row]) -> Iterator[bytes]:
    for receipt, row in zip_longest(inbox, rows):
        if receipt is None or row is None:
            raise InputChangedError
        yield verified(receipt, row[2])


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
