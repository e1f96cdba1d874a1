"""Structured Streaming from a real Kafka, whose three partitions are far apart in time.

To a file sink, the job is killed at five random moments, and no match may be lost or doubled. Then
the same query runs from Kafka to Kafka. `make test-kafka` runs it. The events are synthetic.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from confluent_kafka import Producer
from pyspark.sql import functions as sf

import spectre
import spectre.spark
from tests.servers.kafka import running_kafka, spark_connector

QUERY = """PARTITION BY who ORDER BY ts MEASURES A.ts AS a, B.ts AS b
PATTERN (A B) DEFINE B AS price > A.price + 50 WITHIN 300 FROM A CONSUME ALL"""
BATCHES, ROWS, LATENESS, PARTITIONS = 14, 70_000, 64, 3


def run_job(folder, address):
    conf = {"spark.sql.shuffle.partitions": 2, "spark.jars": spark_connector()}
    spark, kafka = (
        spectre.spark.session("local[2]", conf=conf),
        {"kafka.bootstrap.servers": address},
    )

    def parsed(records, fields):
        return records.select(
            "partition", sf.from_json(sf.col("value").cast("string"), fields).alias("e")
        )

    def run(name, most, sink):
        reader = spark.readStream.format("kafka").options(**kafka, subscribe="events")
        records = reader.options(startingOffsets="earliest", maxOffsetsPerTrigger=most).load()
        events = parsed(records, "ts long, who long, price long").select("partition", "e.*")
        # A late event would fail the query.
        matches = spectre.spark.match_recognize(
            events, QUERY, lateness=LATENESS, source_column="partition", sources=range(PARTITIONS)
        )
        writer = sink(matches).option("checkpointLocation", str(folder / name))
        writer.trigger(availableNow=True).start().awaitTermination()

    def to_kafka(matches):
        messages = matches.select(sf.to_json(sf.struct("*")).alias("value"))
        return messages.writeStream.format("kafka").options(**kafka, topic="matches")

    out = str(folder / "out")
    run("state", ROWS // BATCHES, lambda x: x.writeStream.format("parquet").option("path", out))
    run("second", ROWS // 3, to_kafka)
    sent = spark.read.format("kafka").options(**kafka, subscribe="matches").load()
    # Only Spark knows which files of the sink were committed.
    found = [spark.read.parquet(out), parsed(sent, "who long, a long, b long").select("e.*")]
    rows = [[row.asDict() for row in each.orderBy("a").collect()] for each in found]
    (folder / "result.json").write_text(json.dumps(rows))


def send_events(address):
    """Partition 0 has most of the early events, so it is read far behind the others."""
    chance = np.random.default_rng(0)
    ts = np.arange(ROWS) ^ (LATENESS - 1)
    who, price = chance.integers(400, size=ROWS), chance.integers(100, size=ROWS)
    partition = np.where(chance.random(ROWS) < ts / ROWS, chance.integers(1, 3, size=ROWS), 0)
    table = pa.table({"ts": ts, "who": who, "price": price})
    producer = Producer({"bootstrap.servers": address, "enable.idempotence": True})
    ends = [({"ts": 2 * ROWS, "who": -1, "price": 0}, each) for each in range(PARTITIONS)]
    for event, number in [*zip(table.to_pylist(), partition.tolist(), strict=True), *ends]:
        producer.produce("events", json.dumps(event), partition=number)
    assert producer.flush(120) == 0
    return table


def count_commits(folder):
    return len(list(folder.glob("state/commits/[0-9]*")))


def main(folder, address, seed):
    table, chance = send_events(address), random.Random(seed)
    command = [sys.executable, "-m", "tests.stream.kills", str(folder), address]
    for _ in range(5):
        before = count_commits(folder)
        job = subprocess.Popen(command, start_new_session=True)
        try:
            while count_commits(folder) == before:
                assert job.poll() is None, "the job ended by itself"
                time.sleep(0.02)
            time.sleep(chance.uniform(0, 1.5))
        finally:
            os.killpg(job.pid, signal.SIGKILL)  # The driver and its JVM.
        assert job.wait() == -signal.SIGKILL
        print(f"killed after {count_commits(folder)} micro-batches", flush=True)
    assert count_commits(folder) < BATCHES, "the last kill came too late to prove anything"
    subprocess.run(command, check=True)
    expected = spectre.compile(QUERY).run(table).sort_by("a").to_pylist()
    assert len(expected) > 1000
    assert json.loads((folder / "result.json").read_text()) == [expected, expected]
    print(f"each of {len(expected)} matches is once in the files, and in Kafka (seed {seed})")


if __name__ == "__main__":
    if sys.argv[1:]:
        run_job(Path(sys.argv[1]), sys.argv[2])
    else:
        with (
            tempfile.TemporaryDirectory() as scratch,
            running_kafka(Path(scratch), events=PARTITIONS, matches=1) as broker,
        ):
            main(Path(scratch), broker, int(os.environ.get("SEED") or random.randrange(10**6)))
