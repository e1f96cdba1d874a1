"""Gives the values of `--param` their types. They stay data, and never enter the query's text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise

import click

from spectre.errors import QueryError
from spectre.files.storage import read_text
from spectre.language.diagnostics import suggestion
from spectre.language.parsing.scanner import Lexeme

_NUMBER = re.compile(r"-?((0|[1-9][0-9]{0,37})(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None}
_QUOTED = r"'(?:[^']|'')*'"
_ITEM = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*(?:,|$)")


def read_parameters(
    given: Mapping[str, str], lexemes: Sequence[Lexeme], *, all_used: bool = True
) -> dict[str, object]:
    """A parameter is a list exactly if the query has it after IN."""
    used = [lexeme.text[1:] for lexeme in lexemes if lexeme.kind == "PARAMETER"]
    lists = {after.text.casefold() for before, after in pairwise(lexemes) if before.tag == "IN"}
    values: dict[str, object] = {}
    for spelling, text in given.items():
        name = spelling.removeprefix(":")
        if all_used and name.casefold() not in map(str.casefold, used):
            raise QueryError(f"the query has no parameter :{name}{suggestion(name, used)}")
        values[name] = _read_list(text) if f":{name.casefold()}" in lists else read_value(text)
    return values


def list_files(given: Mapping[str, str]) -> list[str]:
    return [text[1:] for text in given.values() if text.startswith("@")]


def read_value(text: str) -> object:
    """As the same literal in a query would be, except that text needs no quotes."""
    if re.fullmatch(_QUOTED, text):
        return text[1:-1].replace("''", "'")
    if _NUMBER.fullmatch(text):
        return float(text) if "e" in text.lower() else Decimal(text) if "." in text else int(text)
    return _WORDS.get(text.lower(), text)


def _read_list(text: str) -> list[object]:
    if text.startswith("@"):
        items = [line.strip() for line in read_text(text[1:]).splitlines()]
    elif text.startswith(("[", "(")) and text.endswith(("]", ")")):
        raise click.BadParameter("write a list without brackets: A,B,C", param_hint="--param")
    else:
        items = _ITEM.findall(text)
    items = [item for item in items if item]
    values = [read_value(item) for item in items]
    if any(isinstance(value, str) for value in values):  # In 7203,AAPL,TRUE all three are text.
        pairs = zip(items, values, strict=True)
        return [value if isinstance(value, str) else item for item, value in pairs]
    return values
