"""An archive's view is the batch answer."""

import random

import pyarrow as pa
import pytest

from spectre import flow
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
