"""The pass after the shuffle: it matches the buckets, and sorts the long streams."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from spectre.engine.execution import Prepared
from spectre.spark.blocks import describe
from spectre.spark.job import Job, locating
from spectre.spark.lanes import plan_lanes
from spectre.spark.ordering import Ordering, take
from spectre.spark.parcels import Cluster, InputChangedError, Parcel, Receipt, pack, unpack
from spectre.spark.results import Results
from spectre.spark.streams import Stream


@dataclass(frozen=True)
class _Done:
    """The last note of a lane."""

    lane: int
    rows: int
    counters: dict[str, Any] | None = None


def shuffle(
    job: Job, cluster: Cluster, packed: Sequence[Receipt], results: Results
) -> list[Stream]:
    """Adds the buckets' matches to `results`, and gives the long streams."""
    lanes = plan_lanes(job, packed, cluster.slots)
    work = partial(_run_lane, job, lanes.buckets)
    title = "match buckets of keys" if lanes.buckets else "sort the stream"
    reports = cluster.shuffle(title, packed, lanes.deal, len(lanes), work)
    results.passes += 1
    if sum(report[-1].note.rows for report in reports) != lanes.positions[-1]:
        raise InputChangedError
    sorted_blocks = {}
    for *receipts, last in reports:
        if last.note.counters is None:
            sorted_blocks[last.note.lane] = receipts
        else:
            results.add(receipts, last.note.counters)
            results.buckets += 1
    streams = []
    for stream in lanes.streams:
        receipts = [receipt for lane in stream.lanes for receipt in sorted_blocks.get(lane, ())]
        streams.append(Stream([r.note for r in receipts], [r.bare() for r in receipts]))
    return streams


def _run_lane(
    job: Job, buckets: int, lane: int, pieces: Iterator[bytes], cores: int
) -> Iterator[Parcel]:
    workers = job.workers or cores
    tables = sorted(map(unpack, pieces), key=lambda piece: piece[job.position][0].as_py())
    events = pa.concat_tables(tables).combine_chunks()
    del tables
    positions = events[job.position]
    if lane < buckets:
        with locating(lambda row: positions[row].as_py()):
            found = Prepared(job.engine, events, workers=workers).match(job.strategy)
            matches = found.table()
        yield from job.output(matches)
        yield Parcel(_Done(lane, len(events), found.counters))
        return
    ordering = Ordering(job.engine.plan)
    order, _ = ordering.arrange(ordering.keys(events, positions), workers)
    for block in job.cut(take(events, order)):
        yield Parcel(describe(job, block), pack(block))
    yield Parcel(_Done(lane, len(events)))
