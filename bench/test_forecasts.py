"""What forecasting costs a stream."""

import time
from functools import partial

import pyarrow.csv
import pytest

import spectre
from bench import rule_workload, tables
from bench.workloads import WORKLOADS, funnel

FUNNEL = funnel("WITHIN 100000 FROM v CONSUME ALL")
STREAMS = {
    "funnel": lambda: (spectre.compile(FUNNEL), tables.named_clicks(10_000, 2_000_000)),
    "q1": lambda: (WORKLOADS["q1_640"].compile(), tables.nyse()),
    "100_rules": lambda: (
        spectre.compile_rules({n: x.sql for n, x in rule_workload.three_type_rules(100).items()}),
        rule_workload.events(8_000_000),
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_speed_with_forecasts(name, benchmark, record):
    """Two streams take turns at pushes of 10,000 events. One is asked for forecasts ten times."""
    queries, table = STREAMS[name]()
    batches = table.to_batches(10_000)

    def timed(work, *arguments):
        started = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - started

    def run():
        plain, own = (queries.stream(table.schema, forecast=x) for x in (False, True))
        without, learning, asking = [], [], []
        for number, batch in enumerate(batches, 1):
            turns = [(without, plain), (learning, own)]
            for seconds, stream in turns[:: 1 if number % 2 else -1]:
                seconds.append(timed(stream.push, batch))
            if number % (len(batches) // 10) == 0:
                asking.append(timed(own.forecast))
        half = len(batches) // 2
        record(
            million_a_second=len(table) / sum(without) / 1e6,
            share_of_the_speed=sum(without) / sum(learning),
            share_in_the_second_half=sum(without[half:]) / sum(learning[half:]),
            share_with_the_ten_calls=sum(without) / sum(learning + asking),
            seconds_a_call=sum(asking) / len(asking),
            rows_a_call=len(own.forecast() if name != "100_rules" else own.forecast().combined()),
        )

    benchmark.pedantic(run, rounds=1)


def test_a_backlog_with_early_alerts(race, record, tmp_path):
    table = tables.named_clicks(10_000, 1_000_000)
    pyarrow.csv.write_csv(table, tmp_path / "clicks.csv")
    serve = partial(spectre.serve, FUNNEL, tmp_path, len, until_idle=0)
    seconds = race({"with": partial(serve, early=0.8), "without": serve}, rounds=2)
    record(
        million_a_second=len(table) / seconds["without"] / 1e6,
        share_of_the_speed=seconds["without"] / seconds["with"],
    )
