"""Spark SQL with MATCH_RECOGNIZE. Each clause is run, and its matches take its place."""

from __future__ import annotations

import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from spectre.errors import QueryError
from spectre.language.dialects import DialectName, dialect_named
from spectre.language.differences import differences_from_spark
from spectre.query import Query, compile, compiled_of
from spectre.spark.api import match_recognize
from spectre.spark.cluster.failures import explaining_failures, first_line
from spectre.spark.results import combined, stats, with_stats
from spectre.spark.statements.clauses import Token, locate, tokenize

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# The words that can follow a relation, and so are not its alias.
_AFTER_RELATION = frozenset(
    """WHERE GROUP HAVING ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET WINDOW QUALIFY UNION EXCEPT
    MINUS INTERSECT JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI ON USING LATERAL PIVOT
    UNPIVOT SELECT INSERT""".split()  # noqa: SIM905
)
_FROZEN_VIEW = (
    "this view holds the matches of this moment, and will not follow changes to the tables under "
    "it; run the statement again, with CREATE OR REPLACE, to refresh them"
)


def sql(
    spark: SparkSession,
    statement: str,
    *,
    params: Mapping[str, object] | None = None,
    functions: Mapping[str, object] | None = None,
    dialect: DialectName | None = None,
    as_of: object = None,
) -> DataFrame:
    """Runs a statement of Spark SQL in which any table, view or subquery may have a pattern.

    `params` gives the values of `:name` parameters, inside the patterns and outside them.
    `functions` and `dialect` are for the patterns, as in `spectre.compile`. Without a dialect they
    are in "trino", with a warning of each expression that Spark would give another value.
    `as_of` is for each pattern, as in `match_recognize`.
    """
    if not isinstance(statement, str):
        raise QueryError(f"a statement is a string, not a {type(statement).__name__}")
    chosen = "trino" if dialect is None else dialect
    tokens = tokenize(statement, dialect_named(chosen))
    queries = {}
    for token in (token for token in tokens if token.kind == "clause"):
        with _pointing_into(statement, token):
            queries[token] = compile(token.text, params=params, functions=functions, dialect=chosen)
    runner = _Runner(spark, statement, tokens, params or {})
    runs = []
    for token, query in queries.items():
        index = tokens.index(token)
        clause = locate(statement, tokens, index)
        source = f"SELECT * FROM {runner.text(tokens[clause.relation : index])}"
        for cte in reversed(clause.ctes):
            source = f"{runner.text(tokens[cte.start : cte.stop])} SELECT * FROM ({source})"
        events = runner.run(source, tokens[clause.relation])
        with _pointing_into(statement, token):
            for message in _differences(events, query) if dialect is None else ():
                warnings.warn(message, stacklevel=2)
            matches = match_recognize(events, query, as_of=as_of)
        if not matches.isStreaming:
            runs.append(stats(matches))
        name = runner.register(matches)
        start = tokens[clause.relation].start
        replacement = [Token("matches", name, start, token.end)]
        if clause.name and not _has_alias(tokens, index):
            replacement.append(Token("word", f" {clause.name}", token.end, token.end))
        tokens[clause.relation : index + 1] = replacement
    result = runner.run(runner.text(tokens), None)
    if runs and runner.is_view:
        warnings.warn(_FROZEN_VIEW, stacklevel=2)
    return with_stats(result, combined(runs)) if runs else result


def _differences(events: DataFrame, query: Query) -> list[str]:
    from spectre.spark.types import arrow_schema, on_session

    checked = compiled_of(on_session(events.sparkSession, query)).checked
    return [
        f"in MATCH_RECOGNIZE, {each.expression} {each.by_default}, but in Spark it "
        f"{each.in_spark}. Pass dialect='spark' for Spark's meaning, or dialect='trino' to keep "
        "this one without a warning"
        for each in differences_from_spark(checked, arrow_schema(events))
    ]


class _Runner:
    def __init__(
        self, spark: SparkSession, statement: str, tokens: list[Token], params: Mapping[str, object]
    ) -> None:
        self._spark, self._statement, self._params = spark, statement, params
        self._frames: dict[str, DataFrame] = {}
        # A view keeps its text, and looks the names in it up whenever it is read.
        tags = [token.tag for token in tokens[:6]]
        self.is_view = tags[:1] == ["CACHE"] or (tags[:1] == ["CREATE"] and "VIEW" in tags)

    def register(self, matches: DataFrame) -> str:
        from spectre.spark.versions import sql_takes_frames

        name = f"spectre_matches_{uuid.uuid4().hex}"
        if self.is_view or not sql_takes_frames(self._spark):
            matches.createTempView(name)
            return name
        self._frames[name] = matches
        return f"{{{name}}}"

    def text(self, tokens: list[Token]) -> str:
        """With comments and hints, and as a format string, whose fields are the matches."""
        parts = []
        for before, token in pairwise([*tokens[:1], *tokens]):
            parts.append(_escaped(self._statement[before.end : token.start]))
            parts.append(token.text if token.kind == "matches" else _escaped(token.text))
        return "".join(parts)

    def run(self, text: str, relation: Token | None) -> DataFrame:
        from pyspark.errors import AnalysisException

        frames: dict[str, Any] = {n: f for n, f in self._frames.items() if f"{{{n}}}" in text}
        named = {token.text[1:] for token in tokenize(text) if token.kind == "parameter"}
        args = {name: value for name, value in self._params.items() if name in named}
        with explaining_failures():
            try:
                frame = self._spark.sql(text if frames else text.format(), args or None, **frames)
                frame.schema  # noqa: B018  (Spark Connect analyses it only now.)
            except AnalysisException as error:
                message = first_line(error).partition(" SQLSTATE")[0]
                raise QueryError(message, self._statement, relation and relation.start) from error
        return frame


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _has_alias(tokens: list[Token], index: int) -> bool:
    after = tokens[index + 1 : index + 2]
    return bool(after) and after[0].kind == "word" and after[0].tag not in _AFTER_RELATION


@contextmanager
def _pointing_into(statement: str, clause: Token) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        message, _, offset = error.args
        raise QueryError(message, statement, clause.start + (offset or 0)) from None
