"""Packs events into blocks of Arrow data. From here on, Spark moves bytes and not rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from spectre.engine.reach import reach_of, time_of
from spectre.spark.job import Job
from spectre.spark.layouts import conformed
from spectre.spark.ordering import POSITION, Ordering, take
from spectre.spark.parcels import Parcel, Receipt, pack, unpack
from spectre.spark.streams import Block, Stream


@dataclass(frozen=True)
class Packed:
    """The note on a block of the input. Positions count from the block's first row."""

    block: Block
    sample: bytes
    """The keys of a few random rows."""
    ends: bytes | None
    """The keys of the first and the last row, if the block is one stream in order."""


def pack_blocks(job: Job, parts: Iterable[pa.Table]) -> Iterator[Parcel]:
    ordering = Ordering(job.engine.plan)
    schema = pa.schema(map(job.schema.field, job.columns))
    for events in _joined(job, parts):
        events = conformed(events, schema).combine_chunks()
        rows = events.num_rows
        keys = ordering.keys(events, np.arange(rows))
        chosen = np.random.default_rng(rows).choice(rows, min(rows, job.sizes.samples), False)
        sample = take(keys, np.sort(chosen))
        # To tell that rows are out of order the core sorts them, so the few go first.
        is_stream = not job.engine.plan.partition_by and all(
            map(ordering.is_ordered, [sample, keys])
        )
        note = Packed(
            describe(job, events) if is_stream else Block(rows),
            pack(sample),
            pack(take(keys, np.array([0, rows - 1]))) if is_stream else None,
        )
        yield Parcel(note, pack(events))


def describe(job: Job, events: pa.Table) -> Block:
    """Of rows that are in order."""
    reach = reach_of(job.engine)
    if not reach.clock:
        return Block(len(events))
    first, last = reach.times(take(events, np.array([0, len(events) - 1])))
    return Block(len(events), time_of(first), time_of(last))


def positions_of(packed: Sequence[Receipt]) -> list[int]:
    """Where each block begins in the input, and where the last ends."""
    return [0, *accumulate(receipt.note.block.rows for receipt in packed)]


def moved(keys: pa.Table, by: int) -> pa.Table:
    positions = pa.array(keys[POSITION].to_numpy() + by)
    return keys.set_column(keys.num_columns - 1, POSITION, positions)


def stream_in_place(job: Job, packed: Sequence[Receipt]) -> Stream | None:
    """The blocks as a stream, if they can be lined up without moving a row."""
    if any(receipt.note.ends is None for receipt in packed):
        return None
    positions = positions_of(packed)
    ends = [moved(unpack(r.note.ends), at) for r, at in zip(packed, positions, strict=False)]
    order, _ = Ordering(job.engine.plan).arrange(pa.concat_tables(ends).combine_chunks())
    firsts, lasts = order[0::2], order[1::2]
    if np.any(firsts // 2 != lasts // 2):
        return None
    lined_up = (firsts // 2).tolist()
    blocks = [packed[i].note.block._replace(position=positions[i]) for i in lined_up]
    return Stream(blocks, [packed[i].bare() for i in lined_up])


def _joined(job: Job, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0
    for part in parts:
        if held and (rows + len(part) > job.sizes.block or size > job.sizes.block_bytes * 3 // 4):
            yield from job.cut(pa.concat_tables(held))
            held, rows, size = [], 0, 0
        held.append(part)
        rows, size = rows + len(part), size + part.nbytes
    if held:
        yield from job.cut(pa.concat_tables(held))
