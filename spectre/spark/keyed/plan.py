"""Plans the shuffle from a sample of the keys, and splits each block among its targets.

The first targets are hash buckets. A long partition, which is the whole input or a hot key, has
targets of its own, between splitters that were drawn from it. The sample decides only the balance.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import from_ipc, take
from spectre.spark.blocks.ordering import Ordering, buckets_of
from spectre.spark.blocks.packing import moved, positions_of
from spectre.spark.cluster.passes import Handle
from spectre.spark.job import Job
from spectre.spark.keyed.pieces import pieces_of
from spectre.spark.tables import Rows

# With fewer of its rows in the sample, a key may look hot by chance.
_LEAST_HOT_SAMPLES = 8


@dataclass(frozen=True)
class LongPartition:
    targets: range
    splitters: pa.Table
    """The keys at which its targets begin. The first target also takes the rows before its own."""


@dataclass(frozen=True)
class ShufflePlan:
    job: Job
    positions: list[int]
    buckets: int
    partitions: list[LongPartition]

    def __len__(self) -> int:
        return self.partitions[-1].targets.stop if self.partitions else self.buckets

    @cached_property
    def _ordering(self) -> Ordering:
        return Ordering(self.job.engine.plan)

    def split(self, block: int, payload: bytes) -> Iterator[tuple[int, bytes]]:
        events = from_ipc(payload)
        positions = np.arange(*self.positions[block : block + 2])
        targets = self._targets_of(self._ordering.keys(events, positions))
        if not self.job.narrows:
            events = events.append_column(self.job.position, pa.array(positions))
        return pieces_of((0, block), events, targets)

    def _targets_of(self, keys: pa.Table) -> Rows:
        if self.buckets:
            return self._targets_by_core(keys)
        leading = self._ordering.leading(keys)
        splitters = self._ordering.leading(self.partitions[0].splitters)
        if leading is None or splitters is None:
            return self._targets_by_core(keys)
        targets = np.maximum(np.searchsorted(splitters, leading, "right") - 1, 0)
        if len(tied := np.flatnonzero(splitters[targets] == leading)):
            targets[tied] = self._targets_by_core(take(keys, tied))
        return targets

    def _targets_by_core(self, keys: pa.Table) -> Rows:
        hashes = self._ordering.hashes(keys)
        targets = buckets_of(hashes, max(1, self.buckets))
        for partition in self.partitions:
            count = len(partition.splitters)
            alike = np.flatnonzero(hashes == self._ordering.hashes(partition.splitters[:1])[0])
            together = pa.concat_tables([partition.splitters, take(keys, alike)])
            order, bounds = self._ordering.arrange(together)
            # Other keys may have the same hash; they are in other partitions than row 0.
            after = np.searchsorted(bounds, np.argmin(order), "right")
            own = order[bounds[after - 1] : bounds[after]]
            is_row = own >= count
            passed = np.maximum(np.cumsum(~is_row) - 1, 0)
            targets[alike[own[is_row] - count]] = partition.targets.start + passed[is_row]
        return targets


def count_targets(job: Job, rows: int, size: int, slots: int) -> int:
    """`size` is that of the rows in bytes, compressed."""
    sizes = job.sizes
    count = max(job.ranges or 1, math.ceil(max(rows / sizes.task_rows, size / sizes.task_bytes)))
    if job.ranges is None:
        count = min(math.ceil(count / slots) * slots, max(count, rows // sizes.least_range))
    return count


def hot_keys(targets: npt.NDArray[np.float64], samples: Rows) -> npt.NDArray[np.bool_]:
    """By how many targets each key would fill, and how often it was sampled."""
    return (targets > 1.25) & (samples >= _LEAST_HOT_SAMPLES)


def plan_shuffle(job: Job, packed: Sequence[Handle], slots: int) -> ShufflePlan:
    positions = positions_of(packed)
    total = positions[-1]
    samples = [moved(from_ipc(h.note.sample), at) for h, at in zip(packed, positions, strict=False)]
    lengths = [len(sample) for sample in samples]
    sample = pa.concat_tables(samples).combine_chunks()
    order, bounds = Ordering(job.engine.plan).arrange(sample)
    # The rows of the input that the sample stands for, up to each of its rows in order.
    before = np.cumsum([0, *np.repeat(np.diff(positions) / lengths, lengths)[order]])

    target_rows = total / count_targets(job, total, sum(h.size for h in packed), slots)

    is_keyed = bool(job.engine.plan.partition_by)
    rows = np.diff(before[bounds])
    is_hot = hot_keys(rows / target_rows, np.diff(bounds))
    hot = np.flatnonzero(is_hot).tolist() if is_keyed else [0]
    buckets = max(1, round(rows[~is_hot].sum() / target_rows)) if is_keyed else 0
    partitions: list[LongPartition] = []
    for key in hot:
        count = max(1, round(rows[key] / target_rows))
        shares = before[bounds[key]] + rows[key] * np.arange(count) / count
        chosen = np.unique(np.searchsorted(before, shares, "right") - 1)
        first = partitions[-1].targets.stop if partitions else buckets
        splitters = take(sample, order[chosen])
        partitions.append(LongPartition(range(first, first + len(chosen)), splitters))
    return ShufflePlan(job, positions, buckets, partitions)
