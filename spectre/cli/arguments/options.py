"""Arguments and options that several subcommands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from spectre.language.dialects import DIALECT_NAMES

_Command = TypeVar("_Command", bound=Callable[..., Any])
_Decorator = Callable[[_Command], _Command]

FILE_FORMATS = ["csv", "tsv", "parquet", "arrow", "jsonl"]


def _assignments(
    _: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for assignment in given:
        if not assignment.isascii():  # Under an ASCII locale, Python leaves UTF-8 undecoded.
            assignment = assignment.encode(errors="surrogateescape").decode(
                errors="surrogateescape"
            )
        # A parameter's value may hold a "=", and so may a column's name.
        split = assignment.rpartition if option.name == "types" else assignment.partition
        name, equals, value = split("=")
        if not name or not equals:
            raise click.BadParameter(f"write {option.metavar}, not {assignment!r}")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given twice")
    return pairs


def _limits(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, int]:
    pairs = _assignments(context, option, given)
    return {name: click.INT(value, option, context) for name, value in pairs.items()}


def _delimiter(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    given = "\t" if given in ("tab", "\\t") else given
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n'):
        raise click.BadParameter("write one ASCII character other than a quote, or tab")
    return given


def _together(*decorators: _Decorator[Any]) -> _Decorator[_Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


query_options: _Decorator[Any] = _together(
    click.option(
        "-p",
        "--param",
        "params",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_assignments,
        help="The value of :NAME. Numbers, true, false and null are what they look like, and the "
        "rest is text; \"id='42'\" forces text. For IN :NAME, give A,B,C or @FILE (one a line).",
    ),
    click.option(
        "--functions",
        "function_files",
        metavar="FILE.py",
        multiple=True,
        help="Run this Python file, and let the query call the functions that it defines.",
    ),
    click.option(
        "--limit",
        "limits",
        metavar="NAME=N",
        multiple=True,
        callback=_limits,
        help="Change one of the engine's limits, such as search_steps.",
    ),
    click.option(
        "--dialect",
        type=click.Choice(DIALECT_NAMES),
        default="trino",
        show_default=True,
        help="Whose meaning expressions have: 7 / 2 is 3 in Trino, and 3.5 in Spark.",
    ),
)


def query_and_inputs(*, has_tables: bool = False) -> _Decorator[Any]:
    tables = click.option(
        "--table",
        "tables",
        metavar="NAME=PATH",
        multiple=True,
        callback=_assignments,
        help="A table that a whole statement reads, such as one to join. Any other is the INPUT.",
    )
    return _together(
        click.argument("query_file", metavar="QUERY"),
        click.argument("inputs", metavar="INPUT...", nargs=-1, required=not has_tables),
        *[tables] * has_tables,
        query_options,
    )


sheet_option: _Decorator[Any] = click.option(
    "--sheet", metavar="NAME", help="Of a workbook, by its name or its number from 1."
)
file_column_option: _Decorator[Any] = click.option(
    "--file-column",
    metavar="NAME",
    help="Add a column with the name of each row's file, without its folder and extensions.",
)
# Like `reading_options`, but only for inputs that are files.
file_options: _Decorator[Any] = _together(sheet_option, file_column_option)

# These are named as the fields of `ReadOptions`.
reading_options: _Decorator[Any] = _together(
    click.option(
        "--type",
        "types",
        metavar="COLUMN=TYPE",
        multiple=True,
        callback=_assignments,
        help="Read a column as text, raw, number, integer, float, decimal(P,S), boolean, date, "
        "time, timestamp, epoch-s, epoch-ms, epoch-us, epoch-ns or spreadsheet-days.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="How to read 03/04/2025. Like the five below, needed only where a file leaves doubt.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        callback=lambda _, __, name: {"point": ".", "comma": ","}.get(name),
        help="The decimal mark: how to read 1,234.",
    ),
    click.option("--delimiter", metavar="CHAR", callback=_delimiter, help="Such as ';' or tab."),
    click.option("--encoding", metavar="NAME", help="Such as cp1251 or shift_jis."),
    click.option(
        "--skip-lines",
        metavar="N",
        type=click.IntRange(min=0),
        help="The number of lines above the header.",
    ),
    click.option(
        "--columns",
        metavar="A,B,C",
        callback=lambda _, __, names: None if names is None else tuple(names.split(",")),
        help="The names of the columns, for a file without a header.",
    ),
)
