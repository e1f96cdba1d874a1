"""Runs our code in Spark's Python workers, and explains it when they cannot."""

from __future__ import annotations

import os
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from cloudpickle import dumps
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

import spectre
from spectre.errors import SpectreError
from spectre.spark.session import PANDAS_WARNING

Serve = Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]]
_LONGEST_CAUSE = 400


def context_of(spark: SparkSession) -> Any:
    """`None` under Spark Connect."""
    return getattr(spark, "__dict__", {}).get("_sc")


def map_in_arrow(frame: DataFrame, serve: Serve, schema: StructType | str) -> DataFrame:
    pickled, wanted = dumps(serve), spectre.__version__

    # This travels by value and names nothing of ours, so it runs where the package is missing.
    def start(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            found = __import__("spectre").__version__
            problem = None if found == wanted else f"has spectre-cep {found}"
        except (ImportError, AttributeError) as error:
            problem = f"cannot import spectre ({error})"
        if problem:
            raise ImportError(f"<<an executor's Python, {sys.executable}, {problem}>>")
        yield from pickle.loads(pickled)(batches)
        for _ in batches:  # Spark discards a worker that leaves input unread.
            pass

    with declaring_functions(frame.sparkSession):
        return frame.mapInArrow(start, schema)


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Spark's errors become ours: short, with the original as their cause."""
    from py4j.protocol import Py4JError

    try:
        with _without_pandas_warning():
            yield
    except (PySparkException, Py4JError) as error:
        raise SpectreError(_explain(str(error))) from error


def _explain(text: str) -> str:
    missing = r"ImportError: <<(.*)>>|(No module named '(?:spectre|pyarrow|numpy|pandas)\b.*)"
    if found := re.search(missing, text):
        problem = found[1] or f"an executor's Python fails with: {found[2]}"
        return (
            f"{problem}. Install spectre-cep {spectre.__version__} on every executor, or ship an "
            "environment that has it with spark.archives, and name its Python in PYSPARK_PYTHON."
        )
    lines = [line.strip() for line in text.splitlines() if line.strip()] or ["no reason given"]
    raised = [line for line in lines if re.match(r"(: )?[\w.]+(Error|Exception): ", line)]
    cause = (raised[-1] if raised else lines[0]).removeprefix(": ")
    advice = "; raise spark.driver.memory or spark.executor.memory" if "OutOfMem" in text else ""
    return f"Spark failed: {cause[:_LONGEST_CAUSE]}{advice}"


@contextmanager
def declaring_functions(spark: SparkSession) -> Iterator[None]:
    """Around a call that hands one of our functions to Spark."""
    with _own_python(spark), _without_pandas_warning():
        yield


@contextmanager
def _without_pandas_warning() -> Iterator[None]:
    """It is about functions on pandas, and ours see Arrow alone."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", PANDAS_WARNING)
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
