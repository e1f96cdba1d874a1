"""Live streams, and `spectre run` on ordered files. All the data is synthetic."""

import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import spectre
import spectre.spark
from bench import tables
from bench.spark_support import quotes_file
from bench.workloads import WORKLOADS
from spectre.query import compiled_of
from spectre.spark.cluster.workers import map_in_arrow

TIMED_OUT = """PARTITION BY visitor ORDER BY ts MEASURES O.ts AS ordered
PATTERN (O NOT P) DEFINE O AS step = 0, P AS step = 9 WITHIN 100000 FROM O"""


def resident_megabytes(process="self", field="VmRSS"):
    with open(f"/proc/{process}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


@pytest.mark.parametrize("name", ["q1_40", "q1_640"])
def test_batches_of_ten_thousand_against_a_run(race, record, name):
    query, table = WORKLOADS[name].compile(), WORKLOADS[name].table()
    batches, matches = table.to_batches(10_000), len(query.run(table))

    def push_all():
        stream = query.stream(table.schema)
        assert sum(len(stream.push(batch)) for batch in batches) + len(stream.close()) == matches

    alone = partial(query.run, table, workers=1)
    seconds = race({"pushes": push_all, "run": partial(query.run, table), "alone": alone}, rounds=7)
    record(
        million_a_second=len(table) / seconds["pushes"] / 1e6,
        of_batch=seconds["run"] / seconds["pushes"],
        of_one_worker=seconds["alone"] / seconds["pushes"],
    )


@pytest.mark.parametrize("name", ["q1_40", "v_shape_300", "funnel", "pairs"])
def test_a_push_of_one_event(benchmark, record, name):
    """After 200,000 events, so that keys and open windows have their history."""
    workload = WORKLOADS[name]
    table = tables.nyse(300_000) if name == "q1_40" else workload.table()
    stream, times = workload.compile().stream(table.schema), []
    stream.push(table[:200_000])
    events = table[200_000:250_000].to_batches(1)

    def push_each():
        for event in events:
            started = time.perf_counter()
            stream.push(event)
            times.append(time.perf_counter() - started)

    benchmark.pedantic(push_each)
    median, p99, p999 = np.percentile(times, [50, 99, 99.9]) * 1e6
    record(median_us=median, p99_us=p99, p999_us=p999)


def sizes_with_short_lived_keys():
    """100M events: ten for each key, with 1,000 keys at a time. One key in ten never pays."""
    rows, sizes = np.arange(100_000), []
    visitor, step = rows // 10_000 * 1000 + rows % 1000, rows // 1000 % 10
    step[(step == 9) & (visitor % 10 == 0)] = 8

    def batch(number):
        first = number * len(rows)
        return pa.record_batch({"ts": rows + first, "visitor": visitor + first // 10, "step": step})

    stream, matches = spectre.compile(TIMED_OUT).stream(batch(0).schema), 0
    for number in range(1000):
        matches += len(stream.push(batch(number)))
        sizes.append(resident_megabytes())
    assert matches + len(stream.close()) == 1_000_000
    return sizes


def test_memory_is_flat_over_ten_million_short_lived_keys(benchmark, record):
    """In a new process, where no memory that others have freed could hide a growth."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        sizes = benchmark.pedantic(pool.apply, (sizes_with_short_lived_keys,))
    early, most = max(sizes[:100]), max(sizes)
    record(mb_at_10m=early, mb_at_100m=most)
    assert most < early + 10


def test_run_on_240_million_ordered_rows_stays_under_a_gigabyte(benchmark, record, tmp_path):
    command = [sys.executable, "-m", "spectre", "run", "queries/q1.sql", quotes_file(240)]
    command += ["-p", "q=40", "-p", "leaders=@queries/leaders.txt", "-o", tmp_path / "out.parquet"]

    def peak_megabytes():
        """The kernel's own figure for a child begins at the size of its parent."""
        process, peak = subprocess.Popen(command, cwd=tables.ROOT), 0
        while process.poll() is None:
            time.sleep(0.05)
            with suppress(OSError, StopIteration):
                peak = resident_megabytes(process.pid, "VmHWM")
        assert process.returncode == 0
        return peak

    peak = benchmark.pedantic(peak_megabytes)
    record(peak_mb=peak, seconds=benchmark.stats["min"])
    assert peak < 1000


def micro_batches(folder, name, step, files_a_batch):
    """From Parquet files to a Parquet sink. Gives each one's rows and seconds."""
    spark = spectre.spark.session("local[2]", conf={"spark.sql.shuffle.partitions": 2})
    reader = spark.readStream.schema(spark.read.parquet(str(folder)).schema)
    events = reader.option("maxFilesPerTrigger", files_a_batch).parquet(str(folder))
    writer = step(events).writeStream.option("checkpointLocation", f"{folder}-{name}-state")
    running = writer.trigger(availableNow=True).start(f"{folder}-{name}", format="parquet")
    running.awaitTermination()
    done = [each for each in running.recentProgress if each["numInputRows"]]
    return [(each["numInputRows"], each["durationMs"]["triggerExecution"] / 1000) for each in done]


def as_files(folder, parts):
    """Spark takes them by their times."""
    folder.mkdir()
    for number, part in enumerate(parts):
        pq.write_table(part, path := folder / f"{number:02}.parquet", coerce_timestamps="us")
        os.utime(path, (time.time() - 100 + number,) * 2)
    return folder


@pytest.mark.parametrize("name", ["q1_40_plain", "v_shape_300"])
def test_structured_streaming(benchmark, record, name, tmp_path):
    """In micro-batches of 1M events, beside a step that only reads them.

    They take turns, after a round that warms the JVM up. A run's first two batches do not count.
    """
    rows, size, query = 6_000_000, 500_000, WORKLOADS[name].compile()
    table = tables.nyse(rows, dictionary=False) if "q1" in name else tables.walks(300, rows)
    folder = as_files(tmp_path / "in", (table.slice(at, size) for at in range(0, rows, size)))

    def pace(label, step):
        warm = micro_batches(folder, label, step, 2)[2:]
        return sum(rows for rows, _ in warm) / sum(seconds for _, seconds in warm)

    def drained(events):
        read = events.select(compiled_of(query).columns(table.schema))
        return map_in_arrow(read, lambda batches: (x for x in batches if False), read.schema)

    steps = {"ours": partial(spectre.spark.match_recognize, query=query), "stateless": drained}

    def take_turns():
        return [[pace(f"{x}{turn}", step) for x, step in steps.items()] for turn in range(4)]

    ours, stateless = map(float, np.median(benchmark.pedantic(take_turns)[1:], axis=0))
    record(events_a_second=ours, stateless=stateless, of_stateless=ours / stateless)
    assert any(pq.read_metadata(path).num_rows for path in tmp_path.glob("in-ours0/*.parquet"))


def test_a_small_micro_batch_beside_a_million_open_keys(benchmark, record, tmp_path):
    """Half of its 10,000 events open keys, and half belong to any of those that are open."""
    keys, random = 1_000_000, np.random.default_rng(5)
    query = spectre.compile(TIMED_OUT.replace("100000", "100000000"))

    def events(first, visitors, steps):
        names = pc.binary_join_element_wise("user", pa.array(visitors).cast(pa.string()), "-")
        times = np.arange(first, first + len(visitors))
        return pa.table({"ts": times, "visitor": names, "step": steps})

    small = [
        events(
            first,
            [*range(first, first + 5000), *random.integers(keys, size=5000)],
            [0] * 5000 + [9] * 5000,
        )
        for first in range(keys, keys + 120_000, 10_000)
    ]
    large = events(0, np.arange(keys), np.zeros(keys, np.int64))

    def seconds(name, parts):
        step = partial(spectre.spark.match_recognize, query=query)
        laps = micro_batches(as_files(tmp_path / name, parts), "out", step, 1)
        return float(np.median([seconds for _, seconds in laps[-9:]]))

    full, empty = benchmark.pedantic(seconds, ("full", [large, *small])), seconds("empty", small)
    record(with_a_million=full, with_none=empty, times=full / empty)
