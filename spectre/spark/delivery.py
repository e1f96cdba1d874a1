"""Runs a job to its end, and hands over the matches without anything that it cached."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from spectre.engine.arrow import from_ipc
from spectre.spark.cluster.failures import explaining_failures
from spectre.spark.cluster.passes import Handle, InputChangedError, Output, Task
from spectre.spark.cluster.spark_cluster import SparkCluster
from spectre.spark.cluster.workers import map_in_arrow
from spectre.spark.job import Job
from spectre.spark.results import Results, SparkStats, with_stats

_ATTEMPTS = 3


@dataclass(frozen=True)
class Matches:
    """Packed tables, in order: on the driver if they are few, and else in a checkpoint."""

    payloads: list[bytes] | DataFrame
    stats: SparkStats

    def frame(self, spark: SparkSession, schema: StructType) -> DataFrame:
        with explaining_failures():
            if isinstance(payloads := self.payloads, list):
                frame = map_in_arrow(spark.range(0, 1, 1, 1), lambda _: _unpack(payloads), schema)
            else:
                frame = unpacked(payloads, schema)
        return with_stats(frame, self.stats)

    def batches(self) -> Iterator[pa.RecordBatch]:
        if isinstance(self.payloads, list):
            yield from _unpack(self.payloads)
            return
        with explaining_failures():
            yield from _unpack(row.payload for row in self.payloads.toLocalIterator())


def unpacked(payloads: DataFrame, schema: StructType) -> DataFrame:
    """The rows of the packed tables in the first column."""
    return map_in_arrow(
        payloads, lambda batches: _unpack(x.as_py() for each in batches for x in each[0]), schema
    )


def execute(spark: SparkSession, job: Job, match: Callable[[SparkCluster], Results]) -> Matches:
    """Starts again if an input that is not deterministic had to be computed twice."""
    for _ in range(_ATTEMPTS):
        with explaining_failures(), closing(SparkCluster(spark, job.sizes.driver_bytes)) as cluster:
            try:
                started, results = time.perf_counter(), match(cluster)
                small = [handle.payload for handle in results.output if handle.payload]
                payloads: list[bytes] | DataFrame = small
                if len(small) < len(results.output):
                    payloads = cluster.keep(_shares(job, results.output, cluster.slots))
            except InputChangedError:
                continue
            return Matches(payloads, results.stats(cluster.passes, time.perf_counter() - started))
    raise InputChangedError


def start_workers(spark: SparkSession) -> None:
    """A new session's first job takes seconds, which would hide the pace of a query."""
    with explaining_failures(), closing(SparkCluster(spark, 0)) as cluster:
        cluster.run("start the workers", _load, [Task(None)] * cluster.slots)


def _load(*_: object) -> Iterable[Output]:
    import_module("spectre.spark.input.files")
    pa.array([])  # The first one imports pandas.
    return ()


def _shares(job: Job, output: Sequence[Handle], slots: int) -> list[Sequence[Handle]]:
    size = sum(handle.size for handle in output)
    step = math.ceil(len(output) / max(slots, size / job.sizes.task_bytes))
    return [output[start : start + step] for start in range(0, len(output), step)]


def _unpack(payloads: Iterable[bytes]) -> Iterator[pa.RecordBatch]:
    for payload in payloads:
        yield from from_ipc(payload).to_batches()
