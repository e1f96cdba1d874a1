"""Runs our code in Spark's Python workers."""

from __future__ import annotations

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import pyarrow as pa
from cloudpickle import dumps
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from spectre.spark.cluster.failures import without_pandas_warning
from spectre.version import VERSION

Batches = Iterator[pa.RecordBatch]
Serve = Callable[[Batches], Batches]


def context_of(spark: SparkSession) -> Any:
    """`None` under Spark Connect."""
    return getattr(spark, "__dict__", {}).get("_sc")


def task_number() -> int:
    return context.partitionId() if (context := TaskContext.get()) else 0


def task_cores() -> int:
    return max(1, int(context.cpus())) if (context := TaskContext.get()) else 1


def by_position(frame: DataFrame, columns: Sequence[str]) -> DataFrame:
    """Those columns under plain names, since `select` and `mapInArrow` would parse a user's."""
    known = frame.columns
    numbered = frame.toDF(*(f"c{index}" for index in range(len(known))))
    return numbered.select(*(f"c{known.index(name)}" for name in columns))


def map_in_arrow(
    frame: DataFrame, serve: Serve, schema: StructType | str, columns: Sequence[str] = ()
) -> DataFrame:
    """With `columns`, `serve` gets only those, and their names may be a user's."""
    if names := list(columns):
        frame = by_position(frame, names)
    pickled, wanted = dumps(partial(_serve, serve)), VERSION

    # This travels by value and names nothing of ours, so it runs where the package is missing.
    def start(batches: Batches) -> Batches:
        try:
            found = __import__("spectre").__version__
            problem = None if found == wanted else f"has spectre-cep {found}"
        except (ImportError, AttributeError) as error:
            problem = f"cannot import spectre ({error})"
        if problem:
            raise ImportError(f"<<an executor's Python, {sys.executable}, {problem}>>")
        named = (pa.record_batch(x.columns, names=names) for x in batches) if names else batches
        yield from pickle.loads(pickled)(named)
        for _ in batches:  # Spark discards a worker that leaves input unread.
            pass

    with declaring_functions(frame.sparkSession):
        return frame.mapInArrow(start, schema)


def _serve(serve: Serve, batches: Batches) -> Batches:
    yield from serve(batches)
    freeze_imports()


def freeze_imports() -> None:
    """A worker collects garbage after each task, which takes 50 ms if it must walk all modules."""
    if TaskContext.get():
        _freeze(len(sys.modules))


@cache
def _freeze(modules: int) -> None:
    gc.collect()
    gc.freeze()


@contextmanager
def declaring_functions(spark: SparkSession) -> Iterator[None]:
    """Around a call that hands one of our functions to Spark."""
    with _own_python(spark), without_pandas_warning():
        yield


@contextmanager
def _own_python(spark: SparkSession) -> Iterator[None]:
    """Left alone, a local Spark takes the first python3 on the PATH, which may lack the package."""
    context = context_of(spark)
    if context is None or not context.master.startswith("local") or "PYSPARK_PYTHON" in os.environ:
        yield
        return
    usual, context.pythonExec = context.pythonExec, sys.executable
    try:
        yield
    finally:
        context.pythonExec = usual
