"""A stream whose windows have no bound cannot be cut. It flows through one task."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from spectre.engine.execution import Prepared
from spectre.spark.job import Job, locating
from spectre.spark.parcels import Cluster, Parcel, Task
from spectre.spark.results import Results
from spectre.spark.streams import DisorderError, Stream


def match_streamed(job: Job, cluster: Cluster, streams: Sequence[Stream], results: Results) -> None:
    tasks = [Task(stream, stream.receipts) for stream in streams]
    for *output, last in cluster.run("stream through one task", partial(_run, job), tasks):
        results.add(output, last.note)
    results.passes += 1
    results.ranges += len(streams)


def _run(job: Job, stream: Stream, inbox: Iterator[bytes], cores: int) -> Iterator[Parcel]:
    blocks = range(len(stream.blocks))
    read = stream.reader(blocks, inbox, job.workers or cores)
    events = pa.concat_tables(part for block in blocks for part in read(block))
    prepared = Prepared(job.engine, events, workers=job.workers or cores)
    if prepared.native.is_reordered():
        raise DisorderError
    moved = job.position in events.column_names
    with locating(
        lambda row: events[job.position][row].as_py() if moved else stream.input_row(row)
    ):
        found = prepared.match(job.strategy)
        yield from job.output(found.table())
    yield Parcel(found.counters)
