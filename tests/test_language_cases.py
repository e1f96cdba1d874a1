"""The recorded cases of the language, under each strategy and with the accelerators on and off."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators.runs import ACCELERATORS


def read_cases(name):
    lines = (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines if line]


def events_of(case):
    return pa.table(list(map(list, zip(*case["rows"], strict=True))), schema=SCHEMA)


def as_recorded(rows):
    return sorted([row["k"], row["m"], row["id"], row["c"]] for row in rows)


ALERTS = read_cases("alerts")
CASES = read_cases("language") + ALERTS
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
    events, query = events_of(case), spectre.compile(case["sql"])
    runs = ("sequential", 1), ("speculative", 1), ("speculative", 3), ("auto", 2)
    for accelerated in (True, False):
        for strategy, workers in runs:
            with tuned(**dict.fromkeys(ACCELERATORS, accelerated)):
                rows = query.run(events, strategy=strategy, workers=workers).to_pylist()
            assert as_recorded(rows) == case["expected"], (
                case["sql"],
                strategy,
                workers,
                accelerated,
            )
