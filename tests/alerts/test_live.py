"""When alerts come, and what a key holds meanwhile. The events are made up."""

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from spectre.spark.job import make_job
from spectre.spark.streaming.key_pages import KeyPages
from spectre.spark.streaming.matcher import Matcher
from spectre.stream.progress import Lateness

SCHEMA = pa.schema({"t": pa.int64(), "k": pa.string(), "v": pa.int64()})
KEYED = "PARTITION BY k ORDER BY t MEASURES LAST(t) AS at"
QUIET = KEYED + "{} AFTER MATCH SKIP FOR 100 PATTERN (A) DEFINE A AS v > 0"
DUE = KEYED + " PATTERN (A NOT B) DEFINE A AS v > 0, B AS v = 0 WITHIN {} FROM A BEFORE t + v"
BEAT = """PARTITION BY k ORDER BY t MEASURES A.t + 10 * PERIOD_NUMBER() AS at
PATTERN (A NOT A) WITHIN 10 FROM A FOR 3 PERIODS"""


def events(*rows):
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=SCHEMA)


def times(matches):
    return matches["at"].to_pylist()


def test_a_quiet_period_outlives_the_rows_of_its_key_and_is_then_freed():
    query = spectre.compile(QUIET.format(""))
    stream = query.stream(SCHEMA)
    empty = stream.memory
    assert times(stream.push(events((0, "a", 1)))) == [0]
    quiet = stream.memory
    assert not stream.push(events(*[(50, "a", 1)] * 1000))
    assert empty < stream.memory < 2 * quiet
    stream = query.restore(stream.snapshot())
    assert times(stream.push(events((99, "a", 1), (100, "a", 1), (199, "a", 1)))) == [100]
    stream.advance(200)
    assert stream.memory == empty


def test_a_packed_key_keeps_its_quiet_period():
    with tuned(resident_keys=0):
        query = spectre.compile(QUIET.format(", MATCH_NUMBER() AS m"))
        stream = query.stream(SCHEMA)
        stream.push(events(*[(0, str(key), 1) for key in range(1000)]))
        assert stream.memory < 60 * 1000
        stream = query.restore(stream.snapshot())
        assert times(stream.push(events((99, "1", 1), (100, "2", 1)))) == [100]


def test_a_late_event_moves_a_quiet_period():
    stream = spectre.compile(QUIET.format("")).stream(SCHEMA, late="repair", retention=500)
    assert times(stream.push(events((50, "a", 1), (120, "a", 1), (160, "a", 1)))) == [50, 160]
    stream.advance(400)
    changes = stream.push(events((10, "a", 1))).to_pylist()
    moved = {row["at"]: row["change"] for row in changes}
    assert moved == {50: -1, 160: -1, 10: 1, 120: 1}


@pytest.mark.parametrize("size", ["1000", "1000 EVENTS"])
def test_deadlines_fire_in_their_own_order(size):
    query = spectre.compile(DUE.format(size))
    stream = query.stream(SCHEMA)
    assert not stream.push(events((0, "a", 90), (1, "a", 9), (2, "a", 48)))
    for watermark, due in [(9, []), (10, [1]), (49, []), (50, [2]), (89, []), (90, [0])]:
        assert times(stream.advance(watermark)) == due
        stream = query.restore(stream.snapshot())


@pytest.mark.parametrize("restores", [False, True])
def test_each_period_of_a_silence_comes_at_its_end_until_the_key_is_given_up(restores):
    query = spectre.compile(BEAT)
    stream = query.stream(SCHEMA)
    empty, came = stream.memory, []
    for now in range(100):
        matches = stream.push(events((now, "a", 0))) if now in (0, 5, 28) else stream.advance(now)
        came += [(now, at) for at in times(matches)]
        stream = query.restore(stream.snapshot()) if restores else stream
    assert came == [(end, end) for end in (15, 25, 38, 48, 58)]
    assert stream.memory == empty


@pytest.mark.parametrize(("periods", "ends"), [(1, [10, 40, 70]), (2, [10, 20, 40, 50, 70, 80])])
def test_a_speculative_stream_numbers_the_periods_of_each_window(periods, ends):
    query = spectre.compile(BEAT.replace("3 PERIODS", f"{periods} PERIODS"))
    stream = query.stream(SCHEMA, strategy="speculative", workers=2)
    assert times(stream.push(events(*[(t, "a", 0) for t in (0, 30, 60, 90)]))) == ends


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (QUIET.format(""), [[0], [], [], [], []]),
        (DUE.format("9 EVENTS"), [[], [], [0], [], []]),
        (BEAT, [[], [10], [20], [30], []]),
    ],
)
def test_the_alarms_of_structured_streaming_wake_a_key_and_then_free_it(text, expected):
    matcher, saved, came = Matcher(make_job(text, SCHEMA, None, 1), SCHEMA, Lateness()), None, []
    for pushed, latest in [([events((0, "a", 20))], 0), ([], 10), ([], 20), ([], 99), ([], 100)]:
        pages = KeyPages.load(saved)
        step = matcher.advance(pages, pushed, latest)
        came.append([at for table in step.output for at in times(table)])
        saved = pages.save()
    assert came == expected
    assert not pages.pages and not step.is_waiting
