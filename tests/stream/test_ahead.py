"""`max_ahead`: a bad clock is set aside, and a real gap loses nothing. The events are synthetic."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

import spectre
from tests.generators import seeds
from tests.generators.chance import Chance
from tests.stream.feeding import bag, split

UNPAID = """PARTITION BY who ORDER BY ts MEASURES O.ts AS ordered
PATTERN (O NOT P) DEFINE O AS kind = 0, P AS kind = 1 WITHIN 1 MINUTE FROM O"""
QUERY = spectre.compile(UNPAID)
START, DAY = datetime(2025, 3, 7), 86_400
IN_2099 = int((datetime(2099, 1, 1) - START).total_seconds())


def events(seconds):
    seconds = np.asarray(seconds, np.int64)
    times = np.datetime64(START, "s") + seconds.astype("timedelta64[s]")
    return pa.table({"ts": times, "who": seconds * 7 % 50, "kind": seconds * seconds % 7 % 2})


def seconds_of(table):
    return sorted(int((each - START).total_seconds()) for each in table["ts"].to_pylist())


def fed(batches, query=QUERY, restores=lambda: False, **options):
    stream, rows = query.stream(batches[0].schema, max_ahead="1 day", **options), []
    for batch in [*batches, None]:
        found = stream.close() if batch is None else stream.push(batch)
        rows += (found if query is QUERY else found["r"]).to_pylist()
        stream = query.restore(stream.snapshot()) if restores() else stream
    return bag(rows), seconds_of(stream.take_late())


@pytest.mark.parametrize("place", [0, 1, 500_000, 1_000_000])
def test_one_event_from_2099_among_a_million_changes_nothing(place):
    good = np.arange(1_000_000)
    stream = QUERY.stream(events([0]).schema, max_ahead="1 day")
    table = events(np.insert(good, place, IN_2099))
    batches = [table[:1], *table[1:].to_batches(10_000)]
    found = pa.concat_tables([*map(stream.push, batches), stream.close()])
    assert found.sort_by("ordered") == QUERY.run(events(good)).sort_by("ordered")
    assert seconds_of(stream.take_late()) == [IN_2099]


@pytest.mark.parametrize("seed", seeds(30))
def test_gaps_and_bad_clocks_in_any_split(seed):
    rng, good, times, bad = Chance(f"ahead {seed}"), [], [], []
    for _ in range(rng.randint(1, 4)):
        start = good[-1] + rng.pick(2, 3, 40) * DAY if good else 0
        own = list(range(start, start + rng.pick(25, 200)))
        good, place = good + own, rng.randint(12, len(own) - 11)
        burst = rng.pick(
            [], [IN_2099] * rng.randint(1, 30), [start + 300 * DAY] * rng.randint(1, 9)
        )
        times, bad = times + own[:place] + burst + own[place:], bad + burst
    last = list(range(good[-1] + 3 * DAY, good[-1] + 3 * DAY + rng.pick(0, 1, 5)))
    query = rng.pick(QUERY, spectre.compile_rules({"r": UNPAID}))
    found = fed(split(rng, events(times + last)), query, lambda: rng.maybe(0.05))
    assert found == (bag(QUERY.run(events(good + last)).to_pylist()), sorted(bad))


def test_the_stream_moves_on_with_the_tenth_event_after_a_gap():
    stream = QUERY.stream(events([0]).schema, max_ahead="1 day")
    stream.push(events([0]))
    counts = [len(stream.push(events([3 * DAY + at]))) for at in range(11)]
    assert counts == [0] * 9 + [1, 0]


def test_an_advance_takes_what_it_reaches():
    stream = QUERY.stream(events([0]).schema, max_ahead="1 day")
    for seconds in (0, 3 * DAY - 1):
        stream.push(events([seconds]))
    stream.advance(START + timedelta(days=4))
    assert not stream.take_late() and not stream.close() and not stream.take_late()


def test_a_device_that_is_always_wrong_does_not_fill_the_memory():
    stream = QUERY.stream(events([0]).schema, max_ahead="1 day")
    for start in range(0, 3000, 10):
        stream.push(events([*range(start, start + 10), IN_2099]))
    assert len(stream.take_late()) == 299 and stream.watermark.year == 2025


def test_a_source_that_lags_says_nothing_against_the_gap_of_another():
    stream = QUERY.stream(events([0]).schema, max_ahead="1 day", sources=["a", "b"])
    stream.push(events([100]), source="a")
    for at in range(12):
        stream.push(events([3 * DAY + at]), source="a")
        stream.push(events(range(20 * at, 20 * at + 20)), source="b")
    assert stream.watermark == START + timedelta(seconds=239)
    stream.close()
    assert not stream.take_late()


@pytest.mark.parametrize("type_", [pa.int64(), pa.float64(), pa.decimal128(25, 2), pa.uint64()])
def test_a_clock_of_numbers(type_):
    query = spectre.compile("ORDER BY t MEASURES t AS t PATTERN (A)")
    table = pa.table({"t": pa.array([1, 2, 2**52, 3, 500, 501]).cast(type_)})
    stream = query.stream(table.schema, max_ahead=100)
    found = [*map(stream.push, table.to_batches(1)), stream.close()]
    assert pa.concat_tables(found)["t"].to_pylist() == [1, 2, 3, 500, 501]
    assert stream.take_late()["t"].to_pylist() == [2**52]


def test_a_push_that_is_refused_changes_no_verdict():
    stream = QUERY.stream(events([0]).schema, max_ahead="1 day")
    stream.push(events([5, 6, 3 * DAY]))
    before = stream.snapshot()
    with pytest.raises(spectre.DataError, match=r"row 3.*is late"):
        stream.push(events([IN_2099, 7, 1]))
    assert stream.snapshot() == before


def test_a_restore_can_turn_it_on_and_shorten_the_lateness():
    stream = QUERY.stream(events([0]).schema, lateness="1 hour")
    assert not stream.push(events(range(300)))
    stream = QUERY.restore(stream.snapshot(), lateness=0, max_ahead="1 day")
    assert stream.push(events([IN_2099, 300])) and seconds_of(stream.take_late()) == [IN_2099]


@pytest.mark.parametrize(("given", "cause"), [(0, "more than 0"), (5, "add a unit")])
def test_a_wrong_length(given, cause):
    with pytest.raises(spectre.QueryError, match=cause):
        QUERY.stream(events([0]).schema, max_ahead=given)
