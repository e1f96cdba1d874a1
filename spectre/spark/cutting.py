"""Cuts a stream into ranges, one for each task, and each range into legs.

A task holds one leg at a time, so its memory does not grow with its range. Every leg begins with a
seam, at which a rerun can meet the first run. The first legs are short, since most meet early.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

from spectre.engine.reach import Reach, reach_of
from spectre.spark.job import Job
from spectre.spark.streams import Stream


@dataclass(frozen=True)
class Cut:
    legs: list[range]
    """The rows in which each leg's windows open."""
    ranges: list[range]
    """The legs of each range."""
    warm_up: int


def cut_stream(job: Job, stream: Stream, share: float, slots: int) -> Cut | None:
    """`None` if one task is to stream it. `share` is the stream's part of all that are cut."""
    reach, sizes = reach_of(job.engine), job.sizes
    if not reach.is_bounded:
        return None
    window = _window_rows(stream, reach) + reach.back + reach.ahead
    if job.ranges is None:
        waves = math.ceil(stream.rows / (sizes.most_range * slots * share))
        most = stream.rows // max(sizes.least_range, 2 * window)
        count = max(1, min(round(waves * slots * share), most))
    else:
        count = min(math.ceil(job.ranges * share), stream.rows)
    if count == 1 and window > sizes.leg:
        return None

    core = job.engine.core_plan
    has_seams = core.windows_interact or core.rows == "all_with_unmatched"
    length = stream.rows // count
    warm_up = min(max(sizes.warm_up, 4 * window), length) if has_seams else 0
    bounds = [stream.rows * i // count for i in range(count + 1)]
    if stream.read_row_group:
        lead = warm_up + reach.back
        bounds[1:-1] = [_aligned(stream, row, lead, length // 16) for row in bounds[1:-1]]

    legs: list[range] = []
    ranges = []
    for start, stop in pairwise(bounds):
        first = len(legs)
        step = sizes.first_leg if has_seams and start else sizes.leg
        while start < stop:
            legs.append(range(start, min(stop, start + max(step, 4 * window))))
            start, step = legs[-1].stop, min(4 * step, sizes.leg)
        ranges.append(range(first, len(legs)))
    return Cut(legs, ranges, warm_up)


def _aligned(stream: Stream, row: int, lead: int, tolerance: int) -> int:
    """A row group is decoded from its start, so a range had best begin to read there."""
    block = stream.block_of(max(0, row - lead))
    starts = [start + lead for start in stream.starts[block : block + 2]]
    nearest = min(starts, key=lambda start: abs(start - row))
    return nearest if abs(nearest - row) <= tolerance else row


def _window_rows(stream: Stream, reach: Reach) -> int:
    """For a window in time, an estimate."""
    if reach.rows is not None:
        return min(reach.rows, stream.rows)
    first, last = stream.blocks[0].first_time, stream.blocks[-1].last_time
    if first is None or last is None:
        return 0
    span = (last - first) * reach.scale
    return int(stream.rows * (reach.size / span)) if span > reach.size else stream.rows
