"""Packs events into blocks of Arrow data. From here on, Spark moves bytes and not rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import from_ipc, take
from spectre.engine.times import time_of
from spectre.spark.blocks.narrowing import Narrowing, Tally
from spectre.spark.blocks.ordering import POSITION, Ordering
from spectre.spark.blocks.partition import Block, OrderedPartition
from spectre.spark.cluster.passes import Handle, Output
from spectre.spark.job import Job
from spectre.spark.tables import pack


@dataclass(frozen=True)
class Packed:
    """The note on a block of the input. Positions count from the block's first row."""

    block: Block
    sample: bytes
    """The keys of a few random rows."""
    ends: bytes | None
    """The keys of the first and the last row, if the block is in order and of one partition."""


def pack_blocks(job: Job, parts: Iterable[pa.Table]) -> Iterator[Output]:
    """The last output has no payload, and its note is a `Tally`."""
    if len(job.by_order) > 1:
        yield from _pack_for_each_order(job, parts)
        return
    ordering, narrowing = Ordering(job.engine.plan), Narrowing(job)
    for events in narrowing.blocks(parts):
        rows = events.num_rows
        keys = ordering.keys(events, np.arange(rows))
        chosen = np.random.default_rng(rows).choice(rows, min(rows, job.sizes.samples), False)
        sample = take(keys, np.sort(chosen))
        # To tell that rows are out of order the core sorts them, so the few go first.
        is_ordered = not job.engine.plan.partition_by and all(
            map(ordering.is_ordered, [sample, keys])
        )
        note = Packed(
            describe(job, events) if is_ordered else Block(rows),
            pack(sample),
            pack(take(keys, np.array([0, rows - 1]))) if is_ordered else None,
        )
        yield Output(note, pack(events))
    yield Output(narrowing.tally)


def _pack_for_each_order(job: Job, parts: Iterable[pa.Table]) -> Iterator[Output]:
    """Each order gets its own columns. Its number comes before each note."""
    for events in job.joined(parts):
        for number, own in enumerate(job.by_order):
            for note, payload, _ in pack_blocks(own, [events.select(own.columns)]):
                yield Output((number, note), payload)


def reports_by_order(job: Job, reports: Sequence[Sequence[Handle]]) -> list[list[list[Handle]]]:
    """For each order of a job that has several, the reports that it would have got alone."""
    apart: list[list[list[Handle]]] = [[[]] for _ in job.by_order]
    for handle in chain.from_iterable(reports):
        number, note = handle.note
        apart[number][-1].append(replace(handle, note=note))
        if isinstance(note, Tally):
            apart[number].append([])
    return [own[:-1] for own in apart]


def describe(job: Job, events: pa.Table) -> Block:
    """Of rows that are in order."""
    # Where some rules have no bound, the others are still cut by their clock.
    reach = next((part.reach for part in job.by_reach if part.reach.clock), job.reach)
    if not reach.clock:
        return Block(len(events))
    first, last = reach.times(take(events, np.array([0, len(events) - 1])))
    return Block(len(events), time_of(first), time_of(last))


def positions_of(packed: Sequence[Handle]) -> list[int]:
    """Where each block begins in the input, and where the last ends."""
    return [0, *accumulate(handle.note.block.rows for handle in packed)]


def moved(keys: pa.Table, by: int) -> pa.Table:
    positions = pa.array(keys[POSITION].to_numpy() + by)
    return keys.set_column(keys.num_columns - 1, POSITION, positions)


def partition_in_place(job: Job, packed: Sequence[Handle]) -> OrderedPartition | None:
    """The blocks as one ordered partition, if they can be lined up without moving a row."""
    if any(handle.note.ends is None for handle in packed):
        return None
    positions = positions_of(packed)
    ends = [moved(from_ipc(h.note.ends), at) for h, at in zip(packed, positions, strict=False)]
    order, _ = Ordering(job.engine.plan).arrange(pa.concat_tables(ends).combine_chunks())
    firsts, lasts = order[0::2], order[1::2]
    if np.any(firsts // 2 != lasts // 2):
        return None
    lined_up = (firsts // 2).tolist()
    blocks = [packed[i].note.block._replace(position=positions[i]) for i in lined_up]
    return OrderedPartition(blocks, [packed[i].bare() for i in lined_up])
