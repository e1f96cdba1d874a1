"""The value of an expression on a match, or on a part of one.

Navigation is pushed down: PREV, NEXT, FIRST and LAST only change the `Place` at which the column
references below them are read. So `PREV(COALESCE(v, 0))` is 0 on a partition's first row.
"""

from itertools import islice
from typing import NamedTuple

from tests.reference.functions import AGGREGATES, apply
from tests.reference.outcomes import UndecidedError


class Binding(NamedTuple):
    row: int
    variable: str | None
    excluded: bool = False


class Place(NamedTuple):
    from_first: bool = False
    offset: int = 0  # among the rows of the variable
    final: bool = False
    step: int = 0  # over the rows of the input
    row: int | None = None  # set inside an aggregate


CURRENT = Place()


class Evaluator:
    """`bound` is the match so far. RUNNING sees the first `running` of its rows."""

    def __init__(self, partition, bound, running=None):
        self.partition = partition
        self.covers = partition.query.covers
        self.bound = bound
        self.running = len(bound) if running is None else running

    def value(self, node, place=CURRENT):
        return getattr(self, node.data)(place, *node.children)

    def literal(self, _place, value):
        return value

    def column(self, place, variable, name):
        row = self._locate(variable, place)
        return None if row is None else self.partition.rows[row][name]

    def operator(self, place, left, symbol, right):
        return apply(symbol.value, self.value(left, place), self.value(right, place))

    def negative(self, place, _sign, operand):
        return apply("NEGATIVE", self.value(operand, place))

    def negation(self, place, operand):
        return apply("NOT", self.value(operand, place))

    def both(self, place, *operands):
        return _connect(False, (self.value(operand, place) for operand in operands))

    def either(self, place, *operands):
        return _connect(True, (self.value(operand, place) for operand in operands))

    def between(self, place, operand, negated, low, high):
        value, low, high = (self.value(node, place) for node in (operand, low, high))
        return _negate(
            negated, _connect(False, [apply(">=", value, low), apply("<=", value, high)])
        )

    def in_list(self, place, operand, negated, *items):
        value = self.value(operand, place)
        is_parameter = not hasattr(items[0], "children")
        values = items[0] if is_parameter else [self.value(item, place) for item in items]
        return _negate(negated, _connect(True, (apply("=", value, item) for item in values)))

    def like(self, place, text, negated, pattern):
        return _negate(negated, apply("LIKE", self.value(text, place), self.value(pattern, place)))

    def is_null(self, place, operand, negated):
        return _negate(negated, self.value(operand, place) is None)

    def is_distinct(self, place, left, negated, right):
        left, right = self.value(left, place), self.value(right, place)
        both_nan = left != left and right != right
        return _negate(negated, left != right and not both_nan)

    def case(self, place, operand, *rest):
        *branches, otherwise = rest
        subject = True if operand is None else self.value(operand, place)
        for test, result in (branch.children for branch in branches):
            if apply("=", subject, self.value(test, place)):
                return self.value(result, place)
        return None if otherwise is None else self.value(otherwise, place)

    def cast(self, place, operand, type_name):
        return apply(f"AS {type_name}", self.value(operand, place))

    def extract(self, place, field, operand):
        return apply(field, self.value(operand, place))

    def all_rows(self, _place, *_variable):
        return True

    def call(self, place, semantics, name, distinct, *arguments):
        final = semantics is not None and semantics.upper() == "FINAL"
        if name in ("PREV", "NEXT", "FIRST", "LAST"):
            return self._navigate(place, name, final, *arguments)
        if name in AGGREGATES:
            return self._aggregate(name, final, distinct, arguments)
        if name == "MATCH_NUMBER":
            return self.partition.match_number
        if name == "PERIOD_NUMBER":
            return self.partition.period
        if name == "CLASSIFIER":
            try:
                row = self._locate(_variable_of(*arguments, classified=True), place)
            except UndecidedError:  # A row that has yet to come is not bound.
                return None
            return next(
                (bound.variable for bound in reversed(self.bound) if bound.row == row), None
            )
        values = (self.value(argument, place) for argument in arguments)
        if name == "COALESCE":
            return next((value for value in values if value is not None), None)
        if name == "NULLIF":
            left, right = values
            return None if apply("=", left, right) else left
        return apply(name, *values)

    def _navigate(self, place, name, final, operand, distance=None):
        physical = name in ("PREV", "NEXT")
        distance = int(physical) if distance is None else self.value(distance)
        if physical:
            return self.value(operand, Place(step=distance if name == "NEXT" else -distance))
        return self.value(operand, Place(name == "FIRST", distance, final, place.step))

    def _aggregate(self, name, final, distinct, arguments):
        variable = _variable_of(*arguments)
        seen = self.bound if final else self.bound[: self.running]
        places = [Place(row=bound.row) for bound in seen if self.covers(variable, bound.variable)]
        self.partition.budget.spend(len(places) // 4)
        rows = [tuple(self.value(argument, place) for argument in arguments) for place in places]
        return AGGREGATES[name](list(dict.fromkeys(rows)) if distinct else rows)

    def _locate(self, variable, place):
        """The input row that `variable.column` reads at `place`, or None."""
        if place.row is not None:
            return place.row
        if place.from_first:
            # As in Trino, FIRST counts over the whole match even when it is RUNNING.
            candidates = self.bound
        else:
            candidates = reversed(self.bound if place.final else self.bound[: self.running])
        rows = (bound.row for bound in candidates if self.covers(variable, bound.variable))
        row = next(islice(rows, place.offset, None), None)
        if row is None or row + place.step < 0:
            return None
        if row + place.step < len(self.partition.rows):
            return row + place.step
        if self.partition.may_grow:
            raise UndecidedError
        return None


def _connect(decisive, values):
    """OR (`decisive` is True) or AND (False), in three-valued logic, from the left and lazily."""
    result = not decisive
    for value in values:
        if value is decisive:
            return decisive
        if value is None:
            result = None
    return result


def _negate(negated, value):
    return apply("NOT", value) if negated else value


def _variable_of(*arguments, classified=False):
    """The one variable that the arguments of an aggregate or of CLASSIFIER name, or None."""
    for argument in arguments:
        if classified:
            return argument.children[1]
        for node in argument.iter_subtrees_topdown():
            if node.data in ("column", "all_rows"):
                return node.children[0] if node.children else None
            if node.data == "call" and node.children[1] == "CLASSIFIER":
                return _variable_of(*node.children[3:], classified=True)
    return None
