"""Builds the query. Each method is named for a rule of the grammar and takes its children."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from spectre.language.diagnostics import WHOLE_STATEMENTS, Mistake
from spectre.language.parsing.automaton import Token
from spectre.language.parsing.expression_builder import ExpressionBuilder, Parts
from spectre.language.parsing.pattern_builder import PatternBuilder
from spectre.language.syntax import Interval, Key, Name, Node, Query, Reference, Source, Within

# By the field of Query that each fills, in the order in which they are written.
_CLAUSES = {
    "partition_by": "PARTITION BY",
    "order_by": "ORDER BY",
    "measures": "MEASURES",
    "rows": "ONE ROW or ALL ROWS PER MATCH",
    "skip": "AFTER MATCH SKIP",
    "pattern": "PATTERN",
    "subsets": "SUBSET",
    "definitions": "DEFINE",
    "having": "HAVING",
    "contiguous": "CONTIGUOUS or SKIP TILL NEXT MATCH",
    "within": "WITHIN",
    "consume": "CONSUME",
}
_RANKS = {field: rank for rank, field in enumerate(_CLAUSES)}


class _Clause(NamedTuple):
    field: str
    keyword: Token
    value: Any


def _words(parts: Parts) -> list[str]:
    return [part.upper() for part in parts if isinstance(part, Token)]


def _check_order(clauses: list[_Clause]) -> None:
    seen: list[str] = []
    latest = None
    for index, (field, keyword, _) in enumerate(clauses):
        if field in seen:
            raise Mistake(f"a query has only one {_CLAUSES[field]} clause", keyword.start)
        seen.append(field)
        if field == "within" and index and clauses[index - 1].field in ("pattern", "subsets"):
            continue  # Flink's place for it.
        if latest and _RANKS[field] < _RANKS[latest]:
            message = f"{_CLAUSES[field]} must come before {_CLAUSES[latest]}"
            raise Mistake(message, keyword.start)
        latest = field
    if "pattern" not in seen:
        later = [clause for clause in clauses if _RANKS[clause.field] > _RANKS["pattern"]]
        place = (later[0] if later else clauses[-1]).keyword
        raise Mistake("the query has no PATTERN (...) clause", place.start)


def _checked_items(items: Any) -> tuple[tuple[Name | None, Node], ...]:
    for alias, value in items:
        word = value.name.key if isinstance(value, Reference) and value.name and alias else ""
        if "DISTINCT" in (word, getattr(value, "function", "").upper()):
            raise Mistake(f"SELECT takes no DISTINCT here; {WHOLE_STATEMENTS}", value.start)
    return tuple(items)


class ClauseBuilder(ExpressionBuilder, PatternBuilder):
    names = table = items = keys = subset = definition = when = ExpressionBuilder.exprs
    partition_keys = ExpressionBuilder.exprs

    def start(self, parts: Parts) -> Any:
        return parts[0]

    def select(self, parts: Parts) -> Query:
        items, (sources, alias), query, where = parts
        table = sources[0].table if len(sources) == 1 else ()
        around = {"sources": sources, "table": table, "table_alias": alias, "where": where}
        selected: Query = replace(query, select=_checked_items(items or ()), **around)
        return selected

    def relation(self, parts: Parts) -> tuple[tuple[Source, ...], Name | None]:
        table, alias, where = parts
        return (Source(table, alias, (), where),), alias

    def subquery(self, parts: Parts) -> tuple[tuple[Source, ...], Name | None]:
        return tuple(parts[:-1]), parts[-1]

    def source(self, parts: Parts) -> Source:
        items, table, alias, where = parts
        return Source(table, alias, _checked_items(items), where)

    def recognize(self, parts: Parts) -> Query:
        query: Query = parts[0]
        return replace(query, alias=parts[1], column_aliases=parts[2] or ())

    def item(self, parts: Parts) -> tuple[Name | None, Node]:
        return parts[1], parts[0]

    def clauses(self, parts: Parts) -> Query:
        _check_order(parts)
        offsets = {clause.field: clause.keyword.start for clause in parts}
        return Query(offsets=offsets, **{clause.field: clause.value for clause in parts})

    def partition_by(self, parts: Parts) -> _Clause:
        return _Clause("partition_by", parts[0], parts[2])

    def order_by(self, parts: Parts) -> _Clause:
        return _Clause("order_by", parts[0], parts[2])

    def key(self, parts: Parts) -> Key:
        words = _words(parts)
        return Key(parts[0], descending="DESC" in words, nulls_first="FIRST" in words)

    def measures(self, parts: Parts) -> _Clause:
        for name, value in parts[1]:
            if name is None:
                raise Mistake("a measure needs a name; add AS name", value.start)
        return _Clause("measures", parts[0], parts[1])

    def rows(self, parts: Parts) -> _Clause:
        words = _words(parts)
        forms = {"ONE": "one", "OMIT": "all_omit_empty", "WITH": "all_with_unmatched"}
        return _Clause("rows", parts[0], next((forms[w] for w in words if w in forms), "all"))

    def skip(self, parts: Parts) -> _Clause:
        words = _words(parts)
        if isinstance(parts[-1], Interval):
            return _Clause("skip", parts[0], ("for", parts[-1]))
        if isinstance(parts[-1], Name):
            return _Clause("skip", parts[0], ("first" if "FIRST" in words else "last", parts[-1]))
        return _Clause("skip", parts[0], ("past_last_row" if "PAST" in words else "next_row", None))

    def pattern_clause(self, parts: Parts) -> _Clause:
        return _Clause("pattern", parts[0], self.group(parts[1:]))

    def subsets(self, parts: Parts) -> _Clause:
        return _Clause("subsets", parts[0], tuple(parts[1::2]))

    def definitions(self, parts: Parts) -> _Clause:
        return _Clause("definitions", parts[0], tuple(parts[1::2]))

    def having(self, parts: Parts) -> _Clause:
        return _Clause("having", parts[0], parts[1])

    def contiguous(self, parts: Parts) -> _Clause:
        return _Clause("contiguous", parts[0], len(parts) == 1)

    def plain_size(self, parts: Parts) -> Interval:
        amount, unit = parts
        return Interval(amount.start, (unit or amount).end, (amount,), unit)

    def within(self, parts: Parts) -> _Clause:
        keyword, size, opening, periods, before, until, limit = parts
        variable = opening if isinstance(opening, Name) else None
        every = opening if isinstance(opening, Interval) else None
        when = opening[0] if isinstance(opening, tuple) else None
        within = Within(keyword.start, size, variable, every, when, periods, before, until, limit)
        return _Clause("within", keyword, within)

    def consume(self, parts: Parts) -> _Clause:
        if parts[1] == "(":
            return _Clause("consume", parts[0], parts[2])
        return _Clause("consume", parts[0], "all" if parts[1].upper() == "ALL" else ())
