"""`spectre stream` from files, pipes and a real Kafka. All the data is synthetic."""

import json
import os
import shutil
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.json
import pytest
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

import spectre
from bench import tables
from spectre.files.writing.writers import write_batches
from spectre.service.background import in_background
from tests.servers.kafka import running_broker
from tests.service.running import start
from tests.service.topics import consumer, producer

FUNNEL = """PARTITION BY visitor ORDER BY ts MEASURES V.ts AS opened, B.ts AS closed PATTERN (V C B)
DEFINE V AS action = 'view', C AS action = 'cart', B AS action = 'buy' WITHIN {} FROM V"""
RATE = 50_000


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


def write_lines(table, path="in/events.jsonl"):
    with open(path, "wb") as file:
        write_batches(table.to_reader(), file, "jsonl", False)


def served(query, source, expected, **options):
    found = []
    spectre.serve(query, source, lambda rows: found.append(len(rows)), until_idle=0, **options)
    assert sum(found) == expected


@pytest.mark.parametrize("times", ["numbers", "text"])
@pytest.mark.parametrize("visitors", [100, 10_000])
def test_a_funnel_from_a_file(race, record, visitors, times):
    """A window holds about ten events of its visitor."""
    table, query = tables.named_clicks(visitors, 2_000_000), FUNNEL.format(10 * visitors)
    if times == "text":
        table = table.set_column(0, "ts", table["ts"].cast(pa.timestamp("ms")))
        query = FUNNEL.format(f"{10 * visitors} MILLISECONDS")
    write_lines(table)
    ours = partial(served, query, "in", len(spectre.compile(query).run(table)))
    seconds = race({"ours": ours, "arrow": partial(pyarrow.json.read_json, "in/events.jsonl")}, 5)
    record(million_a_second=2 / seconds["ours"], of_arrow=seconds["arrow"] / seconds["ours"])


@pytest.mark.parametrize(("partitions", "visitors"), [(1, 100), (3, 100), (3, 10_000)])
def test_a_funnel_from_kafka(race, record, broker, partitions, visitors):
    table, topic = tables.named_clicks(visitors, 2_000_000), f"clicks-{partitions}-{visitors}"
    broker.create(**{topic: partitions})
    write_lines(table)
    writer = producer(broker, **{"linger.ms": 50, "queue.buffering.max.messages": len(table)})
    for number, line in enumerate(Path("in/events.jsonl").read_bytes().splitlines()):
        writer.produce(topic, line, partition=number % partitions)
    assert writer.flush(120) == 0

    def consume():
        reader, left = consumer(broker, **{"fetch.queue.backoff.ms": 10}), len(table)
        reader.assign([TopicPartition(topic, x, OFFSET_BEGINNING) for x in range(partitions)])
        while left:
            left -= len(reader.consume(min(left, 30_000), 1))
        reader.close()

    query, url = FUNNEL.format(10 * visitors), f"kafka://{broker.address}/{topic}"
    ours = partial(served, query, url, len(spectre.compile(query).run(table)))
    seconds = race({"ours": ours, "bare": consume}, 3)
    record(million_a_second=2 / seconds["ours"], of_bare_loop=seconds["bare"] / seconds["ours"])


