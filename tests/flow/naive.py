"""Windows and aggregates by their definitions. An event is a dict with its start t and end e."""

import statistics
from itertools import pairwise


def in_order(events):
    return sorted(events, key=lambda x: [(v is not None, v) for v in (x["t"], *x.values())])


def by_key(events, key="k"):
    keys = {event[key] for event in events}
    return [(each, in_order([x for x in events if x[key] == each])) for each in keys]


def end_of(event):
    return event.get("e", event["t"] + 1)


def windows(kind, a, b, events):
    """The start, the end and the events of each window of one key."""
    starts = sorted({event["t"] for event in events})
    if kind == "counted":
        runs = [events[at : at + a] for at in range(0, len(events) - a + 1, b)]
        return [(run[0]["t"], run[-1]["t"] + 1, run) for run in runs]
    if kind == "hopping":
        first = (starts[0] - a) // b * b
        spans = [(at, at + a) for at in range(first, max(map(end_of, events)), b)]
    elif kind == "sliding":
        spans = [(t + 1 - a, t + 1) for t in starts]
    elif kind == "landmark":
        spans = {(t // b * b if b else starts[0] // a * a, t // a * a + a) for t in starts}
    else:
        spans = pairwise(sorted({*starts, *map(end_of, events)}))
    found = [(s, e, [x for x in events if x["t"] < e and end_of(x) > s]) for s, e in sorted(spans)]
    return [window for window in found if window[2]]


def aggregate(function, values):
    values = [value for value in values if value is not None]
    if function in ("count", "distinct_count"):
        return len(values if function == "count" else set(values))
    plain = {"sum": sum, "min": min, "max": max}
    plain |= {"mean": statistics.fmean, "median": statistics.median}
    return plain[function](values) if values else None


def clipped(event, start, end, clip):
    return (
        max(event["t"], start) if clip in ("left", "full") else event["t"],
        min(end_of(event), end) if clip in ("right", "full") else end_of(event),
    )


def until_next(events, at_most):
    nexts = [event["t"] for event in events[1:]] + [events[-1]["t"] + at_most]
    lives = [x | {"e": min(t, x["t"] + at_most)} for x, t in zip(events, nexts, strict=True)]
    return [event for event in lives if event["e"] > event["t"]]


def random_events(chance, count, keys, span):
    return [
        {
            "k": chance.choice(keys),
            "t": (t := chance.randrange(-10, span)),
            "v": chance.choice([None, *range(-3, 9)]),
            "e": t + chance.choice([1, 2, 3, 5, 13]),
        }
        for _ in range(count)
    ]


def as_points(events):
    return [{name: value for name, value in event.items() if name != "e"} for event in events]


def shuffled(chance, events, lateness):
    """No event comes more than `lateness` behind the latest before it."""
    return sorted(events, key=lambda event: event["t"] + chance.uniform(0, lateness + 0.999))
