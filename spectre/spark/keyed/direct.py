"""Keyed files in one job: the tasks that read them send each row straight to its bucket.

No pass comes before it, so it cannot cut a hot key, or name the row of an error. Both are left to
the general route.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spectre.errors import SpectreError
from spectre.spark.blocks.hashing import quick_hashes
from spectre.spark.blocks.narrowing import Narrowing
from spectre.spark.blocks.ordering import buckets_of, key_hashes
from spectre.spark.cluster.passes import Cluster, Output
from spectre.spark.job import Job
from spectre.spark.keyed.pieces import Gathered, count_piece, pieces_of
from spectre.spark.keyed.plan import hot_keys
from spectre.spark.keyed.shuffling import match_bucket
from spectre.spark.results import Results

ReadShare = Callable[[int], Iterable[pa.Table]]
_MOST_FULLNESS = 4


class OverfullError(SpectreError):
    """A bucket has far more than its share."""


def has_hot_key(job: Job, samples: Sequence[pa.Table], buckets: int) -> bool:
    """Each sample is a run of rows, which one key may fill just because the files are sorted."""
    hashes = [key_hashes(job.engine.plan, sample, quick_hashes) for sample in samples]
    if not sum(map(len, hashes)):
        return False
    _, rows = np.unique(np.concatenate(hashes), return_counts=True)
    _, runs = np.unique(np.concatenate([np.unique(each) for each in hashes]), return_counts=True)
    is_widespread = runs >= min(2, len(samples))
    return bool(np.any(hot_keys(rows / rows.sum() * buckets, rows) & is_widespread))


def match_directly(
    job: Job, cluster: Cluster, read: ReadShare, shares: int, buckets: int
) -> Results:
    scatter, work = partial(_scatter, job, read, buckets), partial(_gather, job)
    results = Results(route="read, and shuffled by key in packed blocks")
    for *output, last in cluster.scatter("match buckets of keys", shares, scatter, buckets, work):
        results.add(output, last.note)
        results.buckets += 1
    return results


def _scatter(job: Job, read: ReadShare, buckets: int, share: int) -> Iterator[tuple[int, bytes]]:
    narrowing = Narrowing(job)
    for block, events in enumerate(narrowing.blocks(read(share))):
        targets = buckets_of(key_hashes(job.engine.plan, events, quick_hashes), buckets)
        yield from pieces_of((share, block), events, targets)
    yield 0, count_piece(narrowing.tally.events)


def _gather(job: Job, _: int, pieces: Iterator[bytes], cores: int) -> Iterator[Output]:
    gathered, sizes = Gathered(), job.sizes
    for piece in pieces:
        gathered.add(piece)
        if max(gathered.rows / sizes.task_rows, gathered.size / sizes.task_bytes) > _MOST_FULLNESS:
            raise OverfullError
    bucket = gathered.take(job.needed_schema)
    counters = yield from match_bucket(job, bucket, job.workers or cores)
    yield Output(counters | {"events": gathered.counted})
