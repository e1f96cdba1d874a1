"""What forecasting costs a stream."""

from functools import partial

import pytest

import spectre
from bench import tables
from bench.workloads import WORKLOADS, funnel

STREAMS = {
    "funnel": lambda: (
        spectre.compile(funnel("WITHIN 100000 FROM v CONSUME ALL")),
        tables.named_clicks(10_000, 4_000_000),
    ),
    "q1": lambda: (WORKLOADS["q1_640"].compile(), tables.nyse()),
}


@pytest.mark.parametrize("name", STREAMS)
def test_speed_with_forecasts(name, race, record):
    """In pushes of 10,000 events. It asks for forecasts ten times."""
    query, table = STREAMS[name]()
    batches = table.to_batches(10_000)

    def run(forecast):
        stream = query.stream(table.schema, forecast=forecast)
        for number, batch in enumerate(batches, 1):
            stream.push(batch)
            if forecast and number % (len(batches) // 10) == 0:
                stream.forecast()

    seconds = race({"with": partial(run, True), "without": partial(run, False)}, rounds=3)
    record(
        million_a_second=len(table) / seconds["without"] / 1e6,
        share_of_the_speed=seconds["without"] / seconds["with"],
    )
