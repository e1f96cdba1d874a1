"""The same 100 rules on Flink CEP: `make bench-flink`. SPECTRE_ROWS gives another size.

Flink runs them twice: as its manual writes a pattern, on the keyed stream; and tuned by hand, with
one shuffle for all rules and a filter before each. The first is slow, and gets fewer events.
"""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

import spectre
from bench.conftest import wait_until_idle
from bench.rule_workload import events, three_type_rules
from tests.servers.maven import jars

VERSION = "2.2.0"
ROWS = int(os.environ.get("SPECTRE_ROWS") or 2_000_000)
RULES = three_type_rules(100)


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    """One JVM. Gives a function that runs a job, and returns its seconds and its digests."""
    folder = tmp_path_factory.mktemp("flink")
    table = events(ROWS).set_column(0, "ts", events(ROWS)["ts"].cast(pa.int64()))
    bare = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(table, folder / "events.csv", bare)
    lines = (map(str, [*rule.types, *rule.thresholds, rule.seconds]) for rule in RULES.values())
    (folder / "rules.csv").write_text("\n".join(map(",".join, lines)))
    parts = (f"org.apache.flink:flink-{x}:{VERSION}" for x in ("cep", "clients", "streaming-java"))
    path = ["-cp", os.pathsep.join([str(folder), *jars(*parts)])]
    source = Path(__file__).parent / "peers/RulesOnFlink.java"
    subprocess.run(["javac", *path, "-d", folder, source], check=True)
    command = [
        "java",
        "-Xmx6g",
        "-XX:+UseParallelGC",
        *path,
        source.stem,
        "events.csv",
        "rules.csv",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:

        def run(way, rows):
            print(way, rows, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run
        process.kill()


def digests_of(found):
    def total(times):
        return pc.sum(times.cast(pa.int64())).as_py() or 0

    return [n for x in found.values() for n in (len(x), total(x["opened"]), total(x["closed"]))]


@pytest.mark.parametrize(
    ("way", "rows", "rounds"), [("filtered", ROWS, 3), ("plain", ROWS // 25, 2)]
)
def test_flink_cep(way, rows, rounds, flink, benchmark, record):
    rules = spectre.compile_rules({name: rule.sql for name, rule in RULES.items()})
    table = events(ROWS)[:rows]

    def live():
        stream = rules.stream(table.schema)
        return [*map(stream.push, table.to_batches(10_000)), stream.close()]

    seconds = {"flink": [], "batch": [], "live": []}
    for _ in range(1 + rounds):
        theirs, digests = flink(way, rows)
        seconds["flink"].append(theirs)
        wait_until_idle(tries=10)
        for name, run in {"batch": lambda: [rules.run(table)], "live": live}.items():
            started = time.perf_counter()
            parts = run()
            seconds[name].append(time.perf_counter() - started)
            assert list(map(sum, zip(*map(digests_of, parts), strict=True))) == digests
    assert any(digests)
    benchmark.pedantic(rules.run, [table])
    rates = {who: rows / statistics.median(laps[1:]) / 1e6 for who, laps in seconds.items()}
    record(
        events=rows,
        matches=sum(digests[::3]),
        **{f"{who}_million_a_second": rate for who, rate in rates.items()},
        batch_times_faster=rates["batch"] / rates["flink"],
        live_times_faster=rates["live"] / rates["flink"],
    )
