"""Runs each clause of a statement, and puts its matches in its place."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, TypeVar

import pyarrow as pa

from spectre.errors import DataError, QueryError
from spectre.language.dialects import DialectName, dialect_named
from spectre.query import Query, compile
from spectre.statements.clauses import Spelling, Token, has_alias, locate, subqueries_in, tokenize

Frame = TypeVar("Frame")
_NOT_CORRELATED = "a subquery in MATCH_RECOGNIZE is computed first, so it cannot refer to the match"


@dataclass(frozen=True)
class Statement:
    text: str
    params: Mapping[str, object] = field(default_factory=dict)
    functions: Mapping[str, object] | None = None
    dialect: DialectName = "trino"
    limits: Mapping[str, int] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise QueryError(f"a statement is a string, not a {type(self.text).__name__}")
        if not isinstance(self.params, Mapping):
            kind = type(self.params).__name__
            raise QueryError(f"params maps names to values; it cannot be a {kind}")


class Rewriter(ABC, Generic[Frame]):
    """A subclass lends an engine, whose tables are of the type `Frame`."""

    def __init__(self, statement: Statement, spelling: Spelling) -> None:
        self.statement, self._spelling = statement, spelling
        self._dialect = dialect_named(statement.dialect)
        self.tokens = tokenize(statement.text, self._dialect, spelling)

    @abstractmethod
    def _spell(self, token: Token) -> str:
        """Also for the text between tokens, which comes as one of the kind `skip`."""

    @abstractmethod
    def _query(self, text: str, offset: int | None) -> Frame:
        """Raises `QueryError`, pointing at `offset`."""

    @abstractmethod
    def _match(self, events: Frame, query: Query) -> Frame: ...

    @abstractmethod
    def _register(self, matches: Frame) -> str:
        """What a statement calls them."""

    @abstractmethod
    def _fetch(self, frame: Frame, most: int | None) -> pa.Table: ...

    def run(self) -> Frame:
        # A mistake in a later clause should not wait for the earlier ones.
        for token in self.tokens:
            if token.kind == "clause" and not self._subqueries(token):
                self._compiled(token, [])
        return self._run(self.tokens, [], None)

    def _run(self, tokens: list[Token], outer: Sequence[str], offset: int | None) -> Frame:
        """`outer` are the WITHs around these tokens."""
        tokens = list(tokens)
        for token in [each for each in tokens if each.kind == "clause"]:
            index = tokens.index(token)
            clause = locate(self.statement.text, tokens, index)
            withs = [*outer, *(self._text(tokens[x.start : x.stop]) for x in clause.ctes)]
            query, start = self._compiled(token, withs), tokens[clause.relation].start
            relation = self._text(tokens[clause.relation : index])
            events = self._query(_within(withs, f"SELECT * FROM {relation}"), start)
            with self._pointing_into(token):
                replacement = [
                    Token("matches", self._register(self._match(events, query)), start, token.end)
                ]
            if clause.name and not has_alias(tokens, index):
                replacement.append(Token("word", f" {clause.name}", token.end, token.end))
            tokens[clause.relation : index + 1] = replacement
        return self._query(_within(outer, self._text(tokens)), offset)

    def _subqueries(self, clause: Token) -> list[list[Token]]:
        return subqueries_in(self.statement.text, clause, self._dialect, self._spelling)

    def _compiled(self, clause: Token, withs: Sequence[str]) -> Query:
        """A parameter of the same length replaces each subquery, so that errors point right."""
        given, text, params = self.statement, clause.text, dict(self.statement.params)
        for number, tokens in enumerate(self._subqueries(clause)):
            word, _, *inner, end = tokens
            name = f"_{number}"
            while name in params:
                name += "_"
            params[name] = self._value(word.tag, inner, withs)
            start = (word if word.tag == "EXISTS" else tokens[1]).start
            own = slice(start - clause.start, end.end - clause.start)
            text = f"{text[: own.start]}{f' :{name}':{end.end - start}}{text[own.stop :]}"
        with self._pointing_into(clause):
            options = {"functions": given.functions, "limits": given.limits}
            return compile(text, params=params, dialect=given.dialect, **options)  # type: ignore[arg-type]

    def _value(self, word: str, tokens: list[Token], withs: Sequence[str]) -> object:
        start = tokens[0].start
        try:
            frame = self._run(tokens, withs, start)
        except QueryError as error:
            message = (
                f"{error.message}; {_NOT_CORRELATED}" if error.args[2] == start else error.message
            )
            raise QueryError(message, *error.args[1:]) from error.__cause__
        rows = self._fetch(frame, {"EXISTS": 1, "IN": None}.get(word, 2))
        if word == "EXISTS":
            return rows.num_rows > 0
        if rows.num_columns != 1:
            message = f"this subquery must give one column, not {rows.num_columns}"
            raise QueryError(message, self.statement.text, start)
        if word == "IN":
            return rows.column(0)
        if rows.num_rows > 1:
            raise DataError("a subquery that stands for one value gives several rows; write IN")
        return rows.column(0)[0] if rows.num_rows else None

    def _text(self, tokens: list[Token]) -> str:
        """With comments and hints."""
        parts: list[str] = []
        for before, token in pairwise([*tokens[:1], *tokens]):
            between = self.statement.text[before.end : token.start]
            parts += (
                self._spell(Token("skip", between, before.end, token.start)),
                self._spell(token),
            )
        return "".join(parts)

    @contextmanager
    def _pointing_into(self, clause: Token) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            message, _, offset = error.args
            raise QueryError(message, self.statement.text, clause.start + (offset or 0)) from None


def _within(withs: Sequence[str], text: str) -> str:
    for each in reversed(withs):
        text = f"{each} SELECT * FROM ({text})"
    return text
