"""From the command line's words to a compiled query and the opened inputs that fit it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import click
import pyarrow as pa

import spectre
from spectre.cli.fitting import fit
from spectre.cli.functions import load_functions
from spectre.cli.parameters import read_parameters
from spectre.cli.terminal import Notes, progress
from spectre.errors import DataError, QueryError
from spectre.files.encoding import read_text
from spectre.files.options import ReadOptions
from spectre.files.source import Source, open_inputs
from spectre.files.suffixes import split_suffixes
from spectre.language import Limits, bind
from spectre.language.diagnostics import reported_in
from spectre.language.parsing.scanner import scan
from spectre.query import compiled_of


class Job(NamedTuple):
    query: spectre.Query
    source: Source
    columns: list[str]
    """Those that the query needs."""


@contextmanager
def open_job(
    query_file: str,
    inputs: Sequence[str],
    params: Mapping[str, str],
    limits: Mapping[str, int],
    reading: Mapping[str, Any],
) -> Iterator[Job]:
    """Within this, an error in a row of the input is reported with its file."""
    reading = dict(reading)
    function_files = reading.pop("function_files", ())
    query, words = compile_query(query_file, inputs, params, limits, function_files)
    with ExitStack() as stack:
        note = stack.enter_context(closing(Notes()))
        with progress("Checking the input") as on_rows:
            opened = open_inputs(inputs, ReadOptions(**reading), note=note, on_rows=on_rows)
            source = fit(
                stack.enter_context(opened), partial(bind, compiled_of(query).checked), words, note
            )
        columns = needed_columns(query, source.schema, words)
        source.check(columns)
        for remark in source.remarks(columns):
            note(remark)
        try:
            yield Job(query, source, columns)
        except DataError as error:
            raise source.locate(error) from None


def compile_query(
    query_file: str,
    inputs: Sequence[str],
    params: Mapping[str, str],
    limits: Mapping[str, int],
    function_files: Sequence[str],
) -> tuple[spectre.Query, list[str]]:
    """Also gives the names and keywords in the query."""
    text = _read_query(query_file, inputs)
    with reported_in(text):
        lexemes = scan(text, Limits.with_overrides(limits).nesting)
    values = read_parameters(params, lexemes)
    words = [lexeme.text.strip('"`') for lexeme in lexemes if lexeme.kind in ("word", "NAME")]
    functions = load_functions(function_files, words)
    return spectre.compile(text, params=values, functions=functions, limits=limits), words


def needed_columns(query: spectre.Query, schema: pa.Schema, words: list[str]) -> list[str]:
    columns = compiled_of(query).columns(schema)
    try:
        bind(compiled_of(query).checked, pa.schema(map(schema.field, columns)))
    except QueryError:  # A column must exist even where its test folds to a constant.
        named = {word.casefold() for word in words}
        return [name for name in schema.names if name in columns or name.casefold() in named]
    return columns


def _read_query(path: str, inputs: Sequence[str]) -> str:
    if path == "-" and "-" in inputs:
        raise click.UsageError("standard input can hold the query or the data, but not both")
    if split_suffixes(path)[0] or os.path.isdir(path):
        raise click.UsageError(f"the query's file comes first, and {path} looks like an input")
    if path != "-" and not os.path.exists(path):
        advice = "; QUERY names a file, or is - for standard input" if "(" in path else ""
        raise click.UsageError(f"there is no query file {path!r}{advice}")
    return read_text(path)
