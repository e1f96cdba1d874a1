"""The syntax tree. `start` and `end` are offsets into the query's text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Rows = Literal["one", "all", "all_omit_empty", "all_with_unmatched"]
SkipTo = Literal["past_last_row", "next_row", "first", "last", "for"]


@dataclass(frozen=True, eq=False)
class Name:
    text: str
    start: int
    quoted: bool = False

    @property
    def end(self) -> int:
        quotes = 2 + self.text.count('"') if self.quoted else 0
        return self.start + len(self.text) + quotes

    @property
    def key(self) -> str:
        """The identity of a pattern variable, which is also what CLASSIFIER gives."""
        return self.text if self.quoted else self.text.upper()


@dataclass(frozen=True, eq=False)
class Node:
    """An expression or a pattern. Chains are flat, so that only real nesting makes a tree deep."""

    start: int
    end: int
    children: tuple[Node, ...]

    @property
    def parts(self) -> tuple[Node, ...]:
        """All the expressions directly inside it."""
        return self.children

    def walk(self) -> Iterator[tuple[Node, int]]:
        """Every node with its depth, in the order of the text."""
        pending = [(self, 1)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            pending.extend((child, depth + 1) for child in reversed(node.parts))


@dataclass(frozen=True, eq=False)
class Value(Node):
    value: bool | int | float | Decimal | str | bytes | None


@dataclass(frozen=True, eq=False)
class Parameter(Node):
    name: str


@dataclass(frozen=True, eq=False)
class Interval(Node):
    """Its child is the amount. A window's size is one too, so `unit` may be `events`."""

    unit: Name | None
    last_unit: Name | None = None
    negative: bool = False


@dataclass(frozen=True, eq=False)
class Reference(Node):
    """`name` or `qualifier.name`; with no name it is `*` or `qualifier.*`."""

    qualifier: Name | None
    name: Name | None


@dataclass(frozen=True, eq=False)
class Field(Node):
    name: Name


@dataclass(frozen=True, eq=False)
class Apply(Node):
    """A function, by its name in lower case. Operators have names that no query can spell."""

    function: str
    distinct: bool = False
    semantics: Literal["RUNNING", "FINAL"] | None = None
    order: tuple[Key, ...] = ()
    only: Node | None = None
    """The condition of FILTER."""

    @property
    def parts(self) -> tuple[Node, ...]:
        return (*self.children, *(key.value for key in self.order), *filter(None, [self.only]))

    @property
    def title(self) -> str:
        """What a message calls it."""
        is_word = self.function[1:2].isalpha()
        return (self.function.strip("<>") if is_word else self.function).upper()


@dataclass(frozen=True, eq=False)
class Lambda(Node):
    """Its child is the body."""

    parameters: tuple[Name, ...]


@dataclass(frozen=True, eq=False)
class LambdaParameter(Node):
    name: Name


@dataclass(frozen=True, eq=False)
class Named(Node):
    """A key of PARTITION BY or a field of ROW, with the name that it is given."""

    name: Name


@dataclass(frozen=True, eq=False)
class Chain(Node):
    """Arithmetic of one precedence, from left to right."""

    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Cast(Node):
    type: Name
    arguments: tuple[int, ...] = ()
    zoned: bool | None = None
    """WITH TIME ZONE, WITHOUT, or neither."""
    or_null: bool = False
    """TRY_CAST."""
    members: tuple[tuple[Name | None, Cast], ...] = ()
    """The types inside ARRAY, MAP or ROW."""


@dataclass(frozen=True, eq=False)
class Element(Node):
    """A pattern without a quantifier."""

    op: Literal[
        "variable", "not", "each", "set", "sequence", "alternation", "permute", "exclude",
        "start", "end",
    ]  # fmt: skip
    names: tuple[Name, ...] = ()


@dataclass(frozen=True, eq=False)
class Repeat(Node):
    minimum: Node | int
    maximum: Node | int | None
    greedy: bool


@dataclass(frozen=True, eq=False)
class Key:
    value: Node
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True, eq=False)
class Within:
    start: int
    size: Interval
    variable: Name | None = None
    every: Interval | None = None
    when: Node | None = None
    periods: Node | None = None
    before: Node | None = None
    until: Node | None = None
    limit: Node | None = None

    @property
    def has_from(self) -> bool:
        return bool(self.variable or self.every or self.when)


@dataclass(frozen=True, eq=False)
class Source:
    """A table that the clause reads. No items stand for `*`."""

    table: tuple[Name, ...]
    alias: Name | None = None
    items: tuple[tuple[Name | None, Node], ...] = ()
    where: Node | None = None

    @property
    def table_name(self) -> str:
        return ".".join(part.text for part in self.table)

    @property
    def node(self) -> Node:
        """Where to point."""
        return Node(self.table[0].start, self.table[-1].end, ())


@dataclass(frozen=True, eq=False)
class Query:
    pattern: Node
    offsets: dict[str, int]
    """Where each clause begins, by the name of its field."""
    partition_by: tuple[Node, ...] = ()
    order_by: tuple[Key, ...] = ()
    measures: tuple[tuple[Name, Node], ...] = ()
    rows: Rows = "one"
    skip: tuple[SkipTo, Name | Interval | None] | None = None
    subsets: tuple[tuple[Name, tuple[Name, ...]], ...] = ()
    definitions: tuple[tuple[Name, Node], ...] = ()
    having: Node | None = None
    contiguous: bool | None = None
    within: Within | None = None
    consume: tuple[Name, ...] | Literal["all"] = ()
    select: tuple[tuple[Name | None, Node], ...] = ()
    sources: tuple[Source, ...] = ()
    where: Node | None = None
    """After the clause."""
    table: tuple[Name, ...] = ()
    table_alias: Name | None = None
    alias: Name | None = None
    column_aliases: tuple[Name, ...] = ()

    @property
    def computes_result(self) -> bool:
        """Whether more follows the clause than a choice among its columns."""
        return bool(self.where) or any(not isinstance(x, Reference) for _, x in self.select)
