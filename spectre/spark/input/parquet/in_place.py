"""Row groups that can be lined up in order are read where they lie, by the tasks of the ranges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from spectre.engine.reach import reach_of
from spectre.spark.blocks.ordering import Ordering
from spectre.spark.blocks.partition import Block, DisorderError, OrderedPartition, Part
from spectre.spark.cluster.passes import Cluster
from spectre.spark.input.parquet.reading import RowGroups
from spectre.spark.input.parquet.table import ParquetTable
from spectre.spark.job import Job
from spectre.spark.results import Results
from spectre.spark.routes import match_partitions


def match_in_place(job: Job, cluster: Cluster, table: ParquetTable) -> Results:
    """Raises `DisorderError` if it cannot, and then no other error has been raised."""
    plan = job.engine.plan
    # Only packing drops the rows after `as_of`, and counts those that a filter keeps.
    counts_rows = plan.window.opens == "every" and plan.window.measure == "events"
    if plan.partition_by or job.is_open or (table.where and counts_rows):
        raise DisorderError
    order = _lined_up(job, table)
    starts = [0, *accumulate(each.group.rows for each in table.groups)]
    table = table._replace(groups=[table.groups[index] for index in order])
    job = replace(job, schema=table.encoded(job.schema, job.columns))
    clock = reach_of(job.engine).clock
    times = (clock and table.extremes(clock.name)) or [(None, None)] * len(order)
    blocks = [
        Block(each.group.rows, *ends, position=starts[index])
        for each, ends, index in zip(table.groups, times, order, strict=True)
    ]
    reader = _Reader(job, table.reader(job.needed_schema), order)
    partition = OrderedPartition(blocks, (), reader.read, is_filtered=bool(table.where))
    results = Results(route="read in place, from ordered Parquet")
    match_partitions(job, cluster, [partition], results)
    return results


def _lined_up(job: Job, table: ParquetTable) -> list[int]:
    """A guess at the row groups' order. The tasks verify every row."""
    order = list(range(len(table.groups)))
    if not (keys := job.engine.plan.order_by):
        return order
    extremes = table.extremes(keys[0].input.name)
    if extremes and keys[0].descending:
        extremes = [(-greatest, -least) for least, greatest in extremes]
    places = [(each.group.file.stored.name, each.group.number) for each in table.groups]
    if table.is_by_size:
        order.sort(key=places.__getitem__)
    if extremes:
        order.sort(key=extremes.__getitem__)
    if extremes and any(extremes[a][1] > extremes[b][0] for a, b in pairwise(order)):
        raise DisorderError
    return order


@dataclass
class _Reader:
    """Ties keep the input's order, so rows must not tie across row groups that changed places."""

    job: Job
    groups: RowGroups
    places: Sequence[int]
    """Of the row groups, in the input."""
    _last: tuple[int, pa.Table] | None = None

    def read(self, number: int, use_threads: bool) -> Iterator[Part]:
        for part in self.groups.read(number, use_threads):
            if len(part.events):
                if self._last:
                    self._check(*self._last, number, part.events)
                self._last = number, part.events
            yield part

    def _check(self, before: int, earlier: pa.Table, number: int, later: pa.Table) -> None:
        if before < number and self.places[before] > self.places[number]:
            ordering = Ordering(self.job.engine.plan)
            positions = np.roll(np.arange(len(earlier) + len(later)), len(earlier))
            keys = ordering.keys(pa.concat_tables([earlier, later]), positions)
            if not ordering.is_ordered(keys):
                raise DisorderError
