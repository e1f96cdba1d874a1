"""Files, read by the tasks themselves, so that no event becomes a row of the JVM."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from spectre.engine.reach import reach_of
from spectre.errors import DataError
from spectre.files.source import Source
from spectre.spark.blocks.packing import pack_blocks
from spectre.spark.blocks.partition import Block, DisorderError, OrderedPartition
from spectre.spark.cluster.passes import Cluster, Output, Task
from spectre.spark.input.parquet import ParquetTable, RowGroups
from spectre.spark.job import Job
from spectre.spark.results import Results
from spectre.spark.routes import match_blocks, match_partitions


def match_source(job: Job, cluster: Cluster, source: Source) -> Results:
    try:
        if files := source.as_parquet(job.columns):
            return _match_parquet(job, cluster, ParquetTable(files))
        work = partial(_pack_files, job, source)
        tasks = _shares(job, cluster, [file.num_rows for file in source.files])
        return match_blocks(job, cluster, cluster.run("read the files", work, tasks))
    except DataError as error:
        raise source.locate(error) from error.__cause__


def _match_parquet(job: Job, cluster: Cluster, table: ParquetTable) -> Results:
    # Only packing drops the rows after `as_of`.
    is_one_partition = table.groups and not job.engine.plan.partition_by
    if is_one_partition and not job.is_open and _may_be_ordered(job, table):
        with suppress(DisorderError):  # If they are not, no other error has been raised.
            return _match_in_place(job, cluster, table)
    work = partial(_pack_row_groups, job, RowGroups(table.groups, job.needed_schema))
    tasks = _shares(job, cluster, [group.rows for group in table.groups])
    return match_blocks(job, cluster, cluster.run("read the files", work, tasks))


def _match_in_place(job: Job, cluster: Cluster, table: ParquetTable) -> Results:
    fields = [
        field.with_type(pa.dictionary(pa.int32(), pa.string()))
        if field.type == pa.string() and table.is_repetitive(field.name)
        else field
        for field in job.schema
    ]
    job = replace(job, schema=pa.schema(fields))
    clock = reach_of(job.engine).clock
    times = (clock and table.extremes(clock.name)) or [(None, None)] * len(table.groups)
    starts = accumulate((group.rows for group in table.groups), initial=0)
    blocks = [
        Block(group.rows, *ends, position=start)
        for group, ends, start in zip(table.groups, times, starts, strict=False)
    ]
    partition = OrderedPartition(
        blocks, read_row_group=RowGroups(table.groups, job.needed_schema).read
    )
    results = Results(route="read in place, from ordered Parquet", events=partition.rows)
    match_partitions(job, cluster, [partition], results)
    return results


def _may_be_ordered(job: Job, table: ParquetTable) -> bool:
    """The footers can only save a vain attempt. The tasks verify every row."""
    for key in job.engine.plan.order_by[:1]:
        extremes = table.extremes(key.input.name) or []
        extremes = extremes[::-1] if key.descending else extremes
        return all(before[1] <= after[0] for before, after in pairwise(extremes))
    return True


def _shares(job: Job, cluster: Cluster, rows: Sequence[int]) -> list[Task]:
    """Runs of consecutive files or row groups, with about as many rows in each."""
    total = sum(rows)
    count = max(cluster.slots, total // job.sizes.most_range)
    count = max(1, min(count, total // job.sizes.least_range))
    cuts = np.searchsorted(np.cumsum([0, *rows]), np.arange(count) * (total / count))
    return [Task(range(*ends)) for ends in pairwise(sorted({*cuts.tolist(), len(rows)}))]


def _pack_row_groups(
    job: Job, groups: RowGroups, numbers: range, _: Iterator[bytes], cores: int
) -> Iterable[Output]:
    return pack_blocks(job, (part for n in numbers for part in groups.read(n, cores > 1)))


def _pack_files(
    job: Job, source: Source, numbers: range, _: Iterator[bytes], cores: int
) -> Iterator[Output]:
    own = replace(source, files=source.files[numbers.start : numbers.stop])
    return pack_blocks(job, map(pa.table, own.batches(job.columns)))
