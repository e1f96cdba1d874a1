"""`spectre run` on a whole statement, which DuckDB runs around its patterns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import click
import pyarrow as pa

from spectre.cli.arguments.functions import load_functions
from spectre.cli.arguments.parameters import read_parameters
from spectre.cli.printing.display import format_stats
from spectre.cli.printing.terminal import progress, tell, tell_note
from spectre.errors import QueryError
from spectre.extras import needing
from spectre.files.memory import refuse_beyond_memory
from spectre.files.needs import name_key
from spectre.files.options import ReadOptions
from spectre.files.places import Notes
from spectre.files.source import open_inputs
from spectre.files.suffixes import stem_of
from spectre.language.dialects import DialectName, dialect_named
from spectre.language.parsing.scanner import Lexeme
from spectre.query import Query
from spectre.statements.clauses import DUCKDB, subqueries_in, tokenize
from spectre.statements.rewriting import Statement


def needs_duckdb(text: str, dialect: DialectName, error: QueryError) -> bool:
    """Whether `compile` has refused it for what stands around its clause, or for a subquery."""
    own, offset = dialect_named(dialect), error.args[2]
    try:
        clauses = [token for token in tokenize(text, own, DUCKDB) if token.kind == "clause"]
        if any(subqueries_in(text, clause, own, DUCKDB) for clause in clauses):
            return True
    except QueryError:
        return False
    is_inside = any(clause.start <= (offset or 0) < clause.end for clause in clauses[:1])
    return bool(clauses) and clauses[0].start > 0 and offset is not None and not is_inside


def statement_of(
    text: str,
    params: Mapping[str, str],
    limits: Mapping[str, int],
    function_files: Sequence[str],
    dialect: DialectName,
) -> Statement:
    tokens = tokenize(text, spelling=DUCKDB, finds_clauses=False)
    kinds = {"parameter": "PARAMETER", "word": "word"}
    lexemes = [Lexeme(kinds.get(x.kind, "symbol"), x.text, x.start, x.tag) for x in tokens]
    functions = load_functions(function_files, [x.text for x in lexemes if x.kind == "word"])
    return Statement(text, read_parameters(params, lexemes), functions, dialect, limits)


class Tables:
    """By name: those of --table, then an INPUT of that name, and then all the other INPUTs."""

    def __init__(
        self, named: Mapping[str, str], inputs: Sequence[str], reading: Mapping[str, Any]
    ) -> None:
        self._named = {name.casefold(): path for name, path in named.items()}
        self._unclaimed, self._options = list(inputs), ReadOptions(**reading)
        self._untyped = dict(self._options.types)
        self.paths: list[str] = []

    def read(self, name: str) -> pa.Table:
        options = replace(self._options, types={})
        with (
            closing(Notes(tell_note)) as note,
            open_inputs(self._claim(name), options, note=note) as source,
        ):
            columns = {name_key(column): column for column in source.columns}
            types = {x: y for x, y in self._options.types.items() if name_key(x) in columns}
            source = source.with_types({columns[name_key(x)]: y for x, y in types.items()})
            self._untyped = {x: y for x, y in self._untyped.items() if x not in types}
            self.paths += source.paths
            for remark in source.remarks(list(source.columns)):
                note(remark)
            cure = "spectre.spark.sql runs a whole statement on tables of any size"
            refuse_beyond_memory(source, list(source.columns), cure)
            return source.batches().read_all()

    def check_all_used(self) -> None:
        for path in self._unclaimed:
            raise click.UsageError(f"the statement reads no table from {path}; see --table")
        for column in self._untyped:
            raise click.UsageError(f"--type names no column of any table with {column!r}")

    def _claim(self, name: str) -> list[str]:
        if name.casefold() in self._named:
            return [self._named[name.casefold()]]
        own = [
            x for x in self._unclaimed if stem_of(os.path.normpath(x)).casefold() == name.casefold()
        ]
        if not (own := own or self._unclaimed):
            raise QueryError(f"there is no table {name!r}; pass --table {name}=PATH")
        self._unclaimed = [path for path in self._unclaimed if path not in own]
        return own


def run_statement(
    statement: Statement, tables: Tables, show_stats: bool, **options: Any
) -> pa.Table:
    def match(query: Query, events: pa.Table) -> pa.Table:
        with progress("Matching", counts_rows=False):
            matches, stats = query.profile(events, **options)
        if show_stats:
            tell(format_stats(stats, stats.seconds, None))
        return matches

    with needing("duckdb", "a statement with more than a select list and WHERE around its clause"):
        from spectre.statements.on_duckdb import OnDuckDb
    result = OnDuckDb(statement, tables.read, match).result()
    tables.check_all_used()
    return result
