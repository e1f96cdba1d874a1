"""Spark SQL with MATCH_RECOGNIZE. Each clause is run, and its matches take its place."""

from __future__ import annotations

import uuid
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spectre.errors import QueryError
from spectre.language.dialects import DialectName
from spectre.language.differences import differences_from_spark
from spectre.query import Query, compiled_of
from spectre.spark.api import match_recognize
from spectre.spark.cluster.failures import explaining_failures, first_line
from spectre.spark.results import combined, stats, with_stats
from spectre.statements.clauses import SPARK, Token, tokenize
from spectre.statements.rewriting import Rewriter, Statement

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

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
    given = Statement(statement, params or {}, functions, "trino" if dialect is None else dialect)
    runner = _OnSpark(spark, given, as_of, warns=dialect is None)
    result = runner.run()
    for message in [*runner.warnings, *[_FROZEN_VIEW] * bool(runner.runs and runner.is_view)]:
        warnings.warn(message, stacklevel=2)
    return with_stats(result, combined(runner.runs)) if runner.runs else result


def _differences(events: DataFrame, query: Query) -> list[str]:
    from spectre.spark.types import arrow_schema, on_session

    checked = compiled_of(on_session(events.sparkSession, query)).checked
    return [
        f"in MATCH_RECOGNIZE, {each.expression} {each.by_default}, but in Spark it "
        f"{each.in_spark}. Pass dialect='spark' for Spark's meaning, or dialect='trino' to keep "
        "this one without a warning"
        for each in differences_from_spark(checked, arrow_schema(events))
    ]


class _OnSpark(Rewriter["DataFrame"]):
    def __init__(
        self, spark: SparkSession, statement: Statement, as_of: object, *, warns: bool
    ) -> None:
        super().__init__(statement, SPARK)
        self._spark, self._as_of, self._warns = spark, as_of, warns
        self._frames: dict[str, DataFrame] = {}
        self.runs: list[Any] = []
        self.warnings: list[str] = []
        # A view keeps its text, and looks the names in it up whenever it is read.
        tags = [token.tag for token in self.tokens[:6]]
        self.is_view = tags[:1] == ["CACHE"] or (tags[:1] == ["CREATE"] and "VIEW" in tags)

    def _match(self, events: DataFrame, query: Query) -> DataFrame:
        self.warnings += _differences(events, query) if self._warns else ()
        matches = match_recognize(events, query, as_of=self._as_of)
        if not matches.isStreaming:
            self.runs.append(stats(matches))
        return matches

    def _fetch(self, frame: DataFrame, most: int | None) -> pa.Table:
        from spectre.spark.types import arrow_schema

        if frame.isStreaming:
            raise QueryError(
                "a subquery in MATCH_RECOGNIZE is computed first, so it cannot read a stream"
            )
        schema, rows = arrow_schema(frame), (frame.limit(most) if most else frame).collect()
        columns = [[_aware(row[at], field.type) for row in rows] for at, field in enumerate(schema)]
        return pa.Table.from_arrays(list(map(pa.array, columns, schema.types)), names=schema.names)

    def _register(self, matches: DataFrame) -> str:
        from spectre.spark.versions import sql_takes_frames

        name = f"spectre_matches_{uuid.uuid4().hex}"
        if self.is_view or not sql_takes_frames(self._spark):
            matches.createTempView(name)
            return name
        self._frames[name] = matches
        return f"{{{name}}}"

    def _spell(self, token: Token) -> str:
        """The text is a format string, whose fields are the matches."""
        return (
            token.text
            if token.kind == "matches"
            else token.text.replace("{", "{{").replace("}", "}}")
        )

    def _query(self, text: str, offset: int | None) -> DataFrame:
        from pyspark.errors import AnalysisException

        frames: dict[str, Any] = {n: f for n, f in self._frames.items() if f"{{{n}}}" in text}
        named = {token.text[1:] for token in tokenize(text) if token.kind == "parameter"}
        args = {name: value for name, value in self.statement.params.items() if name in named}
        with explaining_failures():
            try:
                frame = self._spark.sql(text if frames else text.format(), args or None, **frames)
                frame.schema  # noqa: B018  (Spark Connect analyses it only now.)
            except AnalysisException as error:
                message = first_line(error).partition(" SQLSTATE")[0]
                raise QueryError(message, self.statement.text, offset) from error
        return frame


def _aware(value: Any, type: pa.DataType) -> Any:
    """PySpark gives an instant as this machine's clock shows it."""
    return value.astimezone() if value is not None and getattr(type, "tz", None) else value
