"""The windows of a partition, in the order in which they open."""

from bisect import bisect_left
from datetime import date, datetime, time, timedelta

from tests.reference.expressions import Binding, Evaluator


class Window:
    """The rows from `first` up to `end`. `end` and `is_open` exist once `find_end` has run."""

    def __init__(self, partition, first, opening_time=None):
        self.partition = partition
        self.within = partition.query.within
        self.first = first
        self.opening_time = opening_time
        self.end = self.is_open = None
        self.matches = 0
        self.period = 1

    @property
    def is_full(self):
        return self.matches == self.within.limit

    def begin_next_period(self):
        if self.is_full or self.period == self.within.periods:
            return False
        self.period, self.end = self.period + 1, None
        return True

    def find_end(self):
        """Apart from the constructor, because only an evaluated window reaches BEFORE or UNTIL."""
        if self.end is not None:
            return
        self.end, is_closed = self._end_by_size()
        if (deadline := self._deadline()) is not None:
            times, as_of = self.partition.times, self.partition.as_of
            end = next((r for r in range(self.first + 1, self.end) if times[r] >= deadline), None)
            is_closed |= end is not None or (as_of is not None and deadline <= as_of)
            self.end = end or self.end
        if self.within.until is not None:
            for row in range(self.first + 1, self.end):
                if self.partition.holds(self.within.until, [Binding(row, None)]):
                    self.end, is_closed = row + 1, True
                    break
        self.is_open = self.partition.may_grow and not is_closed

    def _deadline(self):
        """In the unit of `Partition.times`, or None."""
        if self.within.before is None:
            return None
        evaluator = Evaluator(self.partition, [Binding(self.first, None)])
        value = self.partition.value(evaluator, self.within.before, self.first)
        if not isinstance(value, date):
            return value
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1) * 1000

    def _end_by_size(self):
        partition, size = self.partition, self.within.size
        count = len(partition.rows)
        if size is None:
            return count, False
        if size.in_events:
            return min(self.first + size.amount, count), self.first + size.amount <= count
        opening = partition.times[self.first] if self.opening_time is None else self.opening_time
        closing = opening + self.period * length_of(size)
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
    length, hop = length_of(within.size), length_of(within.opening)
    multiples = set()
    for now in partition.times:
        nearby = range(int((now - length) // hop), int(now // hop) + 2)
        partition.budget.spend(len(nearby) // 8)
        multiples.update(n for n in nearby if n * hop <= now < n * hop + length)
    return [
        Window(partition, bisect_left(partition.times, n * hop), n * hop) for n in sorted(multiples)
    ]


def length_of(size):
    """In the unit of `Partition.times`."""
    if isinstance(size.amount, timedelta):
        return size.amount // timedelta(microseconds=1) * 1000
    return size.amount
