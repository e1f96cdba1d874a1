"""Text to `Query`. Patterns and expressions stay lark trees; unquoted names become upper case."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache

from lark import Lark, Transformer, Tree, v_args


@dataclass(frozen=True)
class Size:
    in_events: bool
    amount: int | float | timedelta


@dataclass(frozen=True)
class Within:
    size: Size | None = None
    form: str = "row"  # or "variable", "every", "when"
    opening: object = None  # the variable, the hop or the condition
    periods: int = 1
    before: Tree | None = None
    until: Tree | None = None
    limit: int | None = None


@dataclass
class Query:
    pattern: Tree
    select: list = field(default_factory=list)
    partition_by: list = field(default_factory=list)
    order_by: list = field(default_factory=list)  # (column, descending, nulls first)
    measures: dict = field(default_factory=dict)
    rows: tuple = ("ONE",)  # the words of the clause
    skip: tuple | None = None  # (kind, variable or duration)
    subsets: dict = field(default_factory=dict)
    defines: dict = field(default_factory=dict)
    having: Tree | None = None
    contiguous: bool | None = None
    within: Within = Within()
    consume: object = "NONE"  # "ALL", or a list of names

    def __post_init__(self):
        form = self.within.form
        if self.contiguous is None:
            self.contiguous = form == "row"
        if self.skip is None:
            to_next_row = form == "variable" or (form == "row" and self.consume != "NONE")
            self.skip = ("next_row" if to_next_row else "past_last_row", None)

    @property
    def is_timed(self):
        size = self.within.size
        measures_size = size is not None and not size.in_events
        return measures_size or self.within.before is not None or self.skip[0] == "for_time"

    def covers(self, name, variable):
        """Whether `name` (a variable, a SUBSET, or None for all rows) stands for `variable`."""
        return name is None or name == variable or variable in self.subsets.get(name, ())

    def consumes(self, variable):
        if isinstance(self.consume, str):
            return self.consume == "ALL"
        return any(self.covers(name, variable) for name in self.consume)

    def calls(self, function):
        expressions = [
            *self.measures.values(),
            *self.defines.values(),
            *filter(None, [self.having]),
        ]
        calls = (call for tree in expressions for call in tree.find_data("call"))
        return any(call.children[1] == function for call in calls)


def parse(text, params):
    return _Builder(params or {}).transform(_tree(text))


@lru_cache(maxsize=64)
def _tree(text):
    return _parser().parse(text)


@cache
def _parser():
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr")


def _unquoted(token):
    return token[1:-1].replace(token[0] * 2, token[0])


def _duration(amount, unit):
    one = timedelta(**{unit.lower().rstrip("s") + "s": 1})
    return timedelta(microseconds=int(Decimal(str(amount)) * (one // timedelta(microseconds=1))))


@v_args(inline=True)
class _Builder(Transformer):
    """Each clause becomes a (field of Query, value) pair."""

    def __init__(self, params):
        super().__init__()
        self.params = params

    def selected(self, columns, _table, query, *_alias):
        query.select = columns
        return query

    def bare(self, query):
        return query

    def clauses(self, *clauses):
        return Query(**dict(clauses))

    def names(self, *names):
        return list(names)

    select = names

    def partition_by(self, *columns):
        return "partition_by", list(columns)

    def order_by(self, *keys):
        return "order_by", list(keys)

    def sort_key(self, column, direction, nulls):
        return column, str(direction).upper() == "DESC", str(nulls).upper() == "FIRST"

    def measures(self, *measures):
        return "measures", dict(measures)

    def measure(self, expression, name):
        return _unquoted(name) if name.type == "QUOTED" else str(name), expression

    def rows(self, *words):
        return "rows", tuple(word.upper() for word in words)

    def skip(self, target):
        return "skip", (target.data, *(target.children or [None]))

    def pattern(self, pattern):
        return "pattern", pattern

    def subsets(self, *subsets):
        return "subsets", dict(subset.children for subset in subsets)

    def defines(self, *defines):
        return "defines", dict(define.children for define in defines)

    def having(self, condition):
        return "having", condition

    def contiguity(self, word, *_rest):
        return "contiguous", word.upper() == "CONTIGUOUS"

    def within(self, size, opening, periods, *ends):
        if opening is None:
            return "within", Within(size, "row", None, 1, *ends)
        form = opening.data.removesuffix("_opening")
        return "within", Within(size, form, opening.children[0], periods or 1, *ends)

    def consume(self, what):
        return "consume", what if isinstance(what, list) else what.upper()

    def events(self, count):
        return Size(True, count)

    def duration(self, amount, unit):
        return Size(False, _duration(amount, unit))

    def distance(self, amount):
        return Size(False, amount)

    def star(self):
        return 0, None

    def plus(self):
        return 1, None

    def optional(self, _mark):
        return 0, 1

    def exactly(self, count):
        return count, count

    def bounds(self, least, most):
        return least or 0, most

    def column(self, *names):
        return Tree("column", [None, *names][-2:])

    def name(self, token):
        return _unquoted(token) if token.type == "QUOTED" else token.upper()

    def number(self, token):
        return int(token) if token.isdigit() else float(token)

    def string(self, token):
        return _unquoted(token)

    def parameter(self, token):
        return self.params[token[1:]]

    def true(self):
        return True

    def false(self):
        return False

    def null(self):
        return None

    def timestamp(self, text):
        return datetime.fromisoformat(text)

    def interval(self, amount, unit):
        return _duration(amount, unit)
