"""Kills an archive's writer in a batch, and a compaction halfway. The view must not notice.

`make test-flow` runs it. The events are synthetic, and a third of them come a day late.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sf

import spectre.spark
from spectre import flow
from tests.flow.running import add_file, bag, read_stream

FILES, ROWS_A_FILE, HOUR = 6, 20_000, 3_600_000_000
COMMAND = [sys.executable, "-m", "tests.flow.kills"]


def run_job(folder, job):
    spark = spectre.spark.session("local[2]", conf={"spark.sql.shuffle.partitions": 2})
    source = flow.source(read_stream(spark, folder / "in"), time="ts", lateness="5 seconds")
    windows = source.key_by("who").window(flow.hopping("30 minutes", "10 minutes"))
    archive = windows.archive(folder / "archive", n=flow.count(), middle=flow.median("v"))
    archive.write_stream(folder / "state").trigger(availableNow=True).start().awaitTermination()
    if job == "compact":
        (folder / "compacting").touch()
        archive.compact(keep=0)
        return
    events = spark.read.parquet(str(folder / "in"))
    groups = events.groupBy("who", sf.window("ts", "30 minutes", "10 minutes"))
    answer = groups.agg(sf.count("*").alias("n"), sf.median("v").alias("middle"))
    expected = bag(answer.select("who", "window.*", "n", "middle").collect())
    assert bag(archive.view().to_df().collect()) == expected
    archive.compact(keep=0)
    assert bag(archive.view().to_df().collect()) == expected
    print(f"the view equals the batch answer, {len(expected)} windows, before and after compact")


def parts_in(folder):
    """Those that are committed, and the others that Spark has begun to write."""
    begun = {rows.parent.name for rows in folder.glob("archive/parts/*/rows")}
    committed = json.loads((folder / "archive/archive.json").read_text())["parts"] if begun else []
    return committed, begun.difference(committed)


def kill_while_writing(folder, is_time):
    debris = parts_in(folder)[1]
    job = subprocess.Popen([*COMMAND, folder, "compact"], start_new_session=True)
    try:
        while not (is_time() and parts_in(folder)[1] - debris):
            assert job.poll() is None, "the job ended by itself"
            time.sleep(0.005)
    finally:
        os.killpg(job.pid, signal.SIGKILL)  # The driver and its JVM.
    committed, unfinished = parts_in(folder)
    assert job.wait() == -signal.SIGKILL and unfinished - debris
    print(f"killed while writing, with {len(committed)} parts committed", flush=True)


def main(folder):
    chance = np.random.default_rng(0)
    for number in range(FILES):
        late = 24 * (chance.integers(3, size=ROWS_A_FILE) == 0)
        ts = (480_000 + 12 * number - late) * HOUR + chance.integers(12 * HOUR, size=ROWS_A_FILE)
        who, v = chance.integers(20, size=(2, ROWS_A_FILE))
        add_file(folder / "in", pa.table({"ts": ts.astype("datetime64[us]"), "who": who, "v": v}))
    kill_while_writing(folder, lambda: len(parts_in(folder)[0]) == 2)
    # As if the kill had come before Spark noted the last commit, so that it repeats that batch.
    for path in [*folder.glob("state/offsets/*2*"), *folder.glob("state/commits/*1*")]:
        path.unlink()
    kill_while_writing(folder, (folder / "compacting").exists)
    subprocess.run([*COMMAND, folder, "check"], check=True)
    committed, unfinished = parts_in(folder)
    assert len(committed) == 1 and not unfinished


if __name__ == "__main__":
    if sys.argv[1:]:
        run_job(Path(sys.argv[1]), sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
