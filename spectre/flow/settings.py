"""The settings of a session without which a stream would fail, or lose rows."""

from __future__ import annotations

from pyspark.sql import SparkSession

from spectre.errors import QueryError

_POLICY = "spark.sql.streaming.multipleWatermarkPolicy"
_PROVIDER = "spark.sql.streaming.stateStore.providerClass"
_ROCKS = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"


def prepare_for_state(spark: SparkSession) -> None:
    """Spark 4.3 carries no watermark through a shuffle that two branches share."""
    spark.conf.set("spark.sql.exchange.reuse", "false")


def prepare_for_python_state(spark: SparkSession, step: str) -> None:
    provider = spark.conf.get(_PROVIDER, None)
    if provider is None:
        spark.conf.set(_PROVIDER, _ROCKS)
    elif "HDFSBacked" in provider:
        raise QueryError(f"Spark cannot stream {step} on this state store; unset {_PROVIDER}")


def check_slowest_leads(spark: SparkSession, step: str) -> None:
    if str(spark.conf.get(_POLICY)).lower() != "min":
        raise QueryError(f"a {step} progresses with its slowest input; set {_POLICY} to min")
