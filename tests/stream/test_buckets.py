"""What the executors do for a streaming DataFrame, without Spark. The events are synthetic."""

import copy
import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.engine import compiled
from spectre.engine.arrow import cast_table, from_ipc
from spectre.engine.tuning import tuned
from spectre.spark.job import make_job
from spectre.spark.streaming import key_pages
from spectre.spark.streaming.key_pages import KeyPages
from spectre.spark.streaming.matcher import LATE, Matcher
from spectre.spark.streaming.patterns import _pack, _PatternState
from spectre.spark.streaming.sources import Sources
from spectre.spark.types import for_spark
from spectre.stream.clock import Clock, has_clock
from spectre.stream.hosted import HostedStream
from spectre.stream.progress import Lateness
from tests.generators import seeds
from tests.rules.live.test_on_spark import Buckets
from tests.stream.feeding import TICKS, bag, delayed, split
from tests.stream.test_properties import drawn, in_order

FIXTURES = Path(__file__).with_name("pages")
TIMED_OUT = """PARTITION BY who ORDER BY ts MEASURES O.ts AS ordered
PATTERN (O NOT P) DEFINE O AS kind = 'order', P AS kind = 'paid' WITHIN {} FROM O"""


def events(*rows):
    return pa.table(list(zip(*rows, strict=True)), names=["ts", "who", "kind", "part"])


class Bucket:
    """Each call is a micro-batch, which begins with the stored state."""

    def __init__(self, schema, within=10, *, idle=None, column=None, expected=None):
        job = make_job(TIMED_OUT.format(within), schema, None, 1)
        self.matcher, self.idle = Matcher(job, schema, Lateness()), idle
        self.sources = Sources.checked(column, expected, schema, True)
        self.saved = self.alarm = None

    def __call__(self, table=None, now=0, buckets=1):
        batches = iter(table.to_batches() if table else [])
        packed = _pack(self.matcher, 1, self.sources, self.matcher.schema, batches)
        state = _PatternState(self.matcher, buckets, self.sources, self.idle, self.saved)
        output = state.advance([row for x in packed for row in x.to_pandas().itertuples()], now)
        self.saved, self.alarm = state.save(), state.alarm
        return [who for (part,) in output for who in from_ipc(part)["who"].to_pylist()]


@pytest.mark.parametrize("seed", seeds(30))
def test_each_micro_batch_gives_what_a_stream_that_holds_all_keys_gives(seed, monkeypatch):
    case, query, rng = drawn(18, seed, partitioned=True, tie_free=True, clocked=seed % 3 > 0)
    monkeypatch.setattr(key_pages, "_MOST_KEYS", rng.pick(1, 3, 100))
    job, options = make_job(query, case.table.schema, None, 1), Lateness()
    table, plan = in_order(query, case.table[:150]), job.engine.plan
    if case.clock:
        table, tick = delayed(rng, case.table[:150], 5), TICKS[case.clock]
        options = rng.pick(
            Lateness(5 * tick), Lateness(tick, "set_aside"), Lateness(0, "repair", 3 * tick)
        )
    table, saved = cast_table(table, job.schema), None
    with tuned(resident_keys=rng.pick(0, 1000)):
        whole = query.stream(job.schema, **options._asdict())
        for batch in filter(len, split(rng, table)):
            pages, matcher = KeyPages.load(saved), Matcher(job, job.schema, options)
            runs = Clock(plan).runs(batch, math.inf, "") if has_clock(plan) else []
            latest = runs[0].high if runs else None
            try:
                expected = for_spark(whole.push(batch)).to_pylist()
            except spectre.DataError:
                with pytest.raises(spectre.DataError):
                    list(matcher.advance(pages, [batch], latest).output)
                return
            output = matcher.advance(pages, [batch], latest).output
            rows, saved = [row for part in output for row in part.to_pylist()], pages.save()
            assert bag(row for row in rows if row.pop(LATE, None) is None) == bag(expected), case
            assert len(rows) - len(expected) == len(whole.take_late())


def test_a_micro_batch_unpacks_only_the_keys_that_have_work(monkeypatch):
    count, loaded = 100_000, []
    keys = {"ts": np.arange(count), "who": np.arange(count), "kind": ["order"] * count}
    bucket = Bucket(pa.table(keys).schema, within=count)
    bucket(pa.table(keys))
    before, with_keys = KeyPages.load(bucket.saved[1]).pages, HostedStream.with_keys
    monkeypatch.setattr(HostedStream, "with_keys", lambda *x: loaded.extend(x[1]) or with_keys(*x))
    paid = pa.table({"ts": [count + 2] * 2, "who": [9, 70_000], "kind": ["paid"] * 2})
    assert bucket(paid) == [0, 1, 2]
    assert 5 <= sum(map(len, loaded)) < 10
    after = KeyPages.load(bucket.saved[1]).pages
    assert [page.keys for page in after[:3]] == [page.keys for page in before[:3]]
    assert len(bucket.saved[1]) < 20 * count


