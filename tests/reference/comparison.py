"""Whether two results are the same, as far as the language defines a result."""

import math
from decimal import Decimal
from itertools import zip_longest

ERROR = "an evaluation error"
"""Stands for the result of a run that raises one."""


def difference(expected, actual, partition_by=()):
    """The first difference in words, or None. Partitions may come in any order, their rows not."""
    if ERROR in (expected, actual):
        described = [rows if rows == ERROR else f"{len(rows)} rows" for rows in (expected, actual)]
        return None if expected == actual else "expected {}, got {}".format(*described)
    expected, actual = partitions(expected, partition_by), partitions(actual, partition_by)
    for key in expected | actual:
        pairs = zip_longest(expected.get(key, []), actual.get(key, []))
        for number, (wanted, got) in enumerate(pairs, start=1):
            if not same(wanted, got):
                return f"row {number} of partition {key}:\n  expected {wanted}\n  got      {got}"
    return None


def partitions(rows, partition_by):
    grouped = {}
    for row in rows:
        grouped.setdefault(tuple(row.get(name) for name in partition_by), []).append(row)
    return grouped


def same(left, right):
    """Columns count with their order. Floats may differ by the rounding of another formula."""
    if isinstance(left, dict) and isinstance(right, dict):
        return list(left) == list(right) and same(list(left.values()), list(right.values()))
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, float | Decimal) and isinstance(right, float | Decimal):
        both_nan = math.isnan(left) and math.isnan(right)
        return both_nan or math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-9)
    return left == right and _kind(left) is _kind(right)


def _kind(value):
    return type(value) if isinstance(value, int | float) else None