def paced(send, seconds):
    """Each millisecond's events at once. Their time is that of sending, in microseconds."""
    table = tables.named_clicks(10_000, RATE * seconds)
    texts = [json.dumps(row)[1:].encode() for row in table.drop_columns("ts").to_pylist()]
    started = time.monotonic()
    for at in range(0, len(texts), RATE // 1000):
        time.sleep(max(0, started + at / RATE - time.monotonic()))
        head = b'{"ts": %d, ' % (time.monotonic_ns() // 1000)
        send([head + text for text in texts[at : at + RATE // 1000]])


def delay_of(line):
    return time.monotonic() * 1000 - json.loads(line)["closed"] / 1000


def record_delays(record, delays):
    """Without those of the first third, in which the process starts."""
    median, p99 = np.percentile(delays[len(delays) // 3 :], [50, 99])
    record(matches=len(delays), median_ms=median, p99_ms=p99)


@pytest.mark.parametrize("options", [[], ["--checkpoint", "state"]], ids=["plain", "checkpoint"])
def test_the_delay_between_pipes(benchmark, record, options):
    Path("query.sql").write_text(FUNNEL.format(1_000_000))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with start("--format", "jsonl", *options, **pipes) as process:
        delays = in_background(lambda: list(map(delay_of, process.stdout)))

        def send(lines):
            process.stdin.write(b"\n".join([*lines, b""]))
            process.stdin.flush()

        benchmark.pedantic(paced, (send, 15))
        process.stdin.close()
        record_delays(record, delays.result())


@pytest.mark.parametrize("how", ["transactions", "no-transactions"])
def test_the_delay_between_topics(benchmark, record, broker, how):
    broker.create(**{f"in-{how}": 3, f"out-{how}": 1})
    Path("query.sql").write_text(FUNNEL.format(1_000_000))
    url, delays, done = f"kafka://{broker.address}", [], threading.Event()
    reader, writer = consumer(broker), producer(broker, **{"linger.ms": 1})
    reader.assign([TopicPartition(f"out-{how}", 0, OFFSET_BEGINNING)])

    def listen():
        while not done.is_set():
            if message := reader.poll(0.1):
                delays.append(delay_of(message.value()))

    def send(lines):
        for number, line in enumerate(lines):
            writer.produce(f"in-{how}", line, partition=number % 3)
        writer.poll(0)

    options = ["--from", f"{url}/in-{how}", "-o", f"{url}/out-{how}", "--checkpoint", "state"]
    with start(*options, f"--{how}") as process:
        listening = in_background(listen)
        benchmark.pedantic(paced, (send, 21))
        done.set()
        listening.result()
        process.terminate()
    reader.close()
    record_delays(record, delays)


def test_checkpoints_beside_five_million_open_keys(benchmark, record):
    """Each key opens a window, and then 6M events fall on keys at random. Only those are timed."""
    keys, more, chance = 5_000_000, 6_000_000, np.random.default_rng(0)
    steps = np.append(np.zeros(keys, np.int64), chance.choice([1, 2], more, p=[0.999, 0.001]))
    visitors = np.append(np.arange(keys), chance.integers(keys, size=more))
    write_lines(pa.table({"ts": np.arange(keys + more), "visitor": visitors, "step": steps}))
    query = spectre.compile(
        """PARTITION BY visitor ORDER BY ts MEASURES B.ts AS closed PATTERN (A B)
        DEFINE A AS step = 0, B AS step = 2 WITHIN 100000000 FROM A""",
        limits={"stream_memory": 16 << 30},
    )

    def rate(checkpoint):
        marks, stop = [], threading.Event()

        def mark(rows):
            marks.append((time.perf_counter(), rows["closed"].to_numpy().max()))
            if marks[-1][1] > keys + 0.97 * more:
                stop.set()

        shutil.rmtree("state", ignore_errors=True)
        spectre.serve(query, "in", mark, checkpoint=checkpoint, stop=stop, until_idle=5)
        seconds, events = np.subtract(marks[-1], marks[0])
        return events / seconds, np.diff([at for at, _ in marks]).max()

    without, gap_without, with_, gap = benchmark.pedantic(lambda: (*rate(None), *rate("state")))
    record(
        million_a_second=with_ / 1e6,
        cost=1 - with_ / without,
        longest_gap_s=gap,
        without_s=gap_without,
    )


@pytest.mark.skipif("SPECTRE_SOAK_MINUTES" not in os.environ, reason="make soak runs it")
def test_memory_is_flat_with_ever_new_keys(benchmark, record):
    """50,000 events a second, five for each key. One key in ten times out."""
    Path("query.sql").write_text(
        """PARTITION BY visitor ORDER BY ts MEASURES O.ts AS ordered PATTERN (O NOT P)
        DEFINE O AS step = 0, P AS step = 4 WITHIN 500000 FROM O"""
    )
    rows, sizes = np.arange(RATE), []
    steps = np.where((rows // 10_000 == 4) & (rows % 10 == 0), 3, rows // 10_000)
    options = ["--checkpoint", "state", "-o", "out.jsonl", "--metrics", "0"]

    def run(process):
        started = time.monotonic()
        for second in range(60 * int(os.environ["SPECTRE_SOAK_MINUTES"])):
            visitors = pa.array(rows % 10_000 + second * 10_000).cast(pa.string())
            table = pa.table({"ts": rows + second * RATE, "visitor": visitors, "step": steps})
            write_batches(table.to_reader(), process.stdin, "jsonl", False)
            time.sleep(max(0, started + second + 1 - time.monotonic()))
            sizes.append(psutil.Process(process.pid).memory_info().rss / 2**20)

    with start(*options, "--type", "visitor=text", stdin=subprocess.PIPE) as process:
        benchmark.pedantic(run, (process,))
        stored = sum(path.stat().st_size for path in Path("state").iterdir())
    assert len(Path("out.jsonl").read_bytes().splitlines()) == 1000 * len(sizes)
    quarters = [round(max(part)) for part in np.array_split(sizes, 4)]
    record(keys=10_000 * len(sizes), most_mb_by_quarter=quarters, checkpoint_mb=stored / 2**20)
