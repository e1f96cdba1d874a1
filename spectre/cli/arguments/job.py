"""From the command line's words to a compiled query and the opened inputs that fit it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

import click

from spectre.cli.arguments.functions import load_functions
from spectre.cli.arguments.parameters import read_parameters
from spectre.cli.printing.terminal import progress, tell_note
from spectre.files.finding.stores import shown
from spectre.files.fitting import open_for
from spectre.files.memory import fits_in_memory, size_in_memory
from spectre.files.needs import words_in
from spectre.files.options import ReadOptions
from spectre.files.places import Notes
from spectre.files.queries import Queries
from spectre.files.source import Source
from spectre.files.storage import read_text
from spectre.files.suffixes import is_input_name
from spectre.language import Limits, Plan
from spectre.language.diagnostics import reported_in
from spectre.language.dialects import DialectName, dialect_named
from spectre.query import Query, compile, compiled_of


class Job(NamedTuple):
    query: Query
    source: Source
    columns: list[str]
    """Those that the query needs."""

    @property
    def plan(self) -> Plan:
        return compiled_of(self.query).engine(self.source.schema).plan


class Opened(NamedTuple):
    source: Source
    columns: list[str]


@contextmanager
def open_job(
    query: Query, inputs: Sequence[str], reading: Mapping[str, Any], also: Sequence[str] = ()
) -> Iterator[Job]:
    with open_input(compiled_of(query), inputs, reading, also) as opened:
        yield Job(query, *opened)


@contextmanager
def open_input(
    queries: Queries, inputs: Sequence[str], reading: Mapping[str, Any], also: Sequence[str] = ()
) -> Iterator[Opened]:
    with ExitStack() as stack:
        note = stack.enter_context(closing(Notes(tell_note)))
        with progress("Checking the input") as on_rows:
            options = ReadOptions(**reading)
            opened = open_for(queries, inputs, options, note, on_rows, also)
            source, columns = stack.enter_context(opened)
        yield Opened(source, columns)


def master_for(opened: Job | Opened) -> str | None:
    """For a run that cannot go through its input in batches."""
    if fits_in_memory(size_in_memory(opened.source, opened.columns)):
        return None
    tell_note("the input is too large for memory, so it runs on Spark, with --master 'local[*]'")
    return "local[*]"


def compile_query(
    query_file: str,
    inputs: Sequence[str],
    params: Mapping[str, str],
    limits: Mapping[str, int],
    function_files: Sequence[str],
    dialect: DialectName,
) -> Query:
    return compile_text(read_query(query_file, inputs), params, limits, function_files, dialect)


def compile_text(
    text: str,
    params: Mapping[str, str],
    limits: Mapping[str, int],
    function_files: Sequence[str],
    dialect: DialectName,
) -> Query:
    with reported_in(text):
        lexemes = dialect_named(dialect).scan(text, Limits.with_overrides(limits).nesting)
    values = read_parameters(params, lexemes)
    functions = load_functions(function_files, words_in(lexemes))
    return compile(text, params=values, functions=functions, limits=limits, dialect=dialect)


def read_query(path: str, inputs: Sequence[str]) -> str:
    if path == "-" and "-" in inputs:
        raise click.UsageError("standard input can hold the query or the data, but not both")
    name = shown(path)
    if is_input_name(name) or os.path.isdir(path):
        lack = "; a folder of rules has .sql files" if os.path.isdir(path) else ""
        message = f"the query's file comes first, and {name} looks like an input{lack}"
        raise click.UsageError(message)
    if path != "-" and not os.path.exists(path):
        advice = "; QUERY names a file, or is - for standard input" if "(" in path else ""
        raise click.UsageError(f"there is no query file {name!r}{advice}")
    return read_text(path)
