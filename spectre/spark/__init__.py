"""SPECTRE on Spark. docs/spark.md is the manual. PySpark is loaded when it is first needed.

api, session, statements   the public functions
files, parquet, locations  inputs that the tasks read themselves
routes                     the steps from an input to its matches:
  blocks, lanes, shuffling   pack the events, and bring them into buckets or ordered streams
  cutting, streams, legs     cut a stream into ranges, and run them
  seams, ledger, digests     verify and repair the seams between ranges
parcels                    all that those steps need of a cluster
cluster, tasks, delivery   the same, on Spark
"""

from spectre.spark.api import match_files, match_recognize, stats
from spectre.spark.results import SparkStats
from spectre.spark.session import session
from spectre.spark.statements import sql

__all__ = ["SparkStats", "match_files", "match_recognize", "session", "sql", "stats"]
