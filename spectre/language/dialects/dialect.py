"""All that a dialect decides. No other part of the language asks which one is in use."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from spectre.language import lowering
from spectre.language.lowering.registry import Entry
from spectre.language.lowering.site import Site
from spectre.language.parsing.clause_builder import ClauseBuilder
from spectre.language.parsing.parser import parse_lexemes
from spectre.language.parsing.scanner import Lexeme, scan
from spectre.language.syntax import Cast, Node, Query
from spectre.language.types import Typed


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    strings: re.Pattern[str] | None
    """How it quotes strings, if not as the standard does."""
    builder: type[ClauseBuilder]
    literal: Callable[[Node, Typed], Typed]
    """Retypes a literal or a parameter."""
    calculate: Callable[[Site, str, Typed, Typed], Typed]
    cast: Callable[[Site, Typed, Cast], Typed]
    functions: Mapping[str, Entry]
    aggregates: Mapping[str, Entry]
    zone: str | None
    """The session's zone, where no Spark session gives one."""

    def scan(self, text: str, nesting: int) -> list[Lexeme]:
        return scan(text, nesting, self.strings)

    def parse(self, text: str, nesting: int) -> Query:
        return parse_lexemes(self.scan(text, nesting), self.builder())


TRINO = Dialect(
    name="trino",
    strings=None,
    builder=ClauseBuilder,
    literal=lambda _, value: value,
    calculate=lowering.calculate,
    cast=lowering.cast_to,
    functions=lowering.FUNCTIONS,
    aggregates=lowering.AGGREGATES,
    zone=None,
)
