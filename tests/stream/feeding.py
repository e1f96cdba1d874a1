"""Ways to feed a table to a stream, and the check that what comes out is the batch result."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pyarrow as pa

import spectre
from spectre.engine.arrow import fetch

TICKS = {"t": timedelta(seconds=1), "day": timedelta(days=1), "pos": 0.25, "tick": 1}
"""One step of each clock of the generated tables."""


def picked(table, rows):
    rows = pa.array(rows, pa.int64())
    return pa.Table.from_arrays([fetch(c, rows) for c in table.columns], schema=table.schema)


def delayed(rng, table, most_ticks):
    """In the order of arrival, if each event takes up to so many ticks."""
    arrivals = [tick + rng.uniform(0, most_ticks) for tick in table["tick"].to_pylist()]
    return picked(table, sorted(range(len(table)), key=arrivals.__getitem__))


def split(rng, table):
    """Into single events, a few at a time, or a few large batches; some are empty."""
    mean = rng.pick(1, 3, 10, 60)
    cuts = (
        range(len(table)) if mean == 1 else rng.choices(range(len(table) + 1), k=len(table) // mean)
    )
    return [table[start:end] for start, end in pairwise([0, *sorted(cuts), len(table)])]


def feed(query, stream, batches, *, restores=lambda: False):
    """The rows of every push and of the close. `restores` says when to go through a snapshot."""
    rows = []
    for batch in batches:
        rows += stream.push(batch).to_pylist()
        if restores():
            stream = query.restore(stream.snapshot())
    return rows + stream.close().to_pylist()


def bag(rows):
    return Counter(map(repr, rows))


def net(changes):
    """What the changes of a repairing stream add up to. A retraction must follow its row."""
    total = Counter()
    for row in changes:
        change = row.pop("change")
        total[repr(row)] += change
        assert change in (-1, 1)
        assert total[repr(row)] >= 0, f"{row} is retracted, but never came out"
    return +total


def batch_rows(query, table):
    """Or None, if the run raises."""
    try:
        return query.run(table).to_pylist()
    except spectre.DataError:
        return None
