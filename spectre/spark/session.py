"""A quiet, well-configured Spark session."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from spectre import _core
from spectre.errors import SpectreError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOCAL_CORES = "spark.spectre.localCores"
"""The cores that the tasks of one pass divide among themselves, if they are fewer than those."""
_NEEDS_JAVA = "Spark needs Java 17 or later; install it, and put it on the PATH or in JAVA_HOME"


def session(master: str = "local[*]", *, conf: Mapping[str, object] | None = None) -> SparkSession:
    """Starts Spark, or gives the session that runs already.

    `master` is Spark's own, or the `sc://` address of Spark Connect. `conf` has the last word on
    every setting. On a local master, a lone task, such as that of one stream, gets every core.
    """
    from pyspark import SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    from spectre.spark.bootstrap import explaining_failures

    given = {key: _spelled(value) for key, value in (conf or {}).items()}
    builder = SparkSession.builder
    if master.startswith("sc://"):
        with explaining_failures():
            return builder.remote(master).config(map=dict(given)).getOrCreate()
    if SparkContext._active_spark_context is None:
        is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        if not (is_submitted or os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise SpectreError(_NEEDS_JAVA)
        # Under spark-submit, its command line has decided.
        given = given if is_submitted else _settings(master) | given
        if not is_submitted and master.startswith("local"):
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with explaining_failures():
        try:
            return builder.config(map=dict(given)).getOrCreate()
        except PySparkRuntimeError as error:
            if error.getCondition() != "JAVA_GATEWAY_EXITED":
                raise
            causes = f"Either {master!r} is no master, or Java is too old: {_NEEDS_JAVA}"
            raise SpectreError(f"Spark did not start. {causes}") from None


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
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    settings |= {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{max(1024, min(memory // 4, 8192))}m",
        "spark.sql.shuffle.partitions": str(4 * _core.usable_cores()),
    }
    if cores := re.fullmatch(r"local\[(\d+)(,\s*\d+)?\]", master):
        settings[LOCAL_CORES] = cores[1]
    return settings


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
