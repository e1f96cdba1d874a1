"""What an earlier release has learned still serves. Run as a module, this writes the fixtures."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.stream.hosted import Stored
from tests.forecast.test_early import UNPAID, hosted
from tests.forecast.test_truth import LENGTH, counted, events

STORED = Path(__file__).parents[1] / "stream/snapshots/forecast.v2"
ALERTS = STORED.with_name("alerts.v2")
CHANCES_OF_B = {"slow": 0.01, "fast": 0.1}


def test_a_stored_model():
    stream = counted("A B").restore(STORED.read_bytes())
    plans = {1000: "slow", 1001: "fast"}
    rows = [{"t": 10**6, "k": key, "kind": 0, "plan": plan} for key, plan in plans.items()]
    stream.push(pa.Table.from_pylist(rows))
    stream.advance(10**6 + 1)
    chances = {row["k"]: row["probability"] for row in stream.forecast().to_pylist()}
    for key, plan in plans.items():
        assert chances[key] == pytest.approx(1 - (1 - CHANCES_OF_B[plan]) ** (LENGTH - 1), abs=0.1)


def two_rules():
    return spectre.compile_rules({"paid": counted("A B"), "unpaid": UNPAID.replace("4800", "240")})


def test_stored_alerts_of_rules_get_their_verdicts():
    later = events(50, [0.1, 0.06, 0], seed=1, first=2000, keys=10)
    own = hosted(two_rules(), later.schema, Stored(ALERTS.read_bytes()))
    assert all(0 == rows["probability"].null_count < len(rows) for rows in own.forecast().values())
    rows = own.feed(later, None, closes=True).to_pylist()
    verdicts = [row for row in rows if row["early"]]
    assert {row["rule"] for row in verdicts} == {"paid", "unpaid"}
    assert all(row["early"] != "likely" and row["early_opened"] < 2000 for row in verdicts)


def stored_alerts():
    table = events(2000, [0.1, 0.06, 0], keys=10)
    own = hosted(two_rules(), table.schema)
    for end in range(100, 2001, 100):
        own.hasten_alerts()
        own.feed(table[end - 100 : end], end - 1)
    return own.snapshot()


def stored_model():
    parts = [
        events(4000, [0.1, chance, 0], seed, 4000 * seed, keys=10)
        .append_column("plan", pa.array([plan] * 4000))
        .set_column(1, "k", pa.array(np.arange(4000) % 10 + 10 * seed))
        for seed, (plan, chance) in enumerate(CHANCES_OF_B.items())
    ]
    table = pa.concat_tables(parts)
    table = table.set_column(0, "t", pa.array(np.arange(8000) % 4000)).sort_by("t")
    stream = counted("A B").stream(table.schema, forecast=["plan"])
    for batch in table.to_batches(1000):
        stream.push(batch)
    stream.forecast()
    return stream.snapshot()


if __name__ == "__main__":
    for path, made in {STORED: stored_model, ALERTS: stored_alerts}.items():
        if not path.exists():
            path.write_bytes(made())
