"""From text to a checked query."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from spectre.errors import LimitError, QueryError
from spectre.language.checking.conditions import AROUND, Clause, ExpressionChecker, check_depth
from spectre.language.checking.labels import Labels
from spectre.language.checking.patterns import PatternReader, Shape
from spectre.language.checking.periods import count_periods
from spectre.language.checking.refusals import refuse_conflicts
from spectre.language.checking.sizes import Size, check_clock, read_quiet, read_size
from spectre.language.diagnostics import Mistake, listed, reported_in
from spectre.language.dialects import Dialect, dialect_named
from spectre.language.limits import Limits
from spectre.language.parsing.scanner import Lexeme
from spectre.language.plan import Pattern, Skip
from spectre.language.syntax import Apply, Interval, Name, Node, Query, Reference
from spectre.language.types import BIGINT
from spectre.language.user.declaration import Function, declare
from spectre.language.user.pickling import pack, unpack
from spectre.language.values import Argument, Values


@dataclass(frozen=True, eq=False, repr=False)
class CheckedQuery:
    """A query that only a schema can still prove wrong."""

    text: str
    limits: Limits
    syntax: Query
    values: Values
    functions: Mapping[str, Function]
    """Those of the user's that it calls."""
    variables: tuple[str, ...]
    labels: Mapping[str, frozenset[int]]
    pattern: Pattern
    contiguous: bool
    skip: Skip
    consume: frozenset[int]
    size: Size | None
    hop: Size | None
    periods: int
    can_be_empty: bool
    quiet: Size | None
    window_limit: int | None
    dialect: Dialect
    session_zone: str | None = None
    """That of the Spark session which runs it. It is no part of what identifies the query."""

    @property
    def table(self) -> str | None:
        """The name after FROM, without its quotes."""
        return ".".join(part.text for part in self.syntax.table) or None

    @property
    def lexemes(self) -> list[Lexeme]:
        return self.dialect.scan(self.text, self.limits.nesting)

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(self.values.used)

    @property
    def unused_variables(self) -> tuple[str, ...]:
        """Those that DEFINE has and the pattern lacks."""
        return tuple(
            name.text for name, _ in self.syntax.definitions if name.key not in self.labels
        )

    def with_source(self, text: str, arguments: dict[str, Argument]) -> CheckedQuery:
        """Another query, with the same functions, limits and dialect."""
        with reported_in(text):
            other = _check(text, Values({}, arguments), self.limits, self.functions, self.dialect)
        return replace(other, session_zone=self.session_zone)

    def __reduce__(self) -> tuple[object, ...]:
        # Pickling the tree itself would recurse several times for each of its levels.
        parts = (self.text, self.values.used, self.limits, pack(self.functions))
        return _restore, (*parts, self.dialect.name, self.session_zone)


def parse(
    text: str,
    params: Mapping[str, object] | None = None,
    limits: Limits | None = None,
    functions: Mapping[str, object] | None = None,
    dialect: str = "trino",
) -> CheckedQuery:
    limits = limits or Limits()
    if not isinstance(text, str):
        raise QueryError(f"a query is a str, not a {type(text).__name__}")
    if not isinstance(params, Mapping | None):
        raise QueryError(f"params maps names to values; it cannot be a {type(params).__name__}")
    if len(text) > limits.query_length:
        message = f"the query has {len(text)} characters, more than {limits.query_length}"
        raise LimitError(message, "query_length")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise QueryError("the query is not valid Unicode", text, error.start) from None
    with reported_in(text):
        return _check(
            text, Values(params or {}, {}), limits, declare(functions), dialect_named(dialect)
        )


def _restore(
    text: str,
    arguments: dict[str, Argument],
    limits: Limits,
    functions: bytes,
    dialect: str = "trino",
    session_zone: str | None = None,
) -> CheckedQuery:
    """Stored pickles name this function, and those of 0.1.0 lack the last two arguments."""
    with reported_in(text):
        query = _check(
            text, Values({}, arguments), limits, unpack(functions), dialect_named(dialect)
        )
    return replace(query, session_zone=session_zone)


