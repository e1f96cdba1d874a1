"""Finds the examples in a folder of rules.

An example is a pair of files, such as `NAME.events.csv` and `NAME.expected.csv`. A rule can have
more, as `NAME.LABEL.events.csv`. An expected file without events of its own takes `events.csv`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from spectre.errors import DataError
from spectre.files.suffixes import split_suffixes
from spectre.language.diagnostics import suggestion

_NAME = re.compile(r"(?:(.+)\.)?(events|expected)((?:\.\w+){1,2})", re.IGNORECASE)
_LEFT_BY_EDITORS = (".", "~$", "#")


class Example(NamedTuple):
    name: str
    rule: str
    events: Path | None
    expected: Path | None


def find_examples(folder: Path, rules: Collection[str]) -> tuple[list[Example], list[DataError]]:
    """Also gives an error for each file that looks like an example, and would never be run."""
    files: dict[tuple[str, str], Path] = {}
    strays = []
    for path in sorted(folder.iterdir()):
        name = unicodedata.normalize("NFC", path.name)
        if name.startswith(_LEFT_BY_EDITORS) or name.lower().endswith(
            (".sql", "~", ".bak", ".orig")
        ):
            continue
        is_data = bool(split_suffixes(name)[0])
        if not (parts := _NAME.fullmatch(name)):
            if is_data and (rule := _rule_of(name, rules)):
                message = f"an example's files are named {rule}.events.csv and {rule}.expected.csv"
                strays.append(DataError(message, str(path)))
            continue
        stem, role = parts[1] or "", parts[2].lower()
        if (stem or role == "expected") and not _rule_of(stem, rules):
            hint = suggestion(stem, rules)
            strays.append(DataError(f"there is no rule {stem!r} for this example{hint}", str(path)))
        elif not is_data and parts[3].lower() not in (".txt", ".csv.txt"):
            strays.append(DataError("save this as CSV, TSV, JSON Lines or Parquet", str(path)))
        elif (other := files.setdefault((stem, role), path)) != path:
            strays.append(DataError(f"{other.name} has the same role; remove one", str(path)))
    examples = [
        Example(
            stem,
            _rule_of(stem, rules) or "",
            files.get((stem, "events")) or files.get(("", "events")),
            files.get((stem, "expected")),
        )
        for stem in sorted({stem for stem, _ in files if stem})
    ]
    if ("", "events") in files:  # It is the example of each rule that has no other.
        lacking = set(rules) - {example.rule for example in examples}
        examples += [Example(rule, rule, files["", "events"], None) for rule in lacking]
    return sorted(examples, key=lambda example: example.name), strays


def _rule_of(stem: str, rules: Collection[str]) -> str | None:
    """A rule's name may have dots too, so the longest one counts."""
    while stem and stem not in rules:
        stem = stem.rpartition(".")[0]
    return stem or None
