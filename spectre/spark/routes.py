"""From an input to its matches, by the cheapest route that the input allows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from spectre.spark.blocks.packing import partition_in_place, positions_of
from spectre.spark.blocks.partition import OrderedPartition
from spectre.spark.blocks.past import Kept, input_row
from spectre.spark.cluster.passes import Cluster, Handle
from spectre.spark.job import Job, locating
from spectre.spark.keyed.shuffling import shuffle
from spectre.spark.ranges.attempts import AttemptLog
from spectre.spark.ranges.cutting import cut_partition
from spectre.spark.ranges.seams import Seams
from spectre.spark.ranges.uncut import match_uncut
from spectre.spark.results import Results


def match_blocks(job: Job, cluster: Cluster, reports: Sequence[Sequence[Handle]]) -> Results:
    """The general route. `reports` are those of the pass that packed the input."""
    handles = [handle for report in reports for handle in report]
    kept = [handle.note for handle in handles if isinstance(handle.note, Kept)]
    with locating(partial(input_row, kept)):
        return _match_packed(job, cluster, [h for h in handles if not isinstance(h.note, Kept)])


def _match_packed(job: Job, cluster: Cluster, packed: Sequence[Handle]) -> Results:
    results = Results(events=positions_of(packed)[-1])
    if not packed:
        return results
    if partition := partition_in_place(job, packed):
        results.route = "packed into blocks, which were in order"
        match_partitions(job, cluster, [partition], results)
    else:
        is_keyed = job.engine.plan.partition_by
        results.route = f"packed into blocks, and {'shuffled by key' if is_keyed else 'sorted'}"
        match_partitions(job, cluster, shuffle(job, cluster, packed, results), results)
    return results


def match_partitions(
    job: Job, cluster: Cluster, partitions: Sequence[OrderedPartition], results: Results
) -> None:
    total = sum(partition.rows for partition in partitions)
    cuts = [(p, cut_partition(job, p, p.rows / total, cluster.slots)) for p in partitions]
    if logs := [AttemptLog(partition, cut) for partition, cut in cuts if cut]:
        Seams(job, cluster, logs, results).resolve()
    if uncut := [partition for partition, cut in cuts if not cut]:
        match_uncut(job, cluster, uncut, results)
