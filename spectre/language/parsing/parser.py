"""Feeds lexemes to Lark's LALR parser, which builds the tree as it reduces, without recursion."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from lark import Lark, Token
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift

from spectre.language.parsing.clause_builder import ClauseBuilder
from spectre.language.parsing.complaints import unexpected
from spectre.language.parsing.grammar import GRAMMAR
from spectre.language.parsing.keywords import WORD_CLASSES, begins_clause, reads_as
from spectre.language.parsing.scanner import Lexeme, scan
from spectre.language.syntax import Query


class _NoLexer(Lexer):
    """Spares Lark from compiling a lexer, as the tokens are fed to it."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *state: object) -> Iterator[Token]:  # type: ignore[override]
        return iter(())


class _Grammar:
    def __init__(self) -> None:
        self.lark = Lark(GRAMMAR, parser="lalr", lexer=_NoLexer, transformer=ClauseBuilder())
        self.spellings = {terminal.name: terminal.pattern.value for terminal in self.lark.terminals}
        self.terminals: dict[str, list[str]] = {}
        for terminal, words in WORD_CLASSES.items():
            for word in words:
                self.terminals.setdefault(word, []).append(terminal)
        for terminal, spelling in self.spellings.items():
            self.terminals.setdefault(spelling, []).append(terminal)


_grammar = cache(_Grammar)


def parse_text(text: str, nesting: int) -> Query:
    lexemes = scan(text, nesting)
    grammar = _grammar()
    parser = grammar.lark.parse_interactive("")
    state = parser.parser_state
    result: Any = None
    for index, lexeme in enumerate(lexemes):
        terminal = _terminal(grammar, state, lexemes, index)
        if terminal is None:
            table = parser.choices()
            expected = [name for name in table if name.isupper() and _takes(state, name)]
            raise unexpected(lexemes, index, [grammar.spellings.get(n, n) for n in expected])
        end = lexeme.start + len(lexeme.text)
        result = parser.feed_token(Token(terminal, lexeme.text, lexeme.start, end_pos=end))
    assert isinstance(result, Query)
    return result


def _terminal(grammar: _Grammar, state: Any, lexemes: Sequence[Lexeme], index: int) -> str | None:
    """The terminal that the parser can take this lexeme as, if any."""
    lexeme = lexemes[index]
    if lexeme.kind != "word":
        terminal = "$END" if lexeme.kind == "end" else lexeme.kind
        if lexeme.kind == "symbol":
            terminal = grammar.terminals[lexeme.text][0]
        return terminal if _takes(state, terminal) else None
    keywords = [name for name in grammar.terminals.get(lexeme.tag, ()) if _takes(state, name)]
    for keyword in keywords:
        if reads_as(keyword, lexemes, index):
            return keyword
    if _takes(state, "NAME") and not begins_clause(lexemes, index):
        return "NAME"
    return keywords[-1] if keywords else None


def _takes(state: Any, terminal: str) -> bool:
    """Follows the reductions without building anything, as an LALR lookahead may overpromise."""
    table, stack = state.parse_conf.states, state.state_stack
    height, top = len(stack) - 1, stack[-1]
    while top != state.parse_conf.end_state:
        if terminal not in table[top]:
            return False
        action, rule = table[top][terminal]
        if action is Shift:
            return True
        # No rule is empty, so a reduction replaces the top and pops only the real stack.
        height -= len(rule.expansion) - 1
        top = table[stack[height - 1]][rule.origin.name][1]
    return terminal == "$END"
