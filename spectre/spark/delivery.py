"""Runs a job to its end, and hands over the matches without anything that it cached."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from spectre.spark.bootstrap import explaining_failures, map_in_arrow
from spectre.spark.cluster import SparkCluster
from spectre.spark.job import Job
from spectre.spark.parcels import InputChangedError, Parcel, Receipt, Task, unpack
from spectre.spark.results import Results, SparkStats

_ATTEMPTS = 3


@dataclass(frozen=True)
class Matches:
    """Packed tables, in order: on the driver if they are few, and else in a checkpoint."""

    payloads: list[bytes] | DataFrame
    stats: SparkStats

    def frame(self, spark: SparkSession, schema: StructType) -> DataFrame:
        with explaining_failures():
            if isinstance(self.payloads, list):
                serve = partial(_unpack_given, self.payloads)
                return map_in_arrow(spark.range(0, 1, 1, 1), serve, schema)
            return map_in_arrow(self.payloads, _unpack_rows, schema)

    def batches(self) -> Iterator[pa.RecordBatch]:
        if isinstance(self.payloads, list):
            yield from _unpack(self.payloads)
            return
        with explaining_failures():
            yield from _unpack(row.payload for row in self.payloads.toLocalIterator())


def execute(spark: SparkSession, job: Job, match: Callable[[SparkCluster], Results]) -> Matches:
    """Starts again if an input that is not deterministic had to be computed twice."""
    for _ in range(_ATTEMPTS):
        with explaining_failures(), closing(SparkCluster(spark, job.sizes.driver_bytes)) as cluster:
            try:
                results = match(cluster)
                payloads = [receipt.payload for receipt in results.output if receipt.payload]
                if len(payloads) == len(results.output):
                    return Matches(payloads, results.stats())
                kept = cluster.keep(_shares(job, results.output, cluster.slots))
                return Matches(kept, results.stats())
            except InputChangedError:
                continue
    raise InputChangedError


def start_workers(spark: SparkSession) -> None:
    """A new session's first job takes seconds, which would hide the pace of a query."""
    with explaining_failures(), closing(SparkCluster(spark, 0)) as cluster:
        cluster.run("start the workers", _load, [Task(None)] * cluster.slots)


def _load(*_: object) -> Iterable[Parcel]:
    import_module("spectre.spark.files")
    pa.array([])  # The first one imports pandas.
    return ()


def _shares(job: Job, output: Sequence[Receipt], slots: int) -> list[Sequence[Receipt]]:
    size = sum(receipt.size for receipt in output)
    step = math.ceil(len(output) / max(slots, size / job.sizes.lane_bytes))
    return [output[start : start + step] for start in range(0, len(output), step)]


def _unpack(payloads: Iterable[bytes]) -> Iterator[pa.RecordBatch]:
    for payload in payloads:
        yield from unpack(payload).to_batches()


def _unpack_given(payloads: list[bytes], _: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return _unpack(payloads)


def _unpack_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return _unpack(payload.as_py() for batch in batches for payload in batch.column(0))
