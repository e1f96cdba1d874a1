"""Finds the MATCH_RECOGNIZE clauses of a statement, and the relation before each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from spectre.errors import QueryError
from spectre.language.dialects import TRINO, Dialect

Spelling = re.Pattern[str]
"""How an engine writes the text around the clauses. In a clause, the dialect decides."""

_COMMON = r"(?P<parameter>:\w+)|(?P<other>::|.)"
# Spark's strings have backslash escapes unless they are raw.
SPARK = re.compile(
    r"""(?P<skip>\s+|--[^\n]*)|(?P<text>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    rf"|(?P<word>\w+|`(?:[^`]|``)*`)|{_COMMON}",
    re.DOTALL,
)
DUCKDB = re.compile(
    r"""(?P<skip>[\s\ufeff]+|--[^\n]*)|(?P<text>[eE]'(?:[^'\\]|\\.)*'|'[^']*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)"""
    rf"""|(?P<word>\w+|"(?:[^"]|"")*")|(?P<marker>\$\w+)|{_COMMON}""",
    re.DOTALL,
)
_CLAUSE = re.compile(
    r"""(?P<skip>\s+|(?:--|//)[^\n]*|/\*.*?\*/)|'[^']*'|"[^"]*"|`[^`]*`|\w+|.""", re.DOTALL
)
_BEFORE_RELATION = {"FROM", "JOIN", ",", "(", "USING"}
# The words that can follow a relation, and so are not its alias.
_AFTER_RELATION = frozenset(
    """WHERE GROUP HAVING ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET FETCH WINDOW QUALIFY UNION
    EXCEPT
    MINUS INTERSECT JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI ASOF POSITIONAL ON USING
    LATERAL PIVOT UNPIVOT SELECT INSERT""".split()  # noqa: SIM905
)
_SUBQUERY = re.compile(
    r"\(\s*(?:(?:--[^\n]*|/\*.*?\*/)\s*)*(?:SELECT\b(?![\s]*[).,=<>|])|WITH\s+\w+\s+AS\b)",
    re.I | re.S,
)
_NO_TABLES = {"CUBE", "ROLLUP", "SCHEMA", "ORDINALITY", "("}
"""After WITH, these begin something else than common table expressions."""


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    @property
    def tag(self) -> str:
        return self.text.upper()


class Clause(NamedTuple):
    relation: int
    """The token at which the relation before it begins."""
    name: str | None
    """What that relation is called."""
    ctes: list[range]
    """The tokens of each WITH whose tables it can see, from the outermost in."""


def tokenize(
    statement: str,
    dialect: Dialect = TRINO,
    spelling: Spelling = SPARK,
    *,
    finds_clauses: bool = True,
) -> list[Token]:
    """A whole MATCH_RECOGNIZE (...) is one token, of the kind `clause`."""
    return _tokens(statement, 0, len(statement), dialect if finds_clauses else None, spelling)


def subqueries_in(
    statement: str, clause: Token, dialect: Dialect, spelling: Spelling
) -> list[list[Token]]:
    """Each with its parentheses, and the word before them. A pattern has none."""
    found, at, before, strings = [], clause.start, Token("other", "", 0, 0), dialect.strings
    is_in_expression = False
    while at < clause.end:
        lexeme = (strings and strings.match(statement, at)) or _CLAUSE.match(statement, at)
        assert lexeme is not None
        token, at = Token("other", lexeme[0], at, lexeme.end()), lexeme.end()
        if token.tag in ("MEASURES", "DEFINE", "HAVING", "WITHIN", "PATTERN"):
            is_in_expression = token.tag != "PATTERN"
        if is_in_expression and _SUBQUERY.match(statement, token.start):
            at = _clause_end(statement, token.start, dialect)
            found.append([before, *_tokens(statement, token.start, at, dialect, spelling)])
        before = before if lexeme.lastgroup == "skip" else token
    return found


def has_alias(tokens: list[Token], index: int) -> bool:
    after = tokens[index + 1 : index + 2]
    return bool(after) and after[0].kind == "word" and after[0].tag not in _AFTER_RELATION


def _tokens(
    statement: str, at: int, end: int, dialect: Dialect | None, spelling: Spelling
) -> list[Token]:
    tokens: list[Token] = []
    while at < end:
        if statement.startswith("/*", at):
            at = _comment_end(statement, at)
            continue
        found = spelling.match(statement, at)
        assert found is not None
        if dialect and found[0] == "(" and tokens and tokens[-1].tag == "MATCH_RECOGNIZE":
            start, at = tokens.pop().start, _clause_end(statement, at, dialect)
            tokens.append(Token("clause", statement[start:at], start, at))
            continue
        if found.lastgroup != "skip":
            tokens.append(Token(str(found.lastgroup), found[0], at, found.end()))
        at = found.end()
    return tokens


def locate(statement: str, tokens: list[Token], index: int) -> Clause:
    """For the clause at `index`, which is the first of the statement."""
    depth, start = 0, index
    while start > 0 and (depth or not _precedes_relation(tokens, start - 1)):
        start -= 1
        depth += (tokens[start].tag == ")") - (tokens[start].tag == "(")
    if start in (0, index):
        message = "MATCH_RECOGNIZE follows a table, a view or a subquery, after FROM or JOIN"
        raise QueryError(message, statement, tokens[index].start)
    last = tokens[index - 1]
    return Clause(start, last.text if last.kind == "word" else None, list(_ctes(tokens, start)))


def _precedes_relation(tokens: list[Token], index: int) -> bool:
    return tokens[index].tag in _BEFORE_RELATION and tokens[index - 1].tag != "."


def _ctes(tokens: list[Token], until: int) -> Iterator[range]:
    # For each open parenthesis, the WITH in it as far as its tables are complete.
    scopes: list[range | None] = [None]
    for index, token in enumerate(tokens[:until]):
        if token.tag == "(":
            scopes.append(None)
        elif token.tag == ")" and len(scopes) > 1:
            scopes.pop()
        elif token.tag == "WITH" and not scopes[-1] and tokens[index + 1].tag not in _NO_TABLES:
            scopes[-1] = range(index, _tables_end(tokens, index, until))
    return (scope for scope in scopes if scope)


def _tables_end(tokens: list[Token], start: int, until: int) -> int:
    """Where the last table of this WITH that is complete before `until` ends."""
    end, depth, is_body = start, 0, False
    for index in range(start, until):
        tag = tokens[index].tag
        if depth == 0 and tag == "(":
            # A list of columns follows the table's name, and its query follows AS or that list.
            is_body = tokens[index + 1].tag in ("SELECT", "WITH", "FROM", "VALUES", "TABLE", "(")
            is_body |= tokens[index - 1].tag == "AS"
        depth += (tag == "(") - (tag == ")")
        if depth == 0 and tag == ")" and is_body:
            end = index + 1
            if tokens[end].tag != ",":
                break
    return end


def _comment_end(statement: str, start: int) -> int:
    """Spark's comments nest."""
    depth = 0
    for found in re.compile(r"/\*|\*/").finditer(statement, start):
        depth += 1 if found[0] == "/*" else -1
        if depth == 0:
            return found.end()
    return len(statement)


def _clause_end(statement: str, start: int, dialect: Dialect) -> int:
    depth, at, strings = 0, start, dialect.strings
    while found := (strings and strings.match(statement, at)) or _CLAUSE.match(statement, at):
        at = found.end()
        depth += (found[0] == "(") - (found[0] == ")")
        if depth == 0:
            return at
    raise QueryError("this parenthesis is never closed", statement, start)
