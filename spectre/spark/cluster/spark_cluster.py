"""Passes as Spark jobs, through the DataFrame interface alone, so that Spark Connect serves too.

A pass's outputs are cached until the run ends. Spark computes a lost one again from its lineage,
and whoever reads it compares it with its handle, so all passes see the same rows or the run knows.
"""

from __future__ import annotations

import pickle
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial, reduce

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

from spectre.spark import versions
from spectre.spark.cluster import tasks as served
from spectre.spark.cluster.failures import Failure
from spectre.spark.cluster.passes import (
    Handle,
    InputChangedError,
    Output,
    Scatter,
    Split,
    Task,
    Work,
)
from spectre.spark.cluster.sessions import LOCAL_CORES
from spectre.spark.cluster.workers import Serve, context_of, map_in_arrow

_ROWS = "address int, number long, payload binary"
_PAYLOADS_A_BATCH = 16
_CACHED_TIMEOUT = "spark.dynamicAllocation.cachedExecutorIdleTimeout"


class SparkCluster:
    def __init__(self, spark: SparkSession, driver_bytes: int) -> None:
        self.spark = spark
        self.passes = 0
        self._driver_bytes = driver_bytes
        self._stores: list[DataFrame] = []

    def close(self) -> None:
        while self._stores:
            with suppress(Exception):  # The session may be what failed.
                self._stores.pop().unpersist()

    @cached_property
    def slots(self) -> int:
        if context := context_of(self.spark):
            cores = context.defaultParallelism
        else:
            partitions = self.spark.range(1 << 16).select(sf.spark_partition_id().alias("number"))
            cores = partitions.agg(sf.max("number")).collect()[0][0] + 1
        return max(1, int(cores / float(self.spark.conf.get("spark.task.cpus", None) or 1)))

    def ingest(
        self, frame: DataFrame, columns: Sequence[str], work: served.Ingest
    ) -> list[list[Handle]]:
        self.passes += 1
        serve = partial(served.serve_events, self._sender(1), work)
        return self._finish("pack the events", self._stage(frame, serve, columns))

    def observed(self, name: str) -> int:
        """The number that `DataFrame.observe` took in the last pass. Not under Spark Connect."""
        found = self._stores[-1].select("*")._jdf.queryExecution().observedMetrics().get(name)
        return int(found.get().get(0)) if found.isDefined() else 0

    def run(self, title: str, work: Work, tasks: Sequence[Task]) -> list[list[Handle]]:
        self.passes += 1
        with versions.bounding_batches(self.spark, _PAYLOADS_A_BATCH):
            return self._finish(title, self._tasks(work, tasks), len(tasks)) if tasks else []

    def shuffle(
        self, title: str, handles: Sequence[Handle], split: Split, targets: int, work: Work
    ) -> list[list[Handle]]:
        known = {handle.number: (i, handle.bare()) for i, handle in enumerate(handles)}
        # Their pass may have packed the same events for other keys too.
        blocks = self._holding(handles).where(f"number IN ({', '.join(map(str, known))})")
        return self._exchange(
            title, blocks, partial(served.serve_split, split, known), targets, work
        )

    def scatter(
        self, title: str, shares: int, scatter: Scatter, targets: int, work: Work
    ) -> list[list[Handle]]:
        serve = partial(served.serve_scatter, scatter)
        return self._exchange(title, self._addresses(shares), serve, targets, work)

    def keep(self, shares: Sequence[Sequence[Handle]]) -> DataFrame:
        """The payloads in order, a share to a partition, cut loose from all that `close` frees."""
        with versions.bounding_batches(self.spark, _PAYLOADS_A_BATCH):
            kept = _checkpoint(self._tasks(_copy, [Task(None, share) for share in shares]))
        self._finish("keep the matches", kept, len(shares))
        return kept.where(sf.col("number") != served.REPORT).select("payload")

    def _exchange(
        self, title: str, rows: DataFrame, split: Serve, targets: int, work: Work
    ) -> list[list[Handle]]:
        self.passes += 1
        serve = partial(served.serve_targets, self._sender(targets), work)
        with versions.bounding_batches(self.spark, _PAYLOADS_A_BATCH):
            pieces = versions.repartition_by_id(
                map_in_arrow(rows, split, _ROWS), targets, "address"
            )
            return self._finish(title, self._stage(pieces, serve))

    def _addresses(self, count: int) -> DataFrame:
        return self.spark.range(0, count, 1, count).selectExpr("id", "0 AS n", "X'' AS p")

    def _sender(self, tasks: int) -> served.Sender:
        lent = int(self.spark.conf.get(LOCAL_CORES, None) or 0) // tasks
        return served.Sender(len(self._stores), self._driver_bytes // tasks, lent, uuid.uuid4().hex)

    def _tasks(self, work: Work, tasks: Sequence[Task]) -> DataFrame:
        count = len(tasks)
        pickled = [pickle.dumps((t.detail, [h.bare() for h in t.inputs])) for t in tasks]
        wanted = [(address, h) for address, task in enumerate(tasks) for h in task.inputs]
        if wanted:
            routes = {
                "to": pa.array([address for address, _ in wanted], pa.int32()),
                "number": pa.array([handle.number for _, handle in wanted], pa.int64()),
                "place": pa.array(range(len(wanted)), pa.int64()),
            }
            held = self._holding([handle for _, handle in wanted])
            routed = held.join(
                sf.broadcast(versions.frame_of(self.spark, pa.table(routes))), "number"
            )
            inputs = (
                versions.repartition_by_id(routed, count, "to")
                .sortWithinPartitions("place")
                .select("to", "number", "payload")
            )
        else:
            inputs = self._addresses(count)
        return self._stage(inputs, partial(served.serve_tasks, self._sender(count), work, pickled))

    def _holding(self, handles: Sequence[Handle]) -> DataFrame:
        passes = sorted({handle.number >> served.PASS_SHIFT for handle in handles})
        return reduce(lambda a, b: a.union(b), (self._stores[number] for number in passes))

    def _stage(self, frame: DataFrame, serve: Serve, columns: Sequence[str] = ()) -> DataFrame:
        self._stores.append(map_in_arrow(frame, serve, _ROWS, columns))
        return self._stores[-1].persist(StorageLevel.MEMORY_AND_DISK_DESER)

    def _finish(self, title: str, store: DataFrame, tasks: int = 0) -> list[list[Handle]]:
        context = context_of(self.spark)
        usual = context and context.getLocalProperty("spark.job.description")
        try:
            if context:
                context.setJobDescription(f"SPECTRE: {title}")
            rows = store.where(sf.col("number") == served.REPORT).collect()
        finally:
            if context:
                context.setJobDescription(usual)
        reports = [pickle.loads(row.payload) for row in sorted(rows, key=lambda row: row.address)]
        for report in reports:
            if isinstance(report, Failure):
                raise report.error()
        if len(reports) < tasks:
            raise InputChangedError
        return reports


def _checkpoint(frame: DataFrame) -> DataFrame:
    spark = frame.sparkSession
    context = context_of(spark)
    if versions.checkpoint_folder(spark) or (context and context.getCheckpointDir()):
        return frame.checkpoint()
    # A local checkpoint is cached blocks. Without this timeout, their executors are never released.
    is_dynamic = str(spark.conf.get("spark.dynamicAllocation.enabled", None)).lower() == "true"
    if is_dynamic and spark.conf.get(_CACHED_TIMEOUT, None):
        warnings.warn(
            "the matches are kept on executors that dynamic allocation may release, and reading "
            "them then fails; set a checkpoint directory (SparkContext.setCheckpointDir, or "
            f"spark.checkpoint.dir), or unset {_CACHED_TIMEOUT}",
            stacklevel=1,
        )
    return versions.local_checkpoint(frame, 1 if context and context._jsc.sc().isLocal() else 2)


def _copy(_: None, payloads: Iterator[bytes], cores: int) -> Iterator[Output]:
    return (Output(None, payload) for payload in payloads)
