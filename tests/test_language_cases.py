"""The recorded cases of the language, under each strategy and with the accelerators on and off."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators.runs import ACCELERATORS

CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "cases" / "language.jsonl").read_text().splitlines()
    if line
]
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "k": pa.int64(),
        "t": pa.timestamp("s"),
        "kind": pa.string(),
        "v": pa.int64(),
    }
)


@pytest.mark.parametrize("number", range(len(CASES)))
def test_case(number):
    case = CASES[number]
    events = pa.table(list(map(list, zip(*case["rows"], strict=True))), schema=SCHEMA)
    query = spectre.compile(case["sql"])
    for accelerated in (True, False):
        for strategy, workers in (("sequential", 1), ("speculative", 1), ("speculative", 3)):
            with tuned(**dict.fromkeys(ACCELERATORS, accelerated)):
                rows = query.run(events, strategy=strategy, workers=workers).to_pylist()
            found = sorted([row["k"], row["m"], row["id"], row["c"]] for row in rows)
            assert found == case["expected"], (case["sql"], strategy, workers, accelerated)
