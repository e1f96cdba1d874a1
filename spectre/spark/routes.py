"""From an input to its matches, by the cheapest route that the input allows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spectre.spark.blocks import positions_of, stream_in_place
from spectre.spark.cutting import cut_stream
from spectre.spark.job import Job
from spectre.spark.ledger import Ledger
from spectre.spark.parcels import Cluster, Receipt
from spectre.spark.results import Results
from spectre.spark.seams import Seams
from spectre.spark.shuffling import shuffle
from spectre.spark.streamed import match_streamed
from spectre.spark.streams import Stream


def match_blocks(
    job: Job, cluster: Cluster, pack: Callable[[], list[list[Receipt]]], results: Results
) -> None:
    """The general route. `pack` runs the pass that packs the input, and gives its receipts."""
    packed = [receipt for report in pack() for receipt in report]
    results.passes += 1
    results.events = positions_of(packed)[-1]
    if not packed:
        return
    if stream := stream_in_place(job, packed):
        results.route = "packed into blocks, which were in order"
        match_streams(job, cluster, [stream], results)
    else:
        is_keyed = job.engine.plan.partition_by
        results.route = f"packed into blocks, and {'shuffled by key' if is_keyed else 'sorted'}"
        match_streams(job, cluster, shuffle(job, cluster, packed, results), results)


def match_streams(job: Job, cluster: Cluster, streams: Sequence[Stream], results: Results) -> None:
    total = sum(stream.rows for stream in streams)
    cuts = [(s, cut_stream(job, s, s.rows / total, cluster.slots)) for s in streams]
    if ledgers := [Ledger(stream, cut) for stream, cut in cuts if cut]:
        Seams(job, cluster, ledgers, results).resolve()
    if uncut := [stream for stream, cut in cuts if not cut]:
        match_streamed(job, cluster, uncut, results)
