"""From texts, queries or a folder to checked rules."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spectre.engine.compiled import Compiled
from spectre.engine.rules.compiled import CompiledRules, Faults, check_groups, share_groups
from spectre.errors import QueryError
from spectre.language import Limits, parse
from spectre.language.diagnostics import suggestion
from spectre.language.dialects import dialect_named
from spectre.language.user.declaration import declare
from spectre.query import Query, compiled_of
from spectre.rules.folder import read_settings, read_text, rule_files


def check_rules(
    source: object,
    params: Mapping[str, object] | None,
    functions: Mapping[str, object] | None,
    limits: Mapping[str, int] | None,
    dialect: str,
    shared: object,
) -> CompiledRules:
    """What is wrong with the set as a whole is raised first, and so only once."""
    for name, given, values in (("params", params, "values"), ("limits", limits, "numbers")):
        if not isinstance(given, Mapping | None):
            raise QueryError(
                f"{name} maps names to {values}; it cannot be a {type(given).__name__}"
            )
    sources, settings = _sources(source)
    names = list(sources)
    groups = share_groups(settings.get("shared", ()) if shared is None else shared, names)
    layers = [_Parameters(each, names) for each in (settings.get("params", {}), params or {})]
    budgets, declared = Limits.with_overrides(limits), declare(functions)
    dialect_named(dialect)

    rules: dict[str, Compiled] = {}
    faults = Faults(names)
    for name, rule in sources.items():
        with faults.of(name):
            if isinstance(rule, Query):
                rules[name] = compiled_of(rule)
                continue
            text = read_text(rule) if isinstance(rule, Path) else rule
            values_of_rule = _merged([part for layer in layers for part in layer.of(name)])
            rules[name] = Compiled(parse(text, values_of_rule, budgets, declared, dialect))
    check_groups(rules, groups, faults)
    faults.raise_any()
    return CompiledRules(rules, groups)


def _sources(source: object) -> tuple[Mapping[str, Any], dict[str, Any]]:
    if isinstance(source, str | os.PathLike):
        return rule_files(Path(source)), read_settings(Path(source))
    if not isinstance(source, Mapping):
        kind = type(source).__name__
        raise QueryError(f"rules are a folder, or a mapping from names to queries, not a {kind}")
    for name in source:
        if not isinstance(name, str) or not name or not name.isprintable():
            raise QueryError(f"{name!r} cannot name a rule; use a line of text")
    return source, {}


class _Parameters:
    """Values for all rules, and under a rule's name, a mapping of values for it alone."""

    def __init__(self, given: Mapping[str, object], rules: Sequence[str]) -> None:
        self._own = {name: each for name, each in given.items() if isinstance(each, Mapping)}
        self._common = {name: each for name, each in given.items() if name not in self._own}
        for name in sorted(self._own.keys() - rules, key=str):
            hint = suggestion(str(name), rules)
            raise QueryError(f"params has values for {name!r}, which is no rule{hint}")

    def of(self, rule: str) -> list[Mapping[str, object]]:
        return [self._common, self._own.get(rule, {})]


def _merged(parts: list[Mapping[str, object]]) -> Mapping[str, object]:
    """A later value wins, whatever the letter case of its name."""
    merged, *later = [part for part in parts if part] or [{}]
    for part in later:
        replaced = {str(name).casefold() for name in part}
        kept = {name: each for name, each in merged.items() if str(name).casefold() not in replaced}
        merged = {**kept, **part}
    return merged
