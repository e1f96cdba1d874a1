"""Cuts a partition into ranges, one for each task, and each range into segments.

A task holds one segment at a time, so its memory does not grow with its range. Each begins with a
seam, at which a rerun can meet the first run. The first segments are short, since most meet early.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

from spectre.engine.reach import Reach
from spectre.spark.blocks.partition import OrderedPartition
from spectre.spark.job import Job


@dataclass(frozen=True)
class Cut:
    segments: list[range]
    """The rows in which each segment's windows open."""
    ranges: list[range]
    """The segments of each range."""
    warm_up: int


def cut_partition(job: Job, partition: OrderedPartition, share: float, slots: int) -> Cut | None:
    """`None` if one task is to take it whole. `share` is its part of all that are cut."""
    reach, sizes = job.reach, job.sizes
    if not reach.is_bounded:
        return None
    window = _window_rows(partition, reach) + reach.back + reach.ahead
    if job.ranges is None:
        waves = math.ceil(partition.rows / (sizes.most_range * slots * share))
        most = partition.rows // max(sizes.least_range, 2 * window)
        count = max(1, min(round(waves * slots * share), most))
    else:
        count = min(math.ceil(job.ranges * share), partition.rows)
    if count == 1 and window > sizes.segment:
        return None

    cores = (engine.core_plan for engine in job.engines)
    has_seams = any(x.windows_interact or x.rows == "all_with_unmatched" for x in cores)
    length = partition.rows // count
    warm_up = min(max(sizes.warm_up, 4 * window), length) if has_seams else 0
    bounds = [partition.rows * i // count for i in range(count + 1)]
    if partition.read_row_group:
        lead = warm_up + reach.back
        bounds[1:-1] = [_aligned(partition, row, lead, length // 16) for row in bounds[1:-1]]

    segments: list[range] = []
    ranges = []
    for start, stop in pairwise(bounds):
        first = len(segments)
        step = sizes.first_segment if has_seams and start else sizes.segment
        while start < stop:
            segments.append(range(start, min(stop, start + max(step, 4 * window))))
            start, step = segments[-1].stop, min(4 * step, sizes.segment)
        ranges.append(range(first, len(segments)))
    return Cut(segments, ranges, warm_up)


def _aligned(partition: OrderedPartition, row: int, lead: int, tolerance: int) -> int:
    """A row group is decoded from its start, so a range had best begin to read there."""
    block = partition.block_of(max(0, row - lead))
    starts = [start + lead for start in partition.starts[block : block + 2]]
    nearest = min(starts, key=lambda start: abs(start - row))
    return nearest if abs(nearest - row) <= tolerance else row


def _window_rows(partition: OrderedPartition, reach: Reach) -> int:
    """For a window in time, an estimate."""
    counted = min(reach.rows or 0, partition.rows)
    first, last = partition.blocks[0].first_time, partition.blocks[-1].last_time
    if not reach.clock or first is None or last is None:
        return counted
    span = (last - first) * reach.scale
    timed = int(partition.rows * (reach.size / span)) if span > reach.size else partition.rows
    return max(counted, timed)
