"""Runs many flows as one Spark job or one streaming query."""

import json
import os
import time
from collections import Counter, defaultdict
from functools import reduce

import pyarrow.parquet as pq
from pyspark.sql import functions as sf

IS_LONG_RUN = bool(os.environ.get("SPECTRE_FLOW_ALL"))
"""As in `make test-flow`."""
_JSON = {"ignoreNullFields": "false", "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"}
_JSON |= {"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}


def bag(rows):
    return Counter(tuple(round(x, 6) if isinstance(x, float) else x for x in row) for row in rows)


def add_file(folder, table):
    """Spark reads the files of a folder by their times."""
    folder.mkdir(exist_ok=True)
    number = len(list(folder.iterdir()))
    pq.write_table(table, path := folder / f"{number:03}.parquet")
    os.utime(path, (time.time() - 1000 + number,) * 2)


def read_stream(spark, folder):
    schema = spark.read.parquet(str(folder)).schema
    return spark.readStream.schema(schema).option("maxFilesPerTrigger", 1).parquet(str(folder))


def collect(frame, folder):
    if not frame.isStreaming:
        return frame.collect()
    writer = frame.writeStream.option("checkpointLocation", str(folder / "state"))
    writer.trigger(availableNow=True).start(str(folder / "out"), "parquet").awaitTermination()
    return frame.sparkSession.read.parquet(str(folder / "out")).collect()


def run_together(frames, folder):
    """The rows of each frame, by its name, as JSON has them."""
    texts = [
        x.select(sf.lit(n).alias("n"), sf.to_json(sf.struct("*"), _JSON).alias("row"))
        for n, x in frames.items()
    ]
    found = defaultdict(list)
    for name, text in collect(reduce(lambda a, b: a.union(b), texts), folder):
        found[name].append(json.loads(text))
    return found
