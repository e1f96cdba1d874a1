"""An archive's view is the batch answer. tests/flow/kills.py has the runs with SIGKILL."""

import random

import pyarrow as pa
import pytest

from spectre import QueryError, flow
from tests.flow import naive
from tests.flow.cases import SQUARES, aggregated, aggregates
from tests.flow.running import add_file, bag, read_stream

pytestmark = pytest.mark.spark


def rows_of(events):
    return bag(events.to_df().collect())


def test_late_retractions_and_shortened_lifetimes_correct_their_windows(session, tmp_path):
    events = naive.random_events(random.Random(0), 300, [None, "a", "b"], 400)
    shortened = [event | {"e": event["t"] + 1} for event in events[:50]]
    changes = [x | {"change": -1} for x in events[:120]] + [x | {"change": 1} for x in shortened]
    # Some retractions even come before their insertions.
    add_file(tmp_path / "in", pa.Table.from_pylist([x | {"change": 1} for x in events[20:]]))
    add_file(
        tmp_path / "in", pa.Table.from_pylist(changes + [x | {"change": 1} for x in events[:20]])
    )
    source = flow.source(read_stream(session, tmp_path / "in"), time="t", end="e", change="change")
    folder = tmp_path / "an [archive] *%20"
    archive = source.key_by("k").window(flow.hopping(6, 4)).archive(folder, **aggregates())
    archive.write_stream(tmp_path / "state").trigger(availableNow=True).start().awaitTermination()
    expected, before = bag(aggregated("hopping", 6, 4, shortened + events[120:])), archive.view()
    reopened = flow.open_archive(session, folder, squares=SQUARES)
    reopened.compact()
    assert rows_of(before) == rows_of(reopened.view()) == expected
    reopened.compact(keep=0)
    assert len(list(folder.glob("parts/*"))) == 1


def test_roll_ups_and_history(session, tmp_path):
    events = naive.as_points(naive.random_events(random.Random(1), 400, [None, "a", "b"], 200))

    def archive(name, rows, keys, window, **wanted):
        source = flow.source(session.createDataFrame(pa.Table.from_pylist(rows)), time="t")
        return source.key_by(*keys).window(window).archive(tmp_path / name, **wanted)

    halves = [archive("old", events[i::2], "k", flow.tumbling(5), **aggregates()) for i in (0, 1)]
    old = halves[0]
    assert not rows_of(old.view())
    assert [old.write("a"), halves[1].write("b"), old.write("a")] == [True, True, False]
    view = list(aggregated("hopping", 5, 5, events))
    assert rows_of(old.view()) == bag(view)

    counts = [{"k": 0, "t": end - 1, "v": n} for _, _, end, n, *_ in view]
    for function, size, aggregations in [("sum", 20, 1), ("max", 20, 3), ("sum", 7, 3)]:
        rolled = old.roll_up(flow.hopping(size, 10), [], x=getattr(flow, function)("count"))
        windows = naive.windows("hopping", size, 10, counts)
        expected = [
            (s, e, naive.aggregate(function, [x["v"] for x in own])) for s, e, own in windows
        ]
        assert rows_of(rolled) == bag(expected)
        plan = rolled.to_df()._jdf.queryExecution().optimizedPlan().toString()
        assert plan.count("Aggregate [") == aggregations

    later = [event | {"t": event["t"] + 190} for event in events[:99]]
    new = archive("new", later, [], flow.hopping(30, 10), m=flow.median("v"), n=flow.count("v"))
    assert [new.start_from(old), new.write("a"), new.start_from(old)] == [True, True, False]
    assert new.start_from(other := archive("other", later, [], flow.tumbling(2), **aggregates()))
    assert other.write("a") and not new.start_from(other)
    whole = aggregated("hopping", 30, 10, [event | {"k": 0} for event in events + later])
    assert rows_of(new.view()) == bag((row[1], row[2], row[8], row[3]) for row in whole)
    with pytest.raises(QueryError, match="do not divide"):
        archive("fine", later, [], flow.tumbling(3), n=flow.count("v")).start_from(old)
    with pytest.raises(QueryError, match="monoids by name: squares"):
        flow.open_archive(session, tmp_path / "old")
