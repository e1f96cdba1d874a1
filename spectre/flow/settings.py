"""The settings of a session without which a stream would fail, or lose rows."""

from __future__ import annotations

from pyspark.sql import SparkSession

from spectre.errors import QueryError

_POLICY = "spark.sql.streaming.multipleWatermarkPolicy"


def prepare_for_state(spark: SparkSession) -> None:
    """Spark 4.3 carries no watermark through a shuffle that two branches share."""
    spark.conf.set("spark.sql.exchange.reuse", "false")


def check_slowest_leads(spark: SparkSession, step: str) -> None:
    if str(spark.conf.get(_POLICY)).lower() != "min":
        raise QueryError(f"a {step} progresses with its slowest input; set {_POLICY} to min")
