"""A quiet, well-configured Spark session."""

from __future__ import annotations

import os
import re
import shutil
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import spectre._core as _core
from spectre.errors import SpectreError
from spectre.files.memory import usable_memory
from spectre.spark.cluster.failures import PANDAS_WARNING, explaining_failures

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOCAL_CORES = "spark.spectre.localCores"
"""The cores that the tasks of one pass divide among themselves, if they are fewer than those."""
_MASTERS = r"local(\[([1-9]\d*|\*)(\s*,\s*\d+)?\])?|local-cluster\[.+\]|yarn|(spark|k8s|sc)://.+"
_GREETINGS = (b"WARNING: Using incubator", b"Setting default log level", b"To adjust logging level")


def session(master: str = "local[*]", *, conf: Mapping[str, object] | None = None) -> SparkSession:
    """Starts Spark, or gives the session that runs already.

    `master` is Spark's own, or the `sc://` address of Spark Connect. `conf` has the last word on
    every setting. On a local master, a task that runs alone gets every core.
    """
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    if not isinstance(master, str) or not re.fullmatch(_MASTERS, master):
        raise SpectreError(
            f"{master!r} is no master; write local[*], local[N], spark://HOST:PORT, yarn, "
            "k8s://URL, or sc://HOST for Spark Connect"
        )
    settings = {key: _spelled(value) for key, value in (conf or {}).items()}
    builder = SparkSession.builder
    with explaining_failures():
        if master.startswith("sc://"):
            builder = builder.remote(master)
        # Under spark-submit there is a JVM already, and its command line has decided.
        elif not (SparkContext._active_spark_context or "PYSPARK_GATEWAY_PORT" in os.environ):
            settings = _settings(master) | settings
            if not SparkContext._gateway:
                _start_java(settings)
        return builder.config(map=dict(settings)).getOrCreate()


def _start_java(settings: Mapping[str, str]) -> None:
    """As PySpark would, but without the greetings that no setting turns off."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    from spectre.spark.versions import JAVA

    needs_java = f"Spark needs {JAVA}; install it, and put it on the PATH or in JAVA_HOME"
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise SpectreError(needs_java)
    if settings["spark.master"].startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    reading, writing = os.pipe()
    forwarder = threading.Thread(target=_forward, args=[reading], daemon=True)
    forwarder.start()
    try:
        with open(writing, "wb") as pipe:
            conf = SparkConf().setAll(list(settings.items()))
            gateway = launch_gateway(conf, {"stderr": pipe})  # type: ignore[no-untyped-call]
    except PySparkRuntimeError:
        forwarder.join(1)
        raise SpectreError(f"Spark did not start, for the reason above. {needs_java}") from None
    SparkContext._ensure_initialized(gateway=gateway)


def _forward(descriptor: int) -> None:
    with open(descriptor, "rb") as lines:
        for line in lines:
            if not line.startswith(_GREETINGS):
                with suppress(OSError):
                    os.write(2, line)


def _settings(master: str) -> dict[str, str]:
    if master == "local[*]":  # The JVM would count cores that this process may not use.
        master = f"local[{_core.usable_cores()}]"
    quiet = f'"-Dlog4j2.configurationFile={Path(__file__).with_name("log4j2.properties").as_uri()}"'
    settings = {
        "spark.master": master,
        "spark.app.name": "SPECTRE",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.defaultJavaOptions": quiet,
        # Fewer and larger batches cross from the JVM to Python.
        "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    }
    if not master.startswith("local"):
        return settings
    ignored = [f"ignore:{PANDAS_WARNING}", os.environ.get("PYTHONWARNINGS")]
    memory = usable_memory() >> 20
    settings |= {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{max(1024, min(memory // 4, 8192))}m",
        "spark.executorEnv.PYTHONWARNINGS": ",".join(filter(None, ignored)),
        "spark.sql.shuffle.partitions": str(4 * _core.usable_cores()),
    }
    if cores := re.fullmatch(r"local\[(\d+)(,\s*\d+)?\]", master):
        settings[LOCAL_CORES] = cores[1]
    return settings


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
