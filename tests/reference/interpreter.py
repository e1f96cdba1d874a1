"""A table in, rows out: partitioning, ordering and the choice of output columns."""

import sys
from contextlib import contextmanager

import pyarrow as pa

from tests.reference import pattern
from tests.reference.outcomes import Budget, EvaluationError
from tests.reference.partition import Partition
from tests.reference.syntax import parse

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_TIME = object()  # The key under which a row holds its first ORDER BY value as a number.


def run(sql, table, params=None, as_of=None, *, steps=None, skipped=None):
    """The output rows, as dicts: partitions in order of first appearance, matches as found.

    Raises `EvaluationError` where the rules reach an error, and `BudgetError` after `steps` steps.
    With a list `skipped`, an error counts as NULL instead, and its row is added to that.
    """
    partitions, names = prepare(parse(sql, params), table, as_of, Budget(steps))
    with room_to_recurse(len(table)):
        for partition in partitions:
            partition.skipped = skipped
            partition.run()
    return output_of(partitions, names)


def prepare(query, table, as_of, budget):
    """The partitions, in order and not yet evaluated, and the names of the output columns."""
    # An unquoted name is upper case by now, and finds a column in any spelling.
    spelling = {name.upper(): name for name in table.column_names}
    spelling |= {name: name for name in table.column_names}
    rows = [{key: row[name] for key, name in spelling.items()} for row in table.to_pylist()]

    if not query.measures and query.within.form != "row":
        query.measures = _default_measures([spelling[key[0]] for key in query.order_by[:1]])

    if as_of is not None or query.is_timed:
        column = table[spelling[query.order_by[0][0]]]
        for row, time in zip(rows, _as_numbers(column), strict=True):
            if time is None or time != time:
                raise EvaluationError("NULL or NaN in the column that windows are measured on")
            row[_TIME] = time
    if as_of is not None:
        (as_of,) = _as_numbers(pa.array([as_of]))
        rows = [row for row in rows if row[_TIME] < as_of]

    partitions = {}
    for row in rows:
        key = tuple(_sort_value(row[name]) for name in query.partition_by)
        partitions.setdefault(key, []).append(row)

    entry, prepared = pattern.build(query.pattern), []
    for members in partitions.values():
        _sort(members, query.order_by)
        times = [row.get(_TIME) for row in members]
        prepared.append(Partition(query, entry, members, times, as_of, budget))
    return prepared, _output_names(query, table.column_names, spelling)


def output_of(partitions, names):
    return [
        {name: measures[name] if name in measures else row[name] for name in names}
        for partition in partitions
        for row, measures in partition.output
    ]


def _default_measures(order):
    ends = [f'{end}("{name}") AS "{end}_{name}"' for name in order for end in ("first", "last")]
    measures = ["MATCH_NUMBER() AS match_number", *(f"FINAL {end}" for end in ends)]
    measures.append("FINAL COUNT(*) AS events")
    return parse(f"MEASURES {', '.join(measures)} PATTERN (A)", None).measures


def _output_names(query, inputs, spelling):
    keys = [spelling[name] for name in query.partition_by]
    if "ONE" in query.rows:
        names = [*keys, *query.measures]
    else:
        order = [spelling[name] for name, _, _ in query.order_by]
        names = list(dict.fromkeys([*keys, *order, *query.measures, *inputs]))
    outputs = {name.upper(): name for name in names} | {name: name for name in names}
    return [outputs[name] for name in query.select] or names


def _as_numbers(column):
    """Timestamps and dates count nanoseconds from the epoch."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()
    scale = _NANOSECONDS[column.type.unit]
    return [None if n is None else n * scale for n in column.cast(pa.int64()).to_pylist()]


def _sort_value(value):
    """NaN is one value, above all others."""
    return (1, 0) if value != value else (0, value)


def _sort(rows, order_by):
    """Stable, so ties keep their input order."""
    for name, descending, nulls_first in reversed(order_by):
        nulls = [row for row in rows if row[name] is None]
        others = [row for row in rows if row[name] is not None]
        others.sort(key=lambda row, name=name: _sort_value(row[name]), reverse=descending)
        rows[:] = nulls + others if nulls_first else others + nulls


@contextmanager
def room_to_recurse(rows):
    """The search takes a few frames for each bound row."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 5 * rows)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
