"""The pass after the shuffle: it matches the buckets, and sorts the long partitions."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.spark.blocks.ordering import Ordering
from spectre.spark.blocks.packing import describe
from spectre.spark.blocks.partition import OrderedPartition
from spectre.spark.cluster.passes import Cluster, Handle, InputChangedError, Output
from spectre.spark.job import Job, locating
from spectre.spark.keyed.pieces import Gathered
from spectre.spark.keyed.plan import plan_shuffle
from spectre.spark.results import Results
from spectre.spark.tables import pack


@dataclass(frozen=True)
class _Done:
    """The last note of a target."""

    target: int
    rows: int
    counters: dict[str, Any] | None = None


def shuffle(
    job: Job, cluster: Cluster, packed: Sequence[Handle], results: Results
) -> list[OrderedPartition]:
    """Adds the buckets' matches to `results`, and gives the long partitions."""
    plan = plan_shuffle(job, packed, cluster.slots)
    work = partial(_run_target, job, plan.buckets)
    title = "match buckets of keys" if plan.buckets else "sort the partition"
    reports = cluster.shuffle(title, packed, plan.split, len(plan), work)
    if sum(report[-1].note.rows for report in reports) != plan.positions[-1]:
        raise InputChangedError
    sorted_blocks = {}
    for *handles, last in reports:
        if last.note.counters is None:
            sorted_blocks[last.note.target] = handles
        else:
            results.add(handles, last.note.counters)
            results.buckets += 1
    partitions = []
    for partition in plan.partitions:
        handles = [each for target in partition.targets for each in sorted_blocks.get(target, ())]
        partitions.append(OrderedPartition([h.note for h in handles], [h.bare() for h in handles]))
    return partitions


def match_bucket(
    job: Job, events: pa.Table, workers: int
) -> Generator[Output, None, dict[str, Any]]:
    """Yields the matches, and returns the counters."""
    matches, counters = job.match_whole(events, workers)
    yield from job.output(matches)
    return counters


def _run_target(
    job: Job, buckets: int, target: int, pieces: Iterator[bytes], cores: int
) -> Iterator[Output]:
    workers = job.workers or cores
    gathered = Gathered()
    for piece in pieces:
        gathered.add(piece)
    events = gathered.take(job.needed_schema)
    positions = pa.chunked_array([np.arange(len(events))]) if job.narrows else events[job.position]
    if target < buckets:
        with locating(lambda row: positions[row].as_py()):
            counters = yield from match_bucket(job, events, workers)
        yield Output(_Done(target, len(events), counters))
        return
    ordering = Ordering(job.engine.plan)
    order, _ = ordering.arrange(ordering.keys(events, positions), workers)
    for block in job.cut(take(events, order)):
        yield Output(describe(job, block), pack(block))
    yield Output(_Done(target, len(events)))
