"""A stream whose windows have no bound cannot be cut. It flows through one task."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from spectre.spark.failures import Failure, is_final
from spectre.spark.job import Job, locating
from spectre.spark.parcels import Cluster, Parcel, Task, unpack
from spectre.spark.results import Results
from spectre.spark.streams import DisorderError, Stream
from spectre.stream.ordered import is_ordered, run_ordered


def match_streamed(job: Job, cluster: Cluster, streams: Sequence[Stream], results: Results) -> None:
    tasks = [Task(stream, stream.receipts) for stream in streams]
    reports = cluster.run("stream through one task", partial(_run, job), tasks)
    for stream, (*output, last) in zip(streams, reports, strict=True):
        if isinstance(last.note, Failure):
            with locating(partial(_input_row, job, cluster, stream)):
                raise last.note.error()
        results.add(output, last.note)
    results.passes += 1
    results.ranges += len(streams)


def _run(job: Job, stream: Stream, inbox: Iterator[bytes], cores: int) -> Iterator[Parcel]:
    workers, blocks = job.workers or cores, range(len(stream.blocks))
    read = stream.reader(blocks, inbox, workers)

    def events() -> Iterator[pa.Table]:
        return (part.select(job.columns) for block in blocks for part in read(block))

    run = run_ordered(job.engine, events(), workers=workers, strategy=job.strategy)
    try:
        for matches in run:
            yield from job.output(matches)
    except Exception as error:
        if not is_final(error):
            raise
        # The error counts only if all the rows are in order, also those after it.
        if stream.read_row_group and not is_ordered(job.engine, events(), by_time=False):
            raise DisorderError from None
        yield Parcel(Failure.of(error))
    else:
        yield Parcel(run.counters)


def _input_row(job: Job, cluster: Cluster, stream: Stream, row: int) -> int:
    """The task has let go of the row, so a sorted one's position is fetched from its block."""
    if not stream.receipts:
        return stream.input_row(row)
    block = stream.block_of(row)
    task = Task(row - stream.starts[block], [stream.receipts[block]])
    ((receipt,),) = cluster.run("locate an error", partial(_position, job.position), [task])
    return stream.input_row(row) if receipt.note is None else int(receipt.note)


def _position(column: str, row: int, inbox: Iterator[bytes], cores: int) -> Iterator[Parcel]:
    block = unpack(next(inbox))
    yield Parcel(block[column][row].as_py() if column in block.column_names else None)
