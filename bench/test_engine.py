"""From a table in memory to the result table, beside the floors."""

import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import spectre
from bench import tables
from bench.workloads import V_SHAPE, WORKLOADS, Workload, shipped
from tests.test_cost import NEVER, defined, table_of

# Targets in events a second assume that the NumPy floor does this many million rows.
NOMINAL_FLOOR = 850


@pytest.fixture(scope="module")
def floor():
    close, open_ = (tables.nyse()[name].chunk(0).to_numpy() for name in ("close", "open"))
    return lambda: close > open_


@pytest.mark.parametrize("name", [name for name in WORKLOADS if name.startswith(("q1", "q2"))])
def test_beside_numpy(workload, race, record, floor):
    query, table = workload
    seconds = race(
        {
            "ours": lambda: query.run(table),
            "alone": lambda: query.run(table, workers=1),
            "floor": floor,
        }
    )
    record(
        million_a_second=len(table) / seconds["ours"] / 1e6,
        on_one_worker=len(table) / seconds["alone"] / 1e6,
        floor=len(table) / seconds["floor"] / 1e6,
        times_floor=seconds["ours"] / seconds["floor"],
    )


@pytest.mark.parametrize(
    ("name", "workers", "nominal"),
    [
        ("q3_2", None, 50),
        ("q3_100", None, 10),
        ("q4_20", 1, 5),
        ("q4_80", 1, 5),
        ("q5", 1, 3),
        ("pairs", None, 5),
        ("short_partitions", None, 10),
    ],
)
def test_rate(workload, race, record, floor, workers, nominal):
    query, table = workload
    seconds = race({"ours": lambda: query.run(table, workers=workers), "floor": floor})
    pace = len(tables.nyse()) / seconds["floor"] / 1e6
    record(
        million_a_second=len(table) / seconds["ours"] / 1e6,
        target=nominal * pace / NOMINAL_FLOOR,
        floor=pace,
    )


@pytest.mark.parametrize("name", ["v_shape_300", "v_shape_1"])
def test_beside_duckdb(workload, race, record):
    query, table = workload
    database = duckdb.connect()
    database.register("events", table)
    lag = "SELECT lag(price) OVER (PARTITION BY symbol ORDER BY ts) FROM events"
    seconds = race(
        {"ours": lambda: query.run(table), "floor": lambda: database.sql(lag).to_arrow_table()}
    )
    record(
        million_a_second=len(table) / seconds["ours"] / 1e6,
        floor=len(table) / seconds["floor"] / 1e6,
        times_faster=seconds["floor"] / seconds["ours"],
    )


def _with(name, old, new):
    assert old in WORKLOADS[name].sql
    return replace(WORKLOADS[name], sql=WORKLOADS[name].sql.replace(old, new))


_never = shipped("q2", tables.nyse, low=1, high=9999)
TENFOLD = {
    "rows_q1": (
        replace(WORKLOADS["q1_40"], table=lambda: tables.nyse()[:2_400_000]),
        WORKLOADS["q1_40"],
    ),
    "rows_v_shape": (
        WORKLOADS["v_shape_300"],
        Workload(V_SHAPE, partial(tables.walks, 300, 20_000_000)),
    ),
    "window_q1_40": (WORKLOADS["q1_40"], _with("q1_40", "8000 EVENTS", "80000 EVENTS")),
    "window_q1_2560": (WORKLOADS["q1_2560"], _with("q1_2560", "8000 EVENTS", "80000 EVENTS")),
    "overlap_q2_without_matches": (
        _never,
        replace(_never, sql=_never.sql.replace("EVERY 1000", "EVERY 100")),
    ),
}


@pytest.mark.parametrize("change", TENFOLD)
def test_ten_times_the(change, race, record):
    runs = [partial(each.compile().run, each.table()) for each in TENFOLD[change]]
    seconds = race(dict(enumerate(runs)), rounds=5)
    record(times_the_time=seconds[1] / seconds[0], matches=[len(run()) for run in runs])


@pytest.mark.parametrize(("pattern", "unit", "end"), NEVER)
def test_failure_on_a_million_rows(pattern, unit, end, race, record):
    table = table_of(unit * (1_000_000 // len(unit)) + end)
    query = Workload(f"MEASURES COUNT(*) AS size {defined(pattern)}", None).compile()
    record(seconds=race({"ours": lambda: query.run(table)}, rounds=3)["ours"])


def spike(aggregate):
    bound = f"{aggregate}(calm.load)" + " + 99" * (aggregate in ("COUNT", "STDDEV"))
    text = f"MEASURES spike.ts AS at PATTERN (calm+ spike) DEFINE spike AS load > 3 * ({bound})"
    return Workload(f"ORDER BY ts {text}", None).compile()


@pytest.mark.parametrize("aggregate", ["AVG", "SUM", "COUNT", "STDDEV"])
@pytest.mark.parametrize("type_", ["int64", "float64"])
def test_a_spike_that_never_comes(aggregate, type_, race, record):
    loads = np.random.default_rng(6).uniform(40, 60, 1_000_000).astype(type_)
    table, query = pa.table({"ts": np.arange(len(loads)), "load": loads}), spike(aggregate)
    runs = {name: partial(spike(name).run, table[:5000]) for name in (aggregate, "MAX")}
    seconds, started = race(runs, rounds=5), time.perf_counter()
    with pytest.raises(spectre.LimitError):
        query.run(table)
    record(
        seconds=seconds[aggregate],
        times_max=seconds[aggregate] / seconds["MAX"],
        seconds_to_refuse_a_million=time.perf_counter() - started,
    )


def test_import_and_a_small_query(race, record, monkeypatch, tmp_path):
    """With compiled bytecode, which an installed package has, and the warm-up round writes."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    program = """import spectre, pyarrow.csv
query = spectre.compile(open('queries/v_shape.sql').read())
assert query.run(pyarrow.csv.read_csv('datasets/prices.csv'))"""
    run = partial(subprocess.run, [sys.executable, "-c", program], check=True, cwd=tables.ROOT)
    record(seconds=race({"ours": run}, rounds=9)["ours"])
