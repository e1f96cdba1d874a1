"""What a query says about the columns of its input, before their types are known."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from typing import Any

from spectre.language import CheckedQuery
from spectre.language.navigation import path_of
from spectre.language.origins import ORIGIN_COLUMNS
from spectre.language.parsing.scanner import Lexeme
from spectre.language.syntax import Apply, Field, Named, Node, Query, Reference
from spectre.language.units import find_unit


@lru_cache(maxsize=1 << 12)
def name_key(name: str) -> str:
    """The same for `Close Price`, `close_price` and `closePrice`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True)
class Needs:
    """By default, those of a reader who wants every column."""

    required: frozenset[str] = frozenset()
    """The keys of names that the header must have."""
    possible: frozenset[str] | None = None
    """The keys of all the columns, and fields of these, that may be read."""
    whole: frozenset[str] = frozenset()
    """Those of them that are read as they are, and not just for some field."""

    @classmethod
    def of(cls, query: CheckedQuery, also: Iterable[str] = ()) -> Needs:
        syntax = query.syntax
        clauses = (syntax.partition_by, syntax.order_by, syntax.measures, syntax.definitions)
        inner = list(parts_of((*clauses, syntax.having, syntax.within)))
        outer = list(parts_of(syntax.sources))
        nodes = [*inner, *outer]
        # The HOUR of DATEDIFF(HOUR, ...) and the A of COUNT(A) look like columns.
        firsts = {node.children[0] for node in nodes if isinstance(node, Apply) and node.children}
        tables = (syntax.table_alias, *(x for s in syntax.sources for x in (*s.table, s.alias)))
        qualifiers = {*query.labels, *(name.key for name in tables if name)}
        owners = {node.children[0] for node in nodes if isinstance(node, Field)}
        required, possible, whole = set(), set(map(name_key, also)), set()
        for node in nodes:
            if isinstance(node, Reference | Field) and node.name:
                possible.add(name_key(node.name.text))
                whole.update([] if node in owners else [name_key(node.name.text)])
                # Flattened JSON has columns such as `node.id`.
                possible.add(name_key(".".join(x.text for x in path_of(node, qualifiers)[1])))
            if isinstance(node, Reference):
                names = [one for one in (node.qualifier, node.name) if one]
                columns = [name_key(one.text) for one in names if one.key not in qualifiers]
                possible.update(columns)
                if not (node in firsts and len(names) == 1 and find_unit(names[0].text)):
                    required.update(columns[:1])
        required -= _given_names(syntax)
        if len({source.table_name for source in syntax.sources}) > 1:
            required, possible = (
                {name_key(ORIGIN_COLUMNS[1])},
                possible | {*map(name_key, ORIGIN_COLUMNS)},
            )
        if syntax.rows != "one":
            return cls(frozenset(required))
        return cls(frozenset(required), frozenset(possible - {""}), frozenset(whole))

    @classmethod
    def named_in(cls, query: CheckedQuery) -> frozenset[str]:
        """The keys of all names that may be those of columns."""
        return cls.of(query).required | set(map(name_key, words_in(query.lexemes)))

    @classmethod
    def of_all(cls, queries: Iterable[CheckedQuery], also: Collection[str] = ()) -> Needs:
        each = [cls.of(query, also) for query in queries]
        required = frozenset[str]().union(*(needs.required for needs in each))
        if any(needs.possible is None for needs in each):
            return cls(required)
        possible = frozenset[str]().union(*(needs.possible or () for needs in each))
        return cls(required, possible, frozenset[str]().union(*(needs.whole for needs in each)))

    def pruned(self, value: Any) -> Any:
        """A JSON value without the fields that are not read, at any depth."""
        if not isinstance(value, dict) or self.possible is None:
            return value
        wanted = ((name, inner) for name, inner in value.items() if self.wants(name))
        return {name: x if name_key(name) in self.whole else self.pruned(x) for name, x in wanted}

    def wants(self, name: str) -> bool:
        return self.possible is None or name_key(name) in self.possible

    def is_header(self, cells: Iterable[str]) -> bool:
        # One call, for however many cells. `node.id` counts as a field of `node` too.
        keys = name_key.__wrapped__("\0".join(cells)).split("\0")
        keys += [key.partition(".")[0] for key in keys if "." in key]
        return bool(self.required) and self.required.issubset(keys)


def _given_names(query: Query) -> set[str]:
    """The keys of the names that it makes up, unless one is that of a column which it reads."""
    named = [(key.name, key.children[0]) for key in query.partition_by if isinstance(key, Named)]
    items = [*named, *query.measures, *(item for source in query.sources for item in source.items)]

    def reads(node: Node, key: str) -> bool:
        columns = (part.name for part, _ in node.walk() if isinstance(part, Reference))
        return any(name and name_key(name.text) == key for name in columns)

    given = ((name_key(name.text), node) for name, node in items if name)
    return {key for key, node in given if not reads(node, key)}


def words_in(lexemes: Iterable[Lexeme]) -> list[str]:
    """The names and keywords."""
    return [_unquoted(lexeme.text) for lexeme in lexemes if lexeme.kind in ("word", "NAME")]


def parts_of(tree: object) -> Iterator[object]:
    """Every dataclass in a syntax tree or a plan, once: expressions may be shared."""
    seen: set[int] = set()
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, tuple):
            waiting += node
        elif is_dataclass(node) and id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting += (getattr(node, field.name) for field in fields(node))


def _unquoted(name: str) -> str:
    quote = name[0]
    return name[1:-1].replace(2 * quote, quote) if quote in '"`' else name
