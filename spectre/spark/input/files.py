"""Files, read by the tasks themselves, so that no event becomes a row of the JVM."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from spectre.engine.narrowing.row_tests import any_test
from spectre.errors import DataError
from spectre.files.source import Source
from spectre.spark.blocks.packing import pack_blocks
from spectre.spark.cluster.passes import Cluster, Output, Task
from spectre.spark.input.parquet.routes import match_parquet
from spectre.spark.input.parquet.table import ParquetTable
from spectre.spark.job import Job
from spectre.spark.results import Results
from spectre.spark.routes import match_blocks, match_narrowed


def match_source(job: Job, cluster: Cluster, source: Source) -> Results:
    def packing(job: Job) -> Results:
        shares = job.shares([file.num_rows for file in source.files], cluster.slots)
        packed = cluster.run("read the files", partial(_pack, job, source), [*map(Task, shares)])
        return match_blocks(job, cluster, packed)

    try:
        if files := source.as_parquet(job.columns):
            return match_parquet(job, cluster, ParquetTable.of(files))
        return match_narrowed(job, packing, any_test)
    except DataError as error:
        raise source.locate(error) from error.__cause__


def _pack(
    job: Job, source: Source, numbers: range, _: Iterator[bytes], cores: int
) -> Iterator[Output]:
    own = replace(source, files=source.files[numbers.start : numbers.stop])
    return pack_blocks(job, map(pa.table, own.batches(job.whole.columns)))
