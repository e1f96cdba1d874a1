"""Very many windows that wait on one key. All the data is synthetic."""

import multiprocessing
import time

import numpy as np
import pyarrow as pa
import pytest

import spectre
from bench.test_stream import resident_megabytes

ROW_BYTES = 24  # Two columns, and the number of the arrival.


def waiting(pattern, consume, events):
    """In 20 pushes of A's. Gives the seconds, the bytes held and the growth of the process."""
    query = spectre.compile(
        f"""ORDER BY t MEASURES FIRST(t) AS opened PATTERN ({pattern})
        DEFINE A AS kind = 0, B AS kind = 1 WITHIN 1000000000 FROM A CONSUME {consume}"""
    )
    table = pa.table({"t": np.arange(events), "kind": np.zeros(events, np.int64)})
    query.stream(table.schema).push(table[:100])
    stream, size, started = query.stream(table.schema), resident_megabytes(), time.perf_counter()
    assert not any(stream.push(batch) for batch in table.to_batches(events // 20))
    return time.perf_counter() - started, stream.memory, (resident_megabytes() - size) * 2**20


@pytest.mark.parametrize("consume", ["NONE", "ALL"])
@pytest.mark.parametrize("pattern", ["A B", "A+ B"])
def test_ten_times_the_waiting_events(benchmark, record, pattern, consume):
    """Each run in a new process; the median of five."""
    few, many = 200_000, 2_000_000
    runs = [(pattern, consume, events) for _ in range(5) for events in (few, many)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = np.array(benchmark.pedantic(pool.starmap, (waiting, runs, 1)))
    small, large = np.median(results[0::2], axis=0), np.median(results[1::2], axis=0)
    record(
        times_the_time=large[0] / small[0],
        times_the_memory=large[1] / small[1],
        ns_an_event=large[0] / many * 1e9,
        bytes_beside_the_row=large[1] / many - ROW_BYTES,
        process_bytes_an_event=large[2] / many,
    )


@pytest.mark.parametrize("consume", ["NONE", "ALL"])
def test_a_million_windows_that_wait_for_their_own_ids(race, record, consume):
    """A million open, and then a million events, in turn closing one at random and opening one."""
    windows = 1_000_000
    rng = np.random.default_rng(1)
    turns = np.column_stack([rng.permutation(windows), windows + np.arange(windows)])
    ids = np.concatenate([np.arange(windows), turns.ravel()[:windows]])
    kinds = np.concatenate([np.zeros(windows, np.int64), 1 - np.arange(windows) % 2])
    table = pa.table({"t": np.arange(len(ids)), "id": ids, "kind": kinds})

    def pushes(head):
        query = spectre.compile(
            f"""{head} ORDER BY t MEASURES A.t AS opened PATTERN (A B)
            DEFINE A AS kind = 0, B AS kind = 1 AND id = A.id
            WITHIN 1000000000 FROM A CONSUME {consume}"""
        )

        def push_all():
            stream = query.stream(table.schema)
            assert sum(len(stream.push(b)) for b in table.to_batches(10_000)) == windows // 2

        return push_all

    seconds = race({"one key": pushes(""), "partitioned": pushes("PARTITION BY id")}, rounds=3)
    record(
        million_a_second=len(table) / seconds["one key"] / 1e6,
        of_partitioned=seconds["partitioned"] / seconds["one key"],
    )
