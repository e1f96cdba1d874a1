"""run_flink.py EVENTS.csv COLUMNS CLAUSE, in an environment that has apache-flink."""

import json
import sys
import tempfile
import time
from itertools import islice

from pyflink.table import EnvironmentSettings, TableEnvironment

path, columns, clause = sys.argv[1:]
flink = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
flink.get_config().set("parallelism.default", "1")
for address in (
    "rest.address",
    "rest.bind-address",
    "jobmanager.bind-host",
    "taskmanager.bind-host",
):
    flink.get_config().set(address, "127.0.0.1")


def run(source):
    quoted = source.replace("'", "''")
    flink.execute_sql("DROP TABLE IF EXISTS events")
    flink.execute_sql(
        f"""CREATE TABLE events ({columns}, rt AS TO_TIMESTAMP_LTZ(ts, 3), WATERMARK FOR rt AS rt)
        WITH ('connector' = 'filesystem', 'path' = '{quoted}', 'format' = 'csv')"""
    )
    ordered = clause.replace("ORDER BY ts", "ORDER BY rt")
    # Flink's default is not the standard's.
    ordered = ordered.replace("PATTERN", "AFTER MATCH SKIP PAST LAST ROW PATTERN")
    started = time.perf_counter()
    rows = list(
        flink.execute_sql(
            f"SELECT opened, closed FROM events MATCH_RECOGNIZE ({ordered})"
        ).collect()
    )
    return time.perf_counter() - started, [len(rows), *map(sum, zip(*rows, strict=True))]


with tempfile.NamedTemporaryFile("w") as few, open(path) as events:
    few.writelines(islice(events, 100))
    few.flush()
    run(path)  # Warms the JVM up.
    start_up, _ = run(few.name)
seconds, digest = run(path)
print(json.dumps({"seconds": seconds - start_up, "digest": digest}))
