"""A thousand rules as a live stream, in pushes of 10,000 events. The data is synthetic."""

import multiprocessing
import os
import statistics
import time
from collections import defaultdict

import numpy as np
import pyarrow as pa

import spectre
from bench.rule_workload import events, three_type_rules
from bench.test_stream import resident_megabytes

ROWS = int(os.environ.get("SPECTRE_BENCH_ROWS", "10000000"))
PUSH = 10_000
SPECS = three_type_rules(1000)


def compiled(specs=SPECS):
    return spectre.compile_rules({name: spec.sql for name, spec in specs.items()})


def test_pushes_against_a_run(race, record):
    """Tables are made when they are asked for, so one contender asks for all that have rows."""
    rules, table = compiled(), events(ROWS)
    batches = table.to_batches(PUSH)
    matches = sum(map(len, rules.run(table).values()))

    def push_all():
        stream = rules.stream(table.schema)
        for batch in batches:
            stream.push(batch)
        stream.close()
        assert sum(stream.stats()["matches"].to_pylist()) == matches

    def push_and_read():
        stream = rules.stream(table.schema)
        results = map(stream.push, batches)
        assert sum(len(found[name]) for found in results for name in found.matched) == matches

    contenders = {"pushes": push_all, "read": push_and_read, "run": lambda: rules.run(table)}
    seconds = race(contenders, rounds=2)
    record(
        million_a_second=ROWS / seconds["pushes"] / 1e6,
        of_batch=seconds["run"] / seconds["pushes"],
        of_batch_with_every_table_made=seconds["run"] / seconds["read"],
        matches=matches,
    )


def open_windows(table, found):
    """The first rows of those that have neither closed nor matched, from the events themselves."""
    times, amounts = table["ts"].cast(pa.int64()).to_numpy(), table["amount"].to_numpy()
    types = table["type"].combine_chunks().dictionary_encode()
    codes, rows_of = types.indices.to_numpy(), {}
    for code, type_ in enumerate(types.dictionary.to_pylist()):
        rows_of[type_] = np.flatnonzero(codes == code)
    firsts = []
    for name, spec in SPECS.items():
        rows = rows_of[spec.types[0]]
        is_open = (amounts[rows] > spec.thresholds[0]) & (
            times[rows] + spec.seconds * 1000 > times[-1]
        )
        firsts.append(rows[is_open & ~np.isin(times[rows], found[name])])
    return np.concatenate(firsts)


def pushed(stream, table):
    """By rule, when its matches opened."""
    opened = defaultdict(list)
    for found in map(stream.push, table.to_batches(PUSH)):
        for name in found.matched:
            opened[name] += found[name]["opened"].cast(pa.int64()).to_pylist()
    return opened


def measure_memory(rows):
    table, rules = events(rows), compiled()
    rules.run(table[:0])
    before = resident_megabytes()
    stream = rules.stream(table.schema)
    for batch in table.to_batches(PUSH):
        stream.push(batch)
    grown = (resident_megabytes() - before) * 2**20
    found = rules.run(table)
    firsts = open_windows(
        table, {x: y["opened"].cast(pa.int64()).to_numpy() for x, y in found.items()}
    )
    keys = table["account"].to_numpy()
    oldest = np.full(keys.max() + 1, len(table))
    np.minimum.at(oldest, keys[firsts], firsts)
    needed = np.count_nonzero(np.arange(len(table)) >= oldest[keys]) * table.nbytes / len(table)
    return {
        "open_windows": len(firsts),
        "megabytes_of_their_rows": needed / 2**20,
        "memory_times_that": stream.memory / needed,
        "process_growth_times_that": grown / needed,
    }


def test_memory_against_the_rows_of_open_windows(benchmark, record):
    """Each row counts once, with its bytes in Arrow, however many windows hold it."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        record(**benchmark.pedantic(pool.apply, (measure_memory, [min(ROWS, 3_000_000)])))


def seconds_of(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def test_an_update_of_one_rule(benchmark, record):
    """With three times the keys and the rate. It counts what it adds to the next push, too."""
    table = events(min(ROWS, 2_400_000))
    times, keys = table["ts"].cast(pa.int64()).to_numpy(), table["account"].to_numpy()
    table = table.set_column(0, "ts", pa.array(times // 3, pa.timestamp("ms")))
    table = table.set_column(1, "account", pa.array(keys * 3 + times % 3))
    history, batches = table[: -40 * PUSH], iter(table[-40 * PUSH :].to_batches(PUSH))
    stream = compiled().stream(table.schema)
    windows = len(open_windows(history, pushed(stream, history)))
    assert windows > 1_000_000 or ROWS < 2_400_000

    def measure(specs, kind):
        rules = compiled(specs)  # All anew, as when a folder is reloaded.
        push = statistics.median(seconds_of(stream.push, next(batches)) for _ in range(3))
        update = seconds_of(stream.update, rules) + seconds_of(stream.push, next(batches)) - push
        assert len(getattr(stream.changes, kind)) == 1
        return update / push

    def measure_all():
        specs, in_pushes = dict(SPECS), defaultdict(list)
        for name in list(specs)[:3]:
            for kind, edit in {
                "retuned": {"thresholds": (1, 2, 3)},
                "restarted": {"seconds": 7},
            }.items():
                specs[name] = specs[name]._replace(**edit)
                in_pushes[f"{kind}_in_pushes"].append(measure(specs, kind))
        return {kind: statistics.median(each) for kind, each in in_pushes.items()}

    record(open_windows=windows, **benchmark.pedantic(measure_all))


def test_replacing_every_rule_by_itself_changes_no_output(benchmark, record):
    table = events(min(ROWS, 1_000_000))
    stream, rules = compiled().stream(table.schema), compiled()
    before = pushed(stream, table[: len(table) // 2])
    assert not benchmark.pedantic(stream.update, (rules,))
    after = pushed(stream, table[len(table) // 2 :])
    for name, matches in rules.run(table).items():
        assert sorted(before[name] + after[name]) == sorted(
            matches["opened"].cast(pa.int64()).to_pylist()
        )
    record(matches=sum(map(len, [*before.values(), *after.values()])))
