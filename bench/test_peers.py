"""The same text on other engines. `make peers` installs them; without that, these are skipped."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

from bench import tables
from bench.peers import trino as on_trino
from bench.workloads import WORKLOADS
from tests.conformance.server import running_trino, trino_prefix

PEERS = Path(os.environ.get("SPECTRE_PEERS") or tables.ROOT / "build/peers")
STANDARD = ["v_shape_300", "v_shape_1", "funnel", "running_sum", "excursion"]
TYPES = {pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.string(): "STRING"}


def digest_of(matches):
    return [len(matches), *(pc.sum(matches[name]).as_py() for name in ("opened", "closed"))]


@pytest.fixture(scope="module")
def trino():
    if not trino_prefix().exists():
        pytest.skip("Trino is not installed")
    with running_trino(for_speed=True) as server:
        yield server, {}


@pytest.mark.parametrize("name", STANDARD)
def test_trino(name, workload, trino, race, record):
    (query, table), (server, loaded) = workload, trino
    if name == "excursion":  # A walk that never returns costs Trino a pass for each of its rows.
        table = table[:300_000]
    key = id(workload[1]), len(table)
    if key not in loaded:
        on_trino.load(server, loaded.setdefault(key, name), table)
    answers = []
    seconds = race(
        {
            "ours": lambda: query.run(table),
            "peer": lambda: answers.append(
                on_trino.digest(server, loaded[key], WORKLOADS[name].sql)
            ),
        },
        rounds=3 if name == "excursion" else 5,
        settles=True,
    )
    assert answers[-1] == digest_of(query.run(table))
    rates = {who: len(table) / each / 1e6 for who, each in seconds.items()}
    record(
        million_a_second=rates["ours"],
        peer=rates["peer"],
        times_faster=rates["ours"] / rates["peer"],
    )


@pytest.mark.parametrize("name", STANDARD)
def test_pandas(name, workload, race, record, tmp_path):
    if not (python := PEERS / "pandas/bin/python").exists():
        pytest.skip(f"pandas-match-recognize is not installed in {PEERS}")
    rows = 10_000  # It is too slow for the whole table.
    query, table = workload[0], workload[1][:rows]
    pyarrow.csv.write_csv(
        table, tmp_path / "events.csv", pyarrow.csv.WriteOptions(include_header=False)
    )
    columns = ", ".join(f"{field.name} {TYPES[field.type]}" for field in table.schema)
    script = Path(__file__).parent / "peers/run_pandas.py"
    command = [python, script, tmp_path / "events.csv", columns, WORKLOADS[name].sql]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, cwd=tmp_path, timeout=300
    )
    theirs = json.loads(done.stdout.splitlines()[-1])
    seconds, ours = race({"ours": lambda: query.run(table)})["ours"], digest_of(query.run(table))
    record(
        peer=rows / theirs["seconds"] / 1e6,
        times_faster=theirs["seconds"] / seconds,
        result="equal"
        if theirs["digest"] == ours
        else f"{theirs['digest'][0]} matches for {ours[0]}",
    )
