"""Graphs, each with its naive evaluation. Times are in ticks, and `n` makes a length of units."""

import operator
from itertools import accumulate, pairwise

from examples.flow.modules import time_weighted_average
from spectre import flow
from tests.flow import naive

KEY = "k.`y"
NATIVE = ["count", "sum", "mean", "min", "max"]
SQUARES = flow.Monoid(
    zero=0,
    lift=lambda row: (row["v"] or 0) ** 2,
    combine=operator.add,
    inverse=operator.neg,
    type="long",
)


def aggregates(*, in_python=True):
    names = NATIVE + ["median", "distinct_count"] * in_python
    found = {name: getattr(flow, name)("v") for name in names}
    return found | ({"squares": SQUARES} if in_python else {})


def aggregated(kind, a, b, events, *, in_python=True):
    for key, own in naive.by_key(events):
        for start, end, inside in naive.windows(kind, a, b, own):
            values = [event["v"] for event in inside]
            results = [
                sum((v or 0) ** 2 for v in values)
                if name == "squares"
                else naive.aggregate(name, values)
                for name in aggregates(in_python=in_python)
            ]
            yield (key, start, end, *results)


class Cases:
    """Each public method gives a flow and its rows."""

    def __init__(self, source, events, length, unit):
        self._n, self._unit = length, unit
        self._lives, self._life_rows = source(end="e").key_by(KEY), events
        self._points = source().key_by(KEY).select("v")
        self._rows = naive.as_points(events)

    def _windows(self, kind, a=None, b=None, *, lives=False, in_python=True):
        sizes = [x if kind == "counted" else self._n(x) for x in (a, b) if x]
        options = {"reset": sizes.pop()} if kind == "landmark" and b else {}
        source, rows = (self._lives, self._life_rows) if lives else (self._points, self._rows)
        a, b = (x if kind == "counted" else x and x * self._unit for x in (a, b))
        windows = source.window(getattr(flow, kind)(*sizes, **options))
        found = windows.aggregate(**aggregates(in_python=in_python))
        return found, aggregated(kind, a, b, rows, in_python=in_python)

    def tumbling(self):
        return self._windows("hopping", 5, 5, in_python=False)

    def hopping(self):
        return self._windows("hopping", 6, 4)

    def hopping_with_gaps(self):
        return self._windows("hopping", 2, 5, in_python=False)

    def hopping_in_levels(self):
        return self._windows("hopping", 40, 2)

    def hopping_in_blocks(self):
        return self._windows("hopping", 30, 2, in_python=False)

    def hopping_in_blocks_and_levels(self):
        return self._windows("hopping", 98, 1, in_python=False)

    def hopping_lifetimes(self):
        return self._windows("hopping", 6, 2, lives=True, in_python=False)

    def landmark(self):
        return self._windows("landmark", 4)

    def landmark_lifetimes(self):
        return self._windows("landmark", 3, 12, lives=True)

    def counted(self):
        return self._windows("counted", 4, 3)

    def sliding(self):
        return self._windows("sliding", 7)

    def snapshot(self):
        return self._windows("snapshot", lives=True)

    def _joined(self, within, holds):
        pairs = self._points.filter("v > 2").join(self._points.filter("v < 5"), within)
        rows = [row for row in self._rows if row["v"] is not None and row["k"] is not None]
        return pairs, [
            (a["k"], a["t"], a["v"], b["t"], b["v"], max(a["t"], b["t"]))
            for a in rows
            for b in rows
            if a["k"] == b["k"] and a["v"] > 2 and b["v"] < 5 and holds(a["t"], b["t"])
        ]

    def tumbling_join(self):
        size = 6 * self._unit
        return self._joined(flow.tumbling(self._n(6)), lambda a, b: a // size == b // size)

    def band_join_counted(self):
        band = flow.band(before=self._n(2), after=self._n(5))
        pairs, rows = self._joined(band, lambda a, b: -2 * self._unit <= b - a <= 5 * self._unit)
        rows = [{"k": row[0], "t": row[-1], "v": row[2]} for row in rows]
        totals = pairs.window(flow.tumbling(self._n(4))).aggregate(**aggregates(in_python=False))
        return totals, aggregated("hopping", 4 * self._unit, 4 * self._unit, rows, in_python=False)

    def union_scanned(self):
        def running(total, row):
            return total * 2 % 101 + row["v"], [{"total": total}]

        doubled = self._points.map(lambda row: {"v": 2 * (row["v"] or 0)}, "v long")
        both = self._points.filter("v > 0").union(doubled)
        rows = [row for row in self._rows if (row["v"] or 0) > 0]
        rows += [row | {"v": 2 * (row["v"] or 0)} for row in self._rows]
        expected = []
        for key, own in naive.by_key(rows):
            totals = accumulate(own, lambda total, row: running(total, row)[0], initial=0)
            expected += [(key, row["t"], total) for row, total in zip(own, totals, strict=False)]
        return both.sort().scan(running, initial=0, schema="total long"), expected

    def folded(self):
        def step(total, squares):
            return total + squares, [{"total": total + squares}]

        found = self._points.fold(SQUARES, step, every=self._n(8), initial=0, schema="total long")
        windows = aggregated("landmark", 8 * self._unit, None, self._rows)
        return found, [(key, end - 8 * self._unit, end, x[-1]) for key, _, end, *x in windows]

    def matched(self):
        """The order is that at the sort, whatever is selected after it."""
        query = """PARTITION BY "k.`y" ORDER BY t MEASURES B.t AS t, B.w AS w
        AFTER MATCH SKIP TO NEXT ROW PATTERN (A B) DEFINE B AS w < A.w"""
        return self._points.sort().select(w="-v").match(query), [
            (key, b["t"], -b["v"])
            for key, own in naive.by_key(self._rows)
            for a, b in pairwise(own)
            if None not in (a["v"], b["v"]) and b["v"] > a["v"]
        ]

    def time_weighted(self):
        steps = self._points.filter("v IS NOT NULL").sort().until_next(at_most=self._n(6))
        found = steps.window(flow.tumbling(self._n(10))).aggregate(
            average=time_weighted_average("v"), n=flow.count()
        )
        size, expected = 10 * self._unit, []
        for key, own in naive.by_key([row for row in self._rows if row["v"] is not None]):
            lives = naive.until_next(own, 6 * self._unit)
            for start, end, inside in naive.windows("hopping", size, size, lives):
                times = range(start, end, self._unit)
                values = [x["v"] for t in times for x in inside if x["t"] <= t < x["e"]]
                expected.append((key, start, end, sum(values) / len(values), len(inside)))
        return found, expected

    def operator_then_snapshots(self):
        def positive(events, window):
            return [x._replace(row={"v": x.row["v"]}) for x in events if (x.row["v"] or 0) > 0]

        module = flow.UserOperator(positive, "v long", timed=True, output="clipped")
        pieces = self._lives.window(flow.hopping(self._n(6), self._n(4))).apply(module)
        rows = [
            x | dict(zip("te", naive.clipped(x, start, end, "full"), strict=True))
            for _, own in naive.by_key(self._life_rows)
            for start, end, inside in naive.windows("hopping", 6 * self._unit, 4 * self._unit, own)
            for x in inside
            if (x["v"] or 0) > 0
        ]
        found = pieces.window(flow.snapshot()).aggregate(**aggregates())
        return found, aggregated("snapshot", None, None, rows)


NAMES = [name for name in vars(Cases) if not name.startswith("_")]
