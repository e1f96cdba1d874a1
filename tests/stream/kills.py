"""Kills a Structured Streaming job at five random moments. No match may be lost or doubled.

`make test-kills` runs it. The events are synthetic.
"""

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
import pyarrow.parquet as pq

import spectre
import spectre.spark

QUERY = """PARTITION BY who ORDER BY ts MEASURES A.ts AS a, B.ts AS b
PATTERN (A B) DEFINE B AS price > A.price + 50 WITHIN 300 FROM A CONSUME ALL"""
FILES, ROWS_A_FILE, LATENESS = 16, 5000, 64


def run_job(folder: Path) -> None:
    spark = spectre.spark.session("local[2]", conf={"spark.sql.shuffle.partitions": 2})
    reader = spark.readStream.schema("ts long, who long, price long").option(
        "maxFilesPerTrigger", 1
    )
    events = reader.parquet(str(folder / "in"))
    writer = spectre.spark.match_recognize(events, QUERY, lateness=LATENESS).writeStream
    writer = writer.option("checkpointLocation", str(folder / "state")).trigger(availableNow=True)
    writer.start(str(folder / "out"), format="parquet").awaitTermination()
    # Only Spark knows which files of the sink were committed.
    pq.write_table(spark.read.parquet(str(folder / "out")).toArrow(), folder / "result.parquet")


def write_events(folder: Path) -> pa.Table:
    chance, rows = np.random.default_rng(0), FILES * ROWS_A_FILE
    ts = np.arange(rows) ^ (LATENESS - 1)
    ts[-1] = 2 * rows  # It closes every window.
    who, price = chance.integers(40, size=rows), chance.integers(100, size=rows)
    table = pa.table({"ts": ts, "who": who, "price": price})
    (folder / "in").mkdir()
    for number in range(FILES):
        path = folder / "in" / f"{number:02}.parquet"
        pq.write_table(table.slice(number * ROWS_A_FILE, ROWS_A_FILE), path)
        os.utime(path, (time.time() - FILES + number,) * 2)
    return table


def count_commits(folder: Path) -> int:
    return len(list(folder.glob("state/commits/[0-9]*")))


def main(folder: Path, seed: int) -> None:
    table, chance = write_events(folder), random.Random(seed)
    command = [sys.executable, "-m", "tests.stream.kills", str(folder)]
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
        print(f"killed after {count_commits(folder)} of {FILES} micro-batches", flush=True)
    assert count_commits(folder) < FILES, "the last kill came too late to prove anything"
    subprocess.run(command, check=True)
    found = pq.read_table(folder / "result.parquet").sort_by("a").to_pylist()
    assert found == spectre.compile(QUERY).run(table).sort_by("a").to_pylist()
    print(f"each of {len(found)} matches was written exactly once (seed {seed})")


if __name__ == "__main__":
    if sys.argv[1:]:
        run_job(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), int(os.environ.get("SEED") or random.randrange(10**6)))
