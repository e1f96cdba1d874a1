"""The windows of a partition, in the order in which they open."""

from bisect import bisect_left
from datetime import timedelta

from tests.reference.expressions import Binding


class Window:
    """The rows from `first` up to `end`. `end` and `is_open` exist once `find_end` has run."""

    def __init__(self, partition, first, opening_time=None):
        self.partition = partition
        self.within = partition.query.within
        self.first = first
        self.opening_time = opening_time
        self.end = self.is_open = None
        self.matches = 0

    @property
    def is_full(self):
        return self.matches == self.within.limit

    def find_end(self):
        """Apart from the constructor, because UNTIL is reached only in an evaluated window."""
        if self.end is not None:
            return
        self.end, is_closed = self._end_by_size()
        if self.within.until is not None:
            for row in range(self.first + 1, self.end):
                if self.partition.holds(self.within.until, [Binding(row, None)]):
                    self.end, is_closed = row + 1, True
                    break
        self.is_open = self.partition.may_grow and not is_closed

    def _end_by_size(self):
        partition, size = self.partition, self.within.size
        count = len(partition.rows)
        if size is None:
            return count, False
        if size.in_events:
            return min(self.first + size.amount, count), self.first + size.amount <= count
        opening = partition.times[self.first] if self.opening_time is None else self.opening_time
        closing = opening + _length(size)
        end = bisect_left(partition.times, closing)
        return end, partition.may_grow and closing <= partition.as_of


def windows_of(partition):
    within, rows = partition.query.within, range(len(partition.rows))
    if within.form == "when":
        opening_rows = [
            row for row in rows if partition.holds(within.opening, [Binding(row, None)])
        ]
        return [Window(partition, row) for row in opening_rows]
    if within.form != "every":
        # With FROM A, a window at a row that does not satisfy A finds nothing.
        return [Window(partition, row) for row in rows]
    if within.size.in_events:
        return [Window(partition, row) for row in rows[:: within.opening.amount]]
    length, hop = _length(within.size), _length(within.opening)
    multiples = set()
    for time in partition.times:
        nearby = range(int((time - length) // hop), int(time // hop) + 2)
        partition.budget.spend(len(nearby) // 8)
        multiples.update(n for n in nearby if n * hop <= time < n * hop + length)
    return [
        Window(partition, bisect_left(partition.times, n * hop), n * hop) for n in sorted(multiples)
    ]


def _length(size):
    """In the unit of `Partition.times`."""
    if isinstance(size.amount, timedelta):
        return size.amount // timedelta(microseconds=1) * 1000
    return size.amount
