"""Synthetic tables of events, all with the same columns.

id                   unique, ascending
k                    a partition key, sometimes NULL
t, day, pos, tick    one clock that has ties and gaps and may be negative: in seconds, in days,
                     in quarters as a float, and as an integer
kind                 'a' to 'e'; dense, sparse or in long runs
v, x, s, ok          an integer, a float, a string and a boolean, with NULLs

Floats are multiples of 1/4, so that their sums are exact in any order.
"""

from itertools import accumulate, pairwise

import pyarrow as pa

from tests import older

KINDS = "abcde"
WORDS = ["", "a", "ab", "Abc", "b_c", " pad ", "50%", "it's", "née", "a longer word, stored apart"]


def random_table(rng, rows):
    steps = rng.pick([0, 1, 1, 2, 3], [1], [0, 0, 0, 1, 4], [1] * 12 + [0, 2, 40])
    start = rng.pick(0, 17, -150, -5000, 19_000)
    ticks = list(accumulate((rng.choice(steps) for _ in range(rows)), initial=start))[1:]
    keys = rng.pick([0, 1], [0, 0, 0, 0, 0, 1], [3, -1, None], [0, 1, 2, 3, 4])
    null_share = rng.pick(0, 0.03, 0.15)

    def with_nulls(values, arrow_type):
        return pa.array([None if rng.maybe(null_share) else v for v in values], arrow_type)

    return pa.table(
        {
            "id": pa.array(range(rows), pa.int64()),
            "k": pa.array(rng.choices(keys, k=rows), pa.int64()),
            "t": pa.array(ticks, pa.timestamp("s")),
            "day": pa.array(ticks, pa.date32()),
            "pos": pa.array([tick / 4 for tick in ticks], pa.float64()),
            "tick": pa.array(ticks, pa.int64()),
            "kind": pa.array(_kinds(rng, rows), pa.string()),
            "v": with_nulls(_levels(rng, rows), pa.int64()),
            "x": with_nulls([(level - 3) / 4 for level in _levels(rng, rows)], pa.float64()),
            "s": with_nulls(rng.choices(WORDS, k=rows), pa.string()),
            "ok": with_nulls([rng.maybe(0.6) for _ in range(rows)], pa.bool_()),
        }
    )


def shuffled(rng, table):
    return table.take(pa.array(rng.sample(range(len(table)), len(table)), pa.int64()))


def random_layout(rng, table):
    """The same values in other Arrow types, each column sliced and cut into its own chunks."""
    types = {
        "k": [pa.int8(), pa.int32()],
        "t": [pa.timestamp(unit) for unit in ("ms", "us", "ns")],
        "tick": [pa.int32()],
        "kind": [pa.large_string(), older.STRING_VIEW],
        "v": [pa.int8(), pa.uint8(), pa.int16(), pa.int32(), pa.uint32()],
        "s": [pa.large_string(), older.STRING_VIEW],
    }
    columns = {}
    for name in table.column_names:
        values = table[name].combine_chunks()
        encoded = pa.types.is_string(values.type) and rng.maybe(0.35)
        if not encoded and name in types and rng.maybe(0.3):
            values = values.cast(rng.choice(types[name]))
        padding = values[: rng.pick(0, 0, 1, 3, 8, 67)]
        values = pa.concat_arrays([padding, values])[len(padding) :]
        cuts = sorted(rng.randint(0, len(values)) for _ in range(rng.pick(0, 0, 1, 2, 6)))
        chunks = [values[start:end] for start, end in pairwise([0, *cuts, len(values)])]
        columns[name] = pa.chunked_array([c.dictionary_encode() if encoded else c for c in chunks])
    return pa.table(columns)


def _kinds(rng, rows):
    kinds = []
    while len(kinds) < rows:
        stretch = rng.weighted({"dense": 6, "short runs": 2, "sparse": 2, "one run": 1})
        if stretch == "dense":
            kinds += rng.choices([*KINDS, None], [10, 10, 8, 5, 3, 0.5], k=rng.randint(20, 120))
        elif stretch == "short runs":
            for _ in range(12):
                kinds += rng.choice(KINDS) * rng.randint(1, 6)
        elif stretch == "sparse":
            kinds += rng.choices(KINDS, [1, 1, 1, 1, 60], k=rng.randint(40, 150))
        else:
            kinds += rng.choice(KINDS) * rng.randint(20, 140)
    return kinds[:rows]


def _levels(rng, rows):
    """From 0 to 9: independent, or a walk with rises and falls."""
    if rng.maybe(0.6):
        return [rng.randrange(10) for _ in range(rows)]
    return [level % 10 for level in accumulate(rng.pick(-1, 0, 1, 1) for _ in range(rows))]