def test_later_micro_batches_bind_nothing(monkeypatch):
    table, bound = events((0, "ann", "order", 0)), []
    bucket = Bucket(table.schema)
    task = pickle.dumps(Matcher(bucket.matcher.job, bucket.matcher.job.needed_schema, Lateness()))
    monkeypatch.setattr(
        compiled, "bind", lambda *x, bind=compiled.bind: bound.append(x) or bind(*x)
    )
    for _ in range(3):
        bucket.matcher = pickle.loads(task)
        bucket(table.drop_columns("part"))
    assert len(bound) == 1


def test_pages_stay_few_and_leave_nothing_of_finished_keys():
    bucket = Bucket(events((0, 0, "", 0)).schema, within=1000)
    for number in range(40):
        bucket(events((number, number, "order", 0)))
    assert len(KeyPages.load(bucket.saved[1]).pages) <= 6
    assert sorted(bucket(events((9999, -1, "other", 0)))) == list(range(40))
    assert not KeyPages.load(bucket.saved[1]).pages


def test_a_slow_source_makes_no_event_late():
    first = events((0, "ann", "order", 0), (50, "bob", "order", 1))
    second = events((5, "ann", "paid", 0), (6, "cy", "order", 0), (17, "dan", "other", 0))
    bucket = Bucket(first.schema, column="PART")
    assert [bucket(first), bucket(second)] == [[], ["cy"]]
    with pytest.raises(spectre.DataError, match="late"):
        (alone := Bucket(first.schema))(first), alone(second)


def test_an_expected_source_holds_the_watermark_until_it_is_idle():
    first = events((0, "ann", "order", 0), (50, "bob", "other", 0))
    bucket = Bucket(first.schema, idle=1000, column="part", expected=[0, 1])
    assert bucket(first, now=0) == bucket(events((51, "bob", "other", 0)), now=999) == []
    assert bucket(events((52, "bob", "other", 0)), now=1000) == ["ann"]


@pytest.mark.parametrize(
    ("column", "expected", "message"),
    [
        (None, [0], "name that in source_column"),
        ("partition", None, "is one of"),
        ("part", ["0"], "a list of values"),
        ("who", "ann", "a list of values"),
    ],
)
def test_wrong_sources_are_refused(column, expected, message):
    with pytest.raises(spectre.QueryError, match=message):
        Bucket(events((0, "ann", "order", 0)).schema, column=column, expected=expected)


def test_a_bucket_refuses_other_options_and_adds_up_short_quiet_times():
    table, hour = events((0, "ann", "order", 0)), 3_600_000
    table = table.set_column(0, "ts", pa.array([0], pa.date32()))
    bucket = Bucket(table.schema, "2 DAYS", idle=hour)
    assert not bucket(table)
    with pytest.raises(spectre.DataError, match="written with ranges=1"):
        bucket(buckets=2)
    with pytest.raises(spectre.DataError, match="repairs cannot be switched"):
        other = Matcher(bucket.matcher.job, table.schema, Lateness(late="repair"))
        other.advance(KeyPages.load(bucket.saved[1]))
    fired = []
    while (now := bucket.alarm) and now < 100 * hour:
        fired += [now // hour for _ in bucket(now=now)]
    assert fired == [48]


def stored_bucket():
    """With keys in pages, one of them gone, an event that waits, and two sources."""
    bucket = Bucket(events((0, "", "", 0)).schema, column="part")
    bucket(events(*((t, f"k{t}", "order", t % 2) for t in range(8))))
    bucket(events((8, "k3", "paid", 0), (9, "k4", "paid", 1)))
    return bucket


@pytest.mark.parametrize("fixture", sorted(FIXTURES.iterdir()), ids=lambda path: path.name)
def test_stored_pages_resume(fixture):
    """`python -m tests.stream.test_buckets N` writes those of version N. Version 1 had none."""
    bucket = Bucket(events((0, "", "", 0)).schema, column="part")
    bucket.saved = 1, fixture.read_bytes(), 0
    assert bucket(events((99, "end", "other", 0))) == []
    assert sorted(bucket(events((99, "end", "other", 1)))) == [f"k{t}" for t in (0, 1, 2, 5, 6, 7)]


if __name__ == "__main__":
    with (FIXTURES / f"v{sys.argv[1]}").open("xb") as file:
        file.write(stored_bucket().saved[1])


def test_every_bucket_comes_to_the_same_verdict_on_a_bad_clock_and_a_poison_row():
    query = spectre.compile(TIMED_OUT.format(10).replace("'order'", "'order' AND 1 / part > 0"))
    names = [f"k{number}" for number in range(12)]

    def orders(time, part=1):
        return events(*((time, who, "order", part) for who in names))

    buckets = Buckets(4, orders(0).schema, lateness=1)
    assert not buckets(query, pa.concat_tables([orders(0), orders(1, part=0)[:1]]))
    with pytest.raises(spectre.DataError, match="division by zero"):
        copy.deepcopy(buckets)(query, orders(3))
    buckets.options = Lateness(1, max_ahead=100)
    rows = buckets(query, pa.concat_tables([orders(10**9)[:1], orders(3)]), on_error="skip")
    assert sorted((row["late"]["ts"], row["reason"][:16]) for row in rows) == [
        (1, "division by zero"),
        (10**9, "it is too far ah"),
    ]
    assert not buckets(query, orders(500)[:5], on_error="skip")
    rows = buckets(query, orders(501)[:5], on_error="skip")
    assert len(rows) == 24 and {row["reason"] for row in rows} == {None}
