"""SPECTRE on Spark. docs/spark.md is the manual. PySpark is loaded when it is first needed.

From the top, and imports point down:

statements/   Spark SQL that holds MATCH_RECOGNIZE
api           `match_recognize` and `match_files`
input/        from files or a DataFrame to blocks, or to the routes of Parquet
streaming/    the stateful operator of Structured Streaming
routes        chooses among the next two, and `delivery` hands over what they found
keyed/        shuffles blocks into buckets of keys, and sorts long partitions
ranges/       cuts a long partition into ranges, and verifies the seams between them
blocks/       narrows and packs events, orders them, and reads along an ordered partition
job, results  what every task is told, and what they have found
cluster/      sessions, and passes of tasks that hand on bytes
versions      all that differs among Spark's versions
"""

from spectre.spark.api import match_files, match_recognize
from spectre.spark.cluster.sessions import session
from spectre.spark.results import SparkStats, stats
from spectre.spark.statements.running import sql

__all__ = ["SparkStats", "match_files", "match_recognize", "session", "sql", "stats"]
