"""Random chains of steps give the same rows on a stream as in a batch. The events are synthetic.

test_properties.py holds each step to its definition. This is about what one hands to the next: no
row may reach a step after progress has passed it.
"""

import random

import pyarrow as pa
import pytest

from spectre import flow
from tests.flow import naive
from tests.flow.running import IS_LONG_RUN, add_file, bag, collect, read_stream
from tests.generators import seeds

pytestmark = pytest.mark.spark
LATENESS, FILES = 4, 5
ECHO = flow.UserOperator(
    lambda events, _: [event._replace(row={"v": event.row["v"]}) for event in events],
    "v long",
    timed=True,
    output="clipped",
)


def total(window):
    return lambda events, _: events.window(window).aggregate(v=flow.sum("v"))


def joined(within):
    return lambda events, source: events.join(source.filter("v > 5"), within).select(
        v="v + v_right"
    )


def matched(events, _):
    time = next(name for name, distance in events._node.times.items() if distance is not None)
    query = f"""PARTITION BY k ORDER BY {time} MEASURES A.{time} AS t, A.v - B.v AS v
        PATTERN (A B) DEFINE B AS v < A.v WITHIN 9 FROM A"""
    return events.sort().match(query, time="t", lateness=10)


def scanned(events, _):
    def step(before, row):
        return row["v"], [{"v": row["v"] - before}]

    return events.sort().scan(step, initial=0, schema="v long")


STEPS = {
    "tumbling": total(flow.tumbling(3)),
    "hopping": total(flow.hopping(6, 4)),
    "sliding": total(flow.sliding(4)),
    "counted": total(flow.counted(3, 2)),
    "landmark": total(flow.landmark(2, reset=8)),
    "snapshots": lambda events, _: total(flow.snapshot())(events.sort().until_next(at_most=3), _),
    "overlaps": lambda events, _: total(flow.snapshot())(
        events.window(flow.hopping(4, 2)).apply(ECHO), _
    ),
    "tumbling join": joined(flow.tumbling(4)),
    "band join": joined(flow.band(before=1, after=3)),
    "union": lambda events, _: events.union(events.filter("v % 2 = 0")),
    "match": matched,
    "scan": scanned,
}
CHAINS = [("lifetimes", "union", "tumbling")]
if IS_LONG_RUN:
    CHAINS += [("band join", "tumbling join", "hopping"), ("tumbling", "match", "scan")]
    CHAINS += [tuple(random.Random(seed).sample(list(STEPS), 3)) for seed in seeds(12)]
STEPS["lifetimes"] = total(flow.snapshot())  # Only on a source whose events have them.


@pytest.mark.parametrize("chain", CHAINS, ids=", ".join)
def test_a_stream_gives_what_a_batch_gives(session, tmp_path, chain):
    chance = random.Random(str(chain))
    events = naive.random_events(chance, 1200, range(40), 60)
    events = [event | {"t": event["t"] + 10, "e": event["e"] + 10} for event in events]
    events = naive.shuffled(chance, [x for x in events if x["v"] is not None], LATENESS)
    events.append({"k": -1, "t": 999, "v": None, "e": 1000})  # It ends every window.
    size = len(events) // FILES + 1
    for start in range(0, len(events), size):
        add_file(tmp_path / "in", pa.Table.from_pylist(events[start : start + size]))

    def rows_of(frame):
        end = "e" if chain[0] == "lifetimes" else None
        source = flow.source(frame, time="t", end=end, lateness=LATENESS).filter("k >= 0")
        events = source = source.key_by("k").select("v")
        for step in chain:
            events = STEPS[step](events, source)
        return bag(collect(events.to_df(), tmp_path))

    expected = rows_of(session.read.parquet(str(tmp_path / "in")))
    assert len(expected) > 20
    found = rows_of(read_stream(session, tmp_path / "in"))
    assert found == expected, (sorted(found - expected)[:5], sorted(expected - found)[:5])


@pytest.mark.skipif(not IS_LONG_RUN, reason="make test-flow runs it")
@pytest.mark.parametrize("step", ["tumbling join", "band join", "hopping"])
def test_progress_purges_the_state(session, tmp_path, step):
    for start in range(0, 400, 100):
        times = range(start, start + 100)
        add_file(tmp_path / "in", pa.table({"k": [0] * 100, "t": times, "v": [9] * 100}))
    source = flow.source(read_stream(session, tmp_path / "in"), time="t").key_by("k")
    writer = STEPS[step](source, source).to_df().writeStream.format("noop")
    query = writer.trigger(availableNow=True).start(checkpointLocation=str(tmp_path / "state"))
    query.awaitTermination()
    assert sum(each["sink"]["numOutputRows"] for each in query.recentProgress) > 90
    assert 0 < sum(each["numRowsTotal"] for each in query.lastProgress["stateOperators"]) < 20
