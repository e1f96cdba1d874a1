"""A partition whose windows have no bound cannot be cut. One task reads along all of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from spectre.engine.arrow import from_ipc
from spectre.spark.blocks.partition import DisorderError, OrderedPartition
from spectre.spark.cluster.failures import Failure, is_final
from spectre.spark.cluster.passes import Cluster, Output, Task
from spectre.spark.job import Job, locating
from spectre.spark.results import Results
from spectre.stream.ordered import is_ordered, run_ordered


def match_uncut(
    job: Job, cluster: Cluster, partitions: Sequence[OrderedPartition], results: Results
) -> None:
    tasks = [Task(number, partition.handles) for number, partition in enumerate(partitions)]
    run = _run if job.is_one_query and not job.is_open else _run_whole
    reports = cluster.run("match an uncut partition", partial(run, job, partitions), tasks)
    for partition, (*output, last) in zip(partitions, reports, strict=True):
        if isinstance(last.note, Failure):
            with locating(partial(_input_row, job, cluster, partition)):
                raise last.note.error()
        results.add(output, last.note)
    results.ranges += len(partitions)


def _run(
    job: Job,
    partitions: Sequence[OrderedPartition],
    number: int,
    inputs: Iterator[bytes],
    cores: int,
) -> Iterator[Output]:
    partition = partitions[number]
    workers, blocks = job.workers or cores, range(len(partition.blocks))
    read = partition.reader(blocks, inputs, workers)

    def events() -> Iterator[pa.Table]:
        return (part.events.select(job.columns) for block in blocks for part in read(block))

    run = run_ordered(job.engine, events(), workers=workers, strategy=job.strategy)
    try:
        for matches in run:
            yield from job.output(matches)
    except Exception as error:
        if not is_final(error):
            raise
        # The error counts only if all the rows are in order, also those after it.
        if partition.read_row_group and not is_ordered(job.engine, events(), by_time=False):
            raise DisorderError from None
        yield Output(Failure.of(error))
    else:
        yield Output(run.counters | {"events": run.stats.events})


def _run_whole(
    job: Job, _: object, __: int, inputs: Iterator[bytes], cores: int
) -> Iterator[Output]:
    """For rules; and with `as_of`, where a run in batches would hold back settled matches too."""
    events = pa.concat_tables(map(from_ipc, inputs))
    try:
        matches, counters = job.match_whole(events, job.workers or cores)
        yield from job.output(matches)
    except Exception as error:
        if not is_final(error):
            raise
        yield Output(Failure.of(error))
    else:
        yield Output(counters)


def _input_row(job: Job, cluster: Cluster, partition: OrderedPartition, row: int) -> int:
    """The task has let go of the row, so a sorted one's position is fetched from its block."""
    if not partition.handles:
        return partition.input_row(row)
    block = partition.block_of(row)
    task = Task(row - partition.starts[block], [partition.handles[block]])
    ((handle,),) = cluster.run("locate an error", partial(_position, job.position), [task])
    return partition.input_row(row) if handle.note is None else int(handle.note)


def _position(column: str, row: int, inputs: Iterator[bytes], cores: int) -> Iterator[Output]:
    block = from_ipc(next(inputs))
    yield Output(block[column][row].as_py() if column in block.column_names else None)
