"""Decides which terminal each lexeme is, and feeds it to the automaton."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from spectre.language.diagnostics import Mistake
from spectre.language.parsing.automaton import END, Automaton, table
from spectre.language.parsing.clause_builder import ClauseBuilder
from spectre.language.parsing.complaints import needless_comma, unexpected
from spectre.language.parsing.keywords import WORD_CLASSES, begins_clause, reads_as
from spectre.language.parsing.scanner import Lexeme
from spectre.language.syntax import Query


def parse_lexemes(lexemes: Sequence[Lexeme], builder: ClauseBuilder) -> Query:
    automaton = Automaton(builder)
    if (index := _feed(automaton, lexemes)) == len(lexemes):
        query: Query = automaton.result()
        return query
    if (comma := needless_comma(lexemes, index)) is not None:
        # The next clause may have passed for a name, so only a trial tells that this is the cause.
        with suppress(Mistake):
            rest = [*lexemes[:comma], *lexemes[comma + 1 :]]
            if _feed(Automaton(builder), rest) < index + (comma == index):
                comma = None
    if comma is not None:
        raise Mistake("the list ends here; remove the comma", lexemes[comma].start)
    expected = [table().spellings.get(name, name) for name in automaton.expected()]
    raise unexpected(lexemes, index, expected)


def _feed(automaton: Automaton, lexemes: Sequence[Lexeme]) -> int:
    """How many of them it takes."""
    for index, lexeme in enumerate(lexemes):
        if (terminal := _terminal(automaton, lexemes, index)) is None:
            return index
        automaton.feed(terminal, lexeme.text, lexeme.start)
    return len(lexemes)


@cache
def _terminals() -> dict[str, list[str]]:
    """By the word or the symbol that can be them."""
    terminals: dict[str, list[str]] = {}
    for terminal, words in WORD_CLASSES.items():
        for word in words:
            terminals.setdefault(word, []).append(terminal)
    for terminal, spelling in table().spellings.items():
        terminals.setdefault(spelling, []).append(terminal)
    return terminals


def _terminal(automaton: Automaton, lexemes: Sequence[Lexeme], index: int) -> str | None:
    """`None` if the automaton can take this lexeme as nothing."""
    lexeme = lexemes[index]
    if lexeme.kind != "word":
        terminal = END if lexeme.kind == "end" else lexeme.kind
        if lexeme.kind == "symbol":
            (terminal,) = _terminals()[lexeme.text]
        return terminal if automaton.takes(terminal) else None
    keywords = list(filter(automaton.takes, _terminals().get(lexeme.tag, ())))
    for keyword in keywords:
        if reads_as(keyword, lexemes, index):
            return keyword
    if automaton.takes("NAME") and not begins_clause(lexemes, index):
        return "NAME"
    return keywords[-1] if keywords else None
