"""Plans the shuffle from a sample of the keys, and deals each block's rows to its lanes.

The first lanes are hash buckets. A long stream, which is the whole input or a hot key, has lanes of
its own, between splitters that were drawn from it. The sample decides only the balance.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from spectre.spark.blocks import moved, positions_of
from spectre.spark.job import Job
from spectre.spark.ordering import Ordering, Rows, take
from spectre.spark.parcels import Receipt, pack, unpack

# With fewer of its rows in the sample, a key may look hot by chance.
_LEAST_HOT_SAMPLES = 8


@dataclass(frozen=True)
class LongStream:
    lanes: range
    splitters: pa.Table
    """The keys at which its lanes begin. The first lane also takes the rows before its own."""


@dataclass(frozen=True)
class Lanes:
    job: Job
    positions: list[int]
    buckets: int
    streams: list[LongStream]

    def __len__(self) -> int:
        return self.streams[-1].lanes.stop if self.streams else self.buckets

    @cached_property
    def _ordering(self) -> Ordering:
        return Ordering(self.job.engine.plan)

    def deal(self, block: int, payload: bytes) -> Iterator[tuple[int, bytes]]:
        events = unpack(payload)
        positions = np.arange(*self.positions[block : block + 2])
        lanes = self._lanes_of(self._ordering.keys(events, positions))
        events = events.append_column(self.job.position, pa.array(positions))
        # The narrower the type, the faster NumPy's stable sort.
        order = np.argsort(lanes.astype(np.min_scalar_type(len(self))), kind="stable")
        counts = np.bincount(lanes)
        events = take(events, order) if counts.max() < len(events) else events
        start = 0
        for lane in np.flatnonzero(counts).tolist():
            yield lane, pack(events.slice(start, counts[lane]))
            start += counts[lane]

    def _lanes_of(self, keys: pa.Table) -> Rows:
        if self.buckets:
            return self._lanes_by_core(keys)
        leading = self._ordering.leading(keys)
        splitters = self._ordering.leading(self.streams[0].splitters)
        if leading is None or splitters is None:
            return self._lanes_by_core(keys)
        lanes = np.maximum(np.searchsorted(splitters, leading, "right") - 1, 0)
        if len(tied := np.flatnonzero(splitters[lanes] == leading)):
            lanes[tied] = self._lanes_by_core(take(keys, tied))
        return lanes

    def _lanes_by_core(self, keys: pa.Table) -> Rows:
        hashes = self._ordering.hashes(keys)
        lanes = (hashes % np.uint64(max(1, self.buckets))).astype(np.int64)
        for stream in self.streams:
            count = len(stream.splitters)
            alike = np.flatnonzero(hashes == self._ordering.hashes(stream.splitters[:1])[0])
            together = pa.concat_tables([stream.splitters, take(keys, alike)])
            order, bounds = self._ordering.arrange(together)
            # Other keys may have the same hash; they are in other partitions than row 0.
            after = np.searchsorted(bounds, np.argmin(order), "right")
            own = order[bounds[after - 1] : bounds[after]]
            is_row = own >= count
            passed = np.maximum(np.cumsum(~is_row) - 1, 0)
            lanes[alike[own[is_row] - count]] = stream.lanes.start + passed[is_row]
        return lanes


def plan_lanes(job: Job, packed: Sequence[Receipt], slots: int) -> Lanes:
    positions, sizes = positions_of(packed), job.sizes
    total = positions[-1]
    samples = [moved(unpack(r.note.sample), at) for r, at in zip(packed, positions, strict=False)]
    lengths = [len(sample) for sample in samples]
    sample = pa.concat_tables(samples).combine_chunks()
    order, bounds = Ordering(job.engine.plan).arrange(sample)
    # The rows of the input that the sample stands for, up to each of its rows in order.
    before = np.cumsum([0, *np.repeat(np.diff(positions) / lengths, lengths)[order]])

    fullness = max(total / sizes.lane, sum(r.size for r in packed) / sizes.lane_bytes)
    tasks = max(job.ranges or 1, math.ceil(fullness))
    if job.ranges is None:
        tasks = min(math.ceil(tasks / slots) * slots, max(tasks, total // sizes.least_range))
    lane_rows = total / tasks

    is_keyed = bool(job.engine.plan.partition_by)
    rows = np.diff(before[bounds])
    is_hot = (rows > 1.25 * lane_rows) & (np.diff(bounds) >= _LEAST_HOT_SAMPLES)
    hot = np.flatnonzero(is_hot).tolist() if is_keyed else [0]
    buckets = max(1, round(rows[~is_hot].sum() / lane_rows)) if is_keyed else 0
    streams: list[LongStream] = []
    for key in hot:
        count = max(1, round(rows[key] / lane_rows))
        shares = before[bounds[key]] + rows[key] * np.arange(count) / count
        chosen = np.unique(np.searchsorted(before, shares, "right") - 1)
        first = streams[-1].lanes.stop if streams else buckets
        streams.append(LongStream(range(first, first + len(chosen)), take(sample, order[chosen])))
    return Lanes(job, positions, buckets, streams)
