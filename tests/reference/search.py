"""The search from one start row: plain backtracking, with no memory of what has failed.

Conditions are evaluated lazily, so this file also defines which errors are reached.
"""

from itertools import takewhile

from tests.reference.expressions import Binding
from tests.reference.outcomes import UndecidedError
from tests.reference.pattern import options


class Search:
    def __init__(self, partition, window, start):
        self.partition = partition
        self.window = window
        self.start = start
        self.bound = []
        self.last_match = None

    def run(self):
        """Reports every match to the partition, and returns the last one, or None."""
        self._continue_at(self.partition.entry)
        return self.last_match

    def _continue_at(self, point):
        """Whether a match comes of the rows bound so far."""
        position = self.bound[-1].row + 1 if self.bound else self.start
        at_end = position == len(self.partition.rows)
        offered = options(
            point,
            at_start=position == 0,
            at_end=None if at_end and self.partition.may_grow else at_end,
            has_having=self.partition.query.having is not None,
        )
        self.partition.budget.spend(len(offered))
        preferred = list(takewhile(_is_accept, offered))
        others = offered[len(preferred) :]
        variables = [option for option in others if not _is_accept(option)]
        adjacent = self.partition.query.contiguous or not self.bound
        try_variables = self._try_on_next_row if adjacent else self._try_on_earliest_rows
        return (
            any(self._accept(option, position) for option in preferred)
            or (bool(variables) and try_variables(variables, position))
            or any(self._accept(option, position) for option in others if _is_accept(option))
        )

    def _try_on_next_row(self, variables, position):
        row = next(self._visible_rows(position), None) if self.bound else self.start
        if row is None:
            return False
        for option in variables:
            variable = self._first_satisfied(option, row)
            if variable and self._bind(option, variable, row):
                return True
        return False

    def _try_on_earliest_rows(self, pending, position):
        for row in self._visible_rows(position):
            for option in list(pending):
                variable = self._first_satisfied(option, row)
                if variable:
                    pending.remove(option)
                    attempt = self._bind_each if option.point.kind == "each" else self._bind
                    if attempt(option, variable, row):
                        return True
            pending = [option for option in pending if not self._guard_fires(option, row)]
            if not pending:
                break
        return False

    def _bind(self, option, variable, row):
        if not self.bound:
            self.window.find_end()
        self.bound.append(Binding(row, variable, option.point.excluded))
        found = self._continue_at(option.point.after(variable))
        self.bound.pop()
        return found

    def _bind_each(self, option, variable, first_row):
        found = False
        for row in self._visible_rows(first_row):
            if self._holds(variable, row):
                found |= self._bind(option, variable, row)
                if self.window.is_full or any(self._is_consumed(bound.row) for bound in self.bound):
                    break
            # A row that fires the guard blocks every later B, so nothing could still consume it.
            if not self._is_consumed(row) and self._guard_fires(option, row):
                break
        return found

    def _accept(self, option, position):
        rest = self._visible_rows(position)
        if option.guards and any(self._guard_fires(option, row) for row in rest):
            return False
        if not self.partition.holds(self.partition.query.having, self.bound, self.start):
            return False
        self.last_match = list(self.bound)
        self.partition.report(self.last_match, self.start, self.window.period)
        self.window.matches += 1
        return True

    def _visible_rows(self, position):
        for row in range(position, self.window.end):
            if not self._is_consumed(row):
                yield row
        if self.window.is_open:
            raise UndecidedError

    def _is_consumed(self, row):
        return row in self.partition.consumed

    def _first_satisfied(self, option, row):
        return next((name for name in option.point.variables if self._holds(name, row)), None)

    def _guard_fires(self, option, row):
        return any(self._holds(guard, row) for guard in option.guards)

    def _holds(self, variable, row):
        condition = self.partition.query.defines.get(variable)
        return self.partition.holds(condition, [*self.bound, Binding(row, variable)])


def _is_accept(option):
    return option.point.kind == "accept"
