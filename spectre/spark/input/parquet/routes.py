"""From Parquet files to their matches, by the cheapest route that they allow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from spectre.engine.narrowing.row_tests import any_test
from spectre.spark.blocks.narrowing import only_tested
from spectre.spark.blocks.packing import pack_blocks
from spectre.spark.blocks.partition import DisorderError
from spectre.spark.cluster.passes import Cluster, Output, Task
from spectre.spark.input.parquet.in_place import match_in_place
from spectre.spark.input.parquet.reading import RowGroups
from spectre.spark.input.parquet.table import ParquetTable, for_each_file
from spectre.spark.job import Job
from spectre.spark.keyed.direct import OverfullError, has_hot_key, match_directly
from spectre.spark.keyed.plan import count_targets
from spectre.spark.results import Results
from spectre.spark.routes import match_blocks, unless_at_a_row

_SAMPLES, _ROWS_A_SAMPLE = 8, 1 << 12


def match_parquet(job: Job, cluster: Cluster, table: ParquetTable) -> Results:
    packing = partial(_packing, cluster, table)
    if not table.groups:
        return Results()
    if not job.is_one_query:
        return packing(job)
    if not table.where:
        with suppress(DisorderError):
            return match_in_place(job, cluster, table)
    with unless_at_a_row():
        if table.where:
            with suppress(DisorderError):
                return match_in_place(job, cluster, table)
        if job.engine.plan.partition_by:
            with suppress(OverfullError):
                return _directly(replace(job, narrows=any_test), cluster, table)
        return packing(replace(job, narrows=any_test))
    return packing(job)


def _directly(job: Job, cluster: Cluster, table: ParquetTable) -> Results:
    rows = [each.group.rows for each in table.groups]
    buckets = count_targets(job, sum(rows), table.size(job.columns), cluster.slots)
    if buckets > 1 and has_hot_key(job, _samples(job, table), buckets):
        raise OverfullError
    shares = job.shares(rows, cluster.slots)
    read = partial(_read_share, _reader(job, table), shares)
    return match_directly(job, cluster, read, len(shares), buckets)


def _packing(cluster: Cluster, table: ParquetTable, job: Job) -> Results:
    shares = job.shares([each.group.rows for each in table.groups], cluster.slots)
    work = partial(_pack, job, _reader(job, table))
    return match_blocks(job, cluster, cluster.run("read the files", work, [*map(Task, shares)]))


def _reader(job: Job, table: ParquetTable) -> RowGroups:
    return table.reader(table.encoded(job.whole.needed_schema, only_tested(job)))


def _samples(job: Job, table: ParquetTable) -> list[pa.Table]:
    """The keys of the first rows of a few row groups."""
    keys = {name for key in job.engine.plan.partition_by for name in key.columns}
    schema = pa.schema(field for field in job.schema if field.name in keys)

    def sample(number: int) -> pa.Table:
        one = table._replace(groups=[table.groups[number]], retries=False)
        with closing(one.reader(schema).read(0, at_once=_ROWS_A_SAMPLE)) as parts:
            return next(parts).events

    return for_each_file(sample, {*np.linspace(0, len(table.groups) - 1, _SAMPLES, dtype=int)})


def _read_share(groups: RowGroups, shares: Sequence[range], share: int) -> Iterator[pa.Table]:
    return (part.events for number in shares[share] for part in groups.read(number))


def _pack(
    job: Job, groups: RowGroups, numbers: range, _: Iterator[bytes], cores: int
) -> Iterator[Output]:
    return pack_blocks(job, (part.events for n in numbers for part in groups.read(n, cores > 1)))
