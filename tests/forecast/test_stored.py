"""What an earlier release has learned still serves. Run as a module, this writes the fixture."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from tests.forecast.test_truth import LENGTH, counted, events

STORED = Path(__file__).parents[1] / "stream/snapshots/forecast.v2"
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


if __name__ == "__main__":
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
    with STORED.open("xb") as file:
        file.write(stream.snapshot())
