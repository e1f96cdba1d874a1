"""One partition: its windows one after another, what they consume, and the rows that come out."""

from contextlib import suppress

from tests.reference.expressions import Evaluator
from tests.reference.outcomes import EvaluationError, UndecidedError
from tests.reference.search import Search
from tests.reference.windows import length_of, windows_of


class Partition:
    """`times` is the first ORDER BY column as numbers, and `as_of` a number on the same scale."""

    def __init__(self, query, entry, rows, times, as_of, budget):
        self.query = query
        self.entry = entry
        self.rows = rows
        self.times = times
        self.as_of = as_of
        self.may_grow = as_of is not None
        self.budget = budget
        self.consumed = set()
        self.match_number = 1
        self.period = None
        self.next_start = 0
        self.furthest_matched = -1
        self.output = []
        self.skipped = None

    def run(self):
        """Fills `output` with (input row, measures)."""
        windows_interact = self.windows_interact()
        for window in windows_of(self):
            try:
                self.evaluate(window)
            except UndecidedError:
                if windows_interact:
                    break

    def evaluate(self, window):
        if self.query.within.form in ("every", "when"):
            self._search_from_each_row(window)
        else:
            self._search_from_first_row(window)

    def windows_interact(self):
        """Whether an undecided window holds back the later ones."""
        starts_anywhere = self.query.within.form in ("every", "when")
        return (
            self.query.consume != "NONE"
            or (not starts_anywhere and self.query.skip[0] != "next_row")
            or self.query.calls("MATCH_NUMBER")
            or "UNMATCHED" in self.query.rows
        )

    def holds(self, condition, bound, row=None):
        self.budget.spend(1 + len(bound) // 32)
        row = bound[-1].row if row is None else row
        return condition is None or self.value(Evaluator(self, bound), condition, row) is True

    def value(self, evaluator, expression, row):
        try:
            return evaluator.value(expression)
        except EvaluationError as error:
            return self.fail(error, row)

    def fail(self, error, row):
        if self.skipped is None:
            raise error
        self.skipped.append(self.rows[row])

    def report(self, match, start, period):
        self.period = period
        with suppress(UndecidedError):  # A measure that waits leaves the match itself decided.
            self.output += self._rows_of(match, start)
        self.match_number += 1
        for bound in match:
            self.furthest_matched = max(self.furthest_matched, bound.row)
            if self.query.consumes(bound.variable):
                self.consumed.add(bound.row)

    def _search_from_first_row(self, window):
        start = window.first
        found = False
        if start >= self.next_start and start not in self.consumed:
            while (match := Search(self, window, start).run()) is not None:
                found, self.next_start = True, self._start_after(match, start)
                if not window.begin_next_period():
                    break
        if not found and "UNMATCHED" in self.query.rows and start > self.furthest_matched:
            self.output.append((self.rows[start], dict.fromkeys(self.query.measures)))

    def _search_from_each_row(self, window):
        window.find_end()
        start = window.first
        while start < window.end:
            match = None if start in self.consumed else Search(self, window, start).run()
            if window.is_full:
                return
            start = start + 1 if match is None else self._start_after(match, start)
        if window.is_open:
            raise UndecidedError

    def _start_after(self, match, start):
        kind, name = self.query.skip
        if not match or kind == "next_row":
            return start + 1
        if kind == "past_last_row":
            return match[-1].row + 1
        if kind == "for_time":
            last, count = match[-1].row, len(self.rows)
            quiet_until = self.times[last] + length_of(name)
            return next((r for r in range(last + 1, count) if self.times[r] >= quiet_until), count)
        rows = [bound.row for bound in match if self.query.covers(name, bound.variable)]
        target = rows and (rows[0] if kind == "to_first" else rows[-1])
        if not rows or target == start:
            self.fail(EvaluationError(f"there is no row of {name} to skip to but the first"), start)
            return start + 1
        return target

    def _rows_of(self, match, start):
        if "ONE" in self.query.rows:
            return [(self.rows[start], self._measures(match, len(match), start))]
        if not match:
            return (
                []
                if "OMIT" in self.query.rows
                else [(self.rows[start], self._measures([], 0, start))]
            )
        return [
            (self.rows[bound.row], self._measures(match, running, bound.row))
            for running, bound in enumerate(match, start=1)
            if not bound.excluded
        ]

    def _measures(self, match, running, row):
        self.budget.spend(len(self.query.measures) * (1 + len(match) // 32))
        evaluator = Evaluator(self, match, running)
        return {
            name: self.value(evaluator, measure, row)
            for name, measure in self.query.measures.items()
        }
