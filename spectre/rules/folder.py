"""Reads a folder of rules: its `.sql` files, and `rules.toml` if it has one."""

from __future__ import annotations

import codecs
import sys
import unicodedata
from decimal import Decimal
from pathlib import Path
from typing import Any

from spectre.errors import QueryError
from spectre.language.diagnostics import suggestion

SETTINGS = "rules.toml"
_KEYS = ("shared", "params")


def rule_files(folder: Path) -> dict[str, Path]:
    """By their stems, in the order of those. Hidden files, such as an editor's, are no rules."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise QueryError(f"the folder of rules {folder} cannot be read: {error.strerror}") from None
    files: dict[str, Path] = {}
    for path in paths:
        if path.suffix.lower() != ".sql" or path.name.startswith(".") or path.is_dir():
            continue
        # macOS writes é as two characters, which would never equal the é of rules.toml.
        name = unicodedata.normalize("NFC", path.stem)
        if (other := files.setdefault(name, path)) != path:
            raise QueryError(f"{other} and {path} would both be the rule {name!r}; rename one")
    if not files:
        raise QueryError(f"the folder {folder} has no rules; each is a file named NAME.sql")
    return dict(sorted(files.items()))


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise QueryError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise QueryError(f"line {line} of {path} is not UTF-8; save the file as UTF-8") from None


def read_settings(folder: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    path = folder / SETTINGS
    try:
        settings = tomllib.loads(read_text(path) if path.exists() else "", parse_float=_number)
    except tomllib.TOMLDecodeError as error:
        raise QueryError(f"{path}: {error}") from None
    for key in settings:
        if key not in _KEYS:
            known = f"it takes shared and [params]{suggestion(key, _KEYS)}"
            raise QueryError(f"{path} has the unknown key {key!r}; {known}")
    params = settings.get("params", {})
    if not isinstance(params, dict):
        raise QueryError(f"{path}: params is a table; write [params], and under it name = value")
    # TOML gives a line to the table above it, and the groups would be lost without a word.
    for table in (params, *(each for each in params.values() if isinstance(each, dict))):
        if isinstance(groups := table.get("shared"), list) and list in map(type, groups):
            raise QueryError(f"{path}: shared stands under [params]; move it to the top")
    return settings


def _number(text: str) -> float | Decimal:
    """As the same literal in a query would be."""
    return Decimal(text) if "." in text and "e" not in text.lower() else float(text)