def _check(
    text: str, values: Values, limits: Limits, functions: Mapping[str, Function], dialect: Dialect
) -> CheckedQuery:
    query = dialect.parse(text, limits.nesting)
    check_depth(query.pattern, limits.nesting)
    reader = PatternReader(values, limits)
    shape = reader.read(query.pattern)
    labels = Labels(query, reader.indices, reader.binding)
    names = {*labels.members, *(name.key for name, _ in query.definitions)}
    called = set()
    for clause, root in expressions_of(query):
        check_depth(root, limits.nesting)
        ExpressionChecker(
            clause, () if clause in AROUND else names, values, functions, dialect
        ).check(root)
        called |= {node.function for node, _ in root.walk() if isinstance(node, Apply)}

    within = query.within
    has_from = within is not None and within.has_from
    contiguous = not has_from if query.contiguous is None else query.contiguous
    refuse_conflicts(query, reader, shape, contiguous)
    _check_opening_variable(query, labels, shape, list(reader.indices))
    size, hop = _sizes(query, values)
    limit = values.count(within.limit, "LIMIT", 1) if within and within.limit else None
    return CheckedQuery(
        text=text,
        limits=limits,
        syntax=query,
        values=Values({}, values.used),
        functions={name: each for name, each in functions.items() if name in called},
        variables=tuple(reader.indices),
        labels=labels.members,
        pattern=shape.pattern,
        contiguous=contiguous,
        skip=_skip(query, labels),
        consume=_consumed(query, labels),
        size=size,
        hop=hop,
        periods=count_periods(query, reader, shape, size, values, limits, functions),
        can_be_empty=shape.can_be_empty,
        quiet=_quiet(query, values),
        window_limit=limit and min(limit, BIGINT.bounds[1]),
        dialect=dialect,
    )


def expressions_of(query: Query) -> Iterator[tuple[Clause, Node]]:
    yield from (("PARTITION BY", node) for node in query.partition_by)
    yield from (("ORDER BY", key.value) for key in query.order_by)
    yield from (("MEASURES", node) for _, node in query.measures)
    yield from (("DEFINE", node) for _, node in query.definitions)
    if query.having:
        yield "HAVING", query.having
    if query.within and query.within.when:
        yield "WHEN", query.within.when
    if query.within and query.within.before:
        yield "BEFORE", query.within.before
    if query.within and query.within.until:
        yield "UNTIL", query.within.until
    for items, where in [*((x.items, x.where) for x in query.sources), (query.select, query.where)]:
        stars = [node for _, node in items if isinstance(node, Reference) and not node.name]
        yield from (("SELECT", node) for _, node in items if node not in stars)
        if where:
            yield "WHERE", where


def _check_opening_variable(query: Query, labels: Labels, shape: Shape, names: list[str]) -> None:
    name = query.within and query.within.variable
    if not name:
        return
    labels.find(name)
    first = [names[index] for index in sorted(shape.first)]
    if first != [name.key]:
        advice = f"FROM {first[0]}" if len(first) == 1 else "FROM WHEN and a condition"
        raise Mistake(
            f"with FROM {name.text}, the pattern must begin with {name.text} and nothing else, "
            f"but it can begin with {listed(first)}; write {advice}",
            name.start,
        )


def _sizes(query: Query, values: Values) -> tuple[Size | None, Size | None]:
    if query.within is None:
        return None, None
    size = read_size(query.within.size, values)
    hop = read_size(query.within.every, values) if query.within.every else None
    if hop and hop.measure != size.measure:
        advice = "write both in EVENTS, both as durations, or both as bare numbers"
        message = f"WITHIN has a {size.measure} and EVERY a {hop.measure}; {advice}"
        raise Mistake(message, hop.start)
    if size.measure != "count":
        check_clock(query, f"a {size.measure}", size.start, ", or write the size in EVENTS")
    if query.within.before:
        check_clock(query, "BEFORE", query.within.before.start)
    return size, hop


def _quiet(query: Query, values: Values) -> Size | None:
    if not query.skip or not isinstance(duration := query.skip[1], Interval):
        return None
    quiet = read_quiet(duration, values)
    check_clock(query, "SKIP FOR", quiet.start)
    return quiet


def _skip(query: Query, labels: Labels) -> Skip:
    if query.skip:
        to, name = query.skip
        if isinstance(name, Name):
            return Skip(to, labels.find_bound(name, "AFTER MATCH SKIP"))
        return Skip(to)
    within = query.within
    if within and within.has_from:
        return Skip("next_row" if within.variable else "past_last_row")
    return Skip("next_row" if query.consume else "past_last_row")


def _consumed(query: Query, labels: Labels) -> frozenset[int]:
    if query.consume == "all":
        return labels.binding
    return frozenset().union(*(labels.find_bound(name, "CONSUME") for name in query.consume))
