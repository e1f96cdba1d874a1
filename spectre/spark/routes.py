"""From an input to its matches, by the cheapest route that the input allows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from spectre.engine.narrowing.row_tests import Accepts
from spectre.errors import DataError
from spectre.spark.blocks.narrowing import Tally
from spectre.spark.blocks.packing import partition_in_place, reports_by_order
from spectre.spark.blocks.partition import OrderedPartition
from spectre.spark.blocks.past import input_row
from spectre.spark.cluster.passes import Cluster, Handle
from spectre.spark.job import Job, locating
from spectre.spark.keyed.shuffling import shuffle
from spectre.spark.ranges.attempts import AttemptLog
from spectre.spark.ranges.cutting import cut_partition
from spectre.spark.ranges.seams import Seams
from spectre.spark.ranges.uncut import match_uncut
from spectre.spark.results import Results


def match_narrowed(job: Job, match: Callable[[Job], Results], accepts: Accepts) -> Results:
    """Moves as little as it can. To name the row of an error, it runs again on everything."""
    if job.is_one_query:
        with unless_at_a_row():
            return match(replace(job, narrows=accepts))
    return match(job)


@contextmanager
def unless_at_a_row() -> Iterator[None]:
    """Around a route that loses the rows' numbers. It swallows an error that would name one."""
    try:
        yield
    except DataError as error:
        if error.row is None or error.file is not None:
            raise


def match_blocks(job: Job, cluster: Cluster, reports: Sequence[Sequence[Handle]]) -> Results:
    """The general route. `reports` are those of the pass that packed the input."""
    if len(job.by_order) > 1:
        parts = zip(job.by_order, reports_by_order(job, reports), strict=True)
        return Results.joined([match_blocks(own, cluster, packed) for own, packed in parts])
    tallies: list[Tally] = [report[-1].note for report in reports]
    with locating(partial(input_row, [kept for tally in tallies for kept in tally.past])):
        results = _match_packed(job, cluster, [h for report in reports for h in report[:-1]])
    results.events = sum(tally.events for tally in tallies)
    return results


def _match_packed(job: Job, cluster: Cluster, packed: Sequence[Handle]) -> Results:
    results = Results()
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
    for part in job.by_reach:
        cuts = [(p, cut_partition(part, p, p.rows / total, cluster.slots)) for p in partitions]
        if logs := [AttemptLog(partition, cut) for partition, cut in cuts if cut]:
            Seams(part, cluster, logs, results).resolve()
        if uncut := [partition for partition, cut in cuts if not cut]:
            match_uncut(part, cluster, uncut, results)
