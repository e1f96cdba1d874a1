"""Every kind of window and module against its definition, under any arrival. No Spark."""

import random
from collections import Counter

import pytest

from spectre import DataError, flow
from spectre.flow.aggregate.evaluators import Calling, Native, Reducing
from spectre.flow.aggregate.holistic import Bag, Distinct
from spectre.flow.aggregate.sweep import Stamping, Sweep, evicts
from spectre.flow.graph.ordered import UntilNext
from spectre.flow.runtime import checkpoints
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.events import Item
from spectre.flow.runtime.keyed import END_OF_TIME, Bucket, run_sorted
from tests.flow import naive

AXIS = Axis("bigint")
KINDS = ["hopping", "counted", "sliding", "landmark", "snapshot"]
ALGEBRAS = {name: Native(name) for name in ("sum", "min", "max")}
ALGEBRAS |= {"median": Bag("median"), "distinct_count": Distinct()}


class Lifetimes:
    def __init__(self):
        self.held = []

    def add(self, event):
        self.held.append(event[1:])

    def remove(self, event):
        self.held.remove(event[1:])

    def result(self, window):
        return tuple(sorted(self.held)), tuple(window)


def random_case(kind, seed):
    chance = random.Random(seed)
    events = naive.random_events(chance, chance.randint(1, 25), ["a", None], chance.choice([5, 60]))
    events = events if seed % 2 else naive.as_points(events)
    a, b = chance.randint(1, 7), chance.randint(1, 7)
    if kind == "landmark":
        b = chance.choice([None, a * b])
        window = flow.landmark(a, reset=b)
    else:
        window = getattr(flow, kind)(*[a, b][: {"sliding": 1, "snapshot": 0}.get(kind, 2)])
    keyed = naive.by_key(events)
    windows = [(key, *each) for key, own in keyed for each in naive.windows(kind, a, b, own)]
    return chance, events, window._grid(AXIS), windows


def item(event):
    parts = {"v": event["v"]}
    return Item(event["k"], event["t"], False, event, naive.end_of(event), parts)


def check(operator, chance, events, expected, *, is_purged=False):
    """In batch, and as a stream that is saved and restored after every batch."""
    items = [item(event) for _, own in naive.by_key(events) for event in own]
    assert Counter(run_sorted(operator, items, chunk=chance.randint(1, 9))) == Counter(expected)
    lateness, bucket, found, latest = chance.choice([0, 3, 100]), Bucket(), [], -99
    arriving = naive.shuffled(chance, events, lateness)
    while arriving:
        cut = chance.randint(1, 6)
        batch, arriving = arriving[:cut], arriving[cut:]
        latest = max(latest, *(event["t"] for event in batch))
        found += bucket.advance(operator, map(item, batch), latest - lateness - 1)
        bucket = checkpoints.load(checkpoints.VERSION, checkpoints.save(bucket, operator), operator)
    for progress in [*range(latest - 3, latest + 20, 2), END_OF_TIME]:
        found += bucket.advance(operator, [], progress)
    assert Counter(found) == Counter(expected)
    assert not (is_purged and bucket.states)


@pytest.mark.parametrize("kind", KINDS)
def test_aggregates_and_modules(kind):
    for seed in range(200):
        chance, events, grid, windows = random_case(kind, seed)
        lives, clip = "e" in events[0], chance.choice(["none", "left", "right", "full"])
        leaves = evicts(grid, lives)
        modules = [
            flow.UserAggregate(lambda rows: tuple(row["v"] for row in rows), "string"),
            flow.UserAggregate(Lifetimes, "string", timed=True, clip=clip),
            flow.UserAggregate(
                lambda all, _: tuple(x[1:] for x in all), "string", timed=True, clip=clip
            ),
        ]
        evaluators = [Reducing("v", algebra, False, leaves) for algebra in ALGEBRAS.values()]
        evaluators += [Calling(module, AXIS, lives, leaves) for module in modules]
        expected = []
        for key, start, end, inside in windows:
            values = tuple(event["v"] for event in inside)
            lifetimes = tuple(naive.clipped(event, start, end, clip) for event in inside)
            built_in = [naive.aggregate(name, values) for name in ALGEBRAS]
            running = tuple(sorted(lifetimes)), (start, end)
            expected.append((key, start, end, *built_in, values, running, lifetimes))
        is_purged = kind == "snapshot" or grid.longest is not None
        check(Sweep(grid, evaluators, leaves), chance, events, expected, is_purged=is_purged)


@pytest.mark.parametrize("output", ["aligned", "clipped", "stamped"])
def test_operators_are_stamped(output):
    def earlier(events, window):
        return [flow.Event({"v": x.row["v"]}, x.start - 2, x.end - 1) for x in events]

    operator = flow.UserOperator(earlier, "v long", timed=True, output=output)
    for seed in range(150):
        chance, events, grid, windows = random_case(KINDS[seed % 5], seed)
        expected = []
        for key, start, end, inside in windows:
            for event in inside:
                moved = {"t": event["t"] - 2, "e": naive.end_of(event) - 1}
                life = naive.clipped(moved, start, end, "full" if output == "clipped" else "none")
                life = (start, end) if output == "aligned" else life
                expected += [(key, start, end, *life, event["v"])] * (life[0] < life[1])
        leaves = evicts(grid, "e" in events[0])
        calling = Calling(operator, AXIS, "e" in events[0], leaves)
        check(
            Stamping(grid, [calling], leaves, AXIS, ["v"], True, output), chance, events, expected
        )


def test_an_event_lives_until_the_next():
    for seed in range(200):
        chance, events, *_ = random_case("snapshot", 2 * seed)
        longest = chance.randint(1, 9)
        lives = [x for _, own in naive.by_key(events) for x in naive.until_next(own, longest)]
        expected = [(x["k"], x["t"], x["e"], x["v"]) for x in lives]
        check(UntilNext(longest, ["v"]), chance, events, expected, is_purged=True)


@pytest.mark.parametrize(
    ("result", "fault"),
    [
        (None, "gives a list of rows"),
        ([{"v": 1}], "gives flow.Event"),
        ([flow.Event({"w": 1}, 0)], "not a dict of v"),
        ([flow.Event({"v": 1}, 3, 3)], "must end after"),
        ([flow.Event({"v": 1}, "noon")], "is no time"),
    ],
)
def test_wrong_output_is_explained(result, fault):
    calling = Calling(flow.UserOperator(lambda *_: result, "v long", timed=True), AXIS, False, True)
    sweep = Stamping(flow.snapshot()._grid(AXIS), [calling], True, AXIS, ["v"], True, "stamped")
    with pytest.raises(DataError, match=fault):
        list(run_sorted(sweep, [item({"k": 1, "t": 0, "v": 1})]))
