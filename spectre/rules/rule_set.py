"""`compile_rules` and `RuleSet`: many named queries over one input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from spectre.engine.arrow import as_table
from spectre.engine.execution import Prepared, Strategy, check_strategy, count_workers
from spectre.engine.rules.compiled import CompiledRules
from spectre.engine.rules.matches import Matches, Schemas
from spectre.errors import QueryError
from spectre.language.dialects import DialectName
from spectre.query import Query
from spectre.rules.compiling import check_rules


def compile_rules(
    source: Mapping[str, str | Query] | str | os.PathLike[str],
    *,
    params: Mapping[str, object] | None = None,
    functions: Mapping[str, object] | None = None,
    limits: Mapping[str, int] | None = None,
    dialect: DialectName = "trino",
    shared: Iterable[Iterable[str]] | None = None,
) -> RuleSet:
    """Parses and checks rules: a mapping from names to queries, or a folder of `.sql` files.

    The options are those of `compile`, for each rule that is not a `Query` already. In `params`, a
    mapping under a rule's name holds values for that rule alone. The rules in each list of `shared`
    consume from one pool. A folder's `rules.toml` may give `shared` and `params` too, and what is
    passed here goes before it. Raises `RulesError`, which names every faulty rule.
    """
    return RuleSet(check_rules(source, params, functions, limits, dialect, shared))


class RuleSet:
    """Checked rules, made by `compile_rules`. They can be pickled, and run from many threads."""

    def __init__(self, compiled: CompiledRules) -> None:
        self._compiled = compiled

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleSet, (self._compiled,)

    def __repr__(self) -> str:
        return f"<a set of {len(self.names)} rules>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._compiled.rules)

    @property
    def shared(self) -> tuple[tuple[str, ...], ...]:
        """The share groups, and the rules of each, in the order of the set."""
        return self._compiled.shared

    def run(
        self, data: object, *, workers: int | None = None, strategy: Strategy = "auto"
    ) -> Matches:
        """As `Query.run`, with a table for each rule."""
        check_strategy(strategy)
        count, events = count_workers(workers), as_table(data)
        bound = self._compiled.bound(events.schema)
        if len(bound.groups) < len(bound.engines):
            raise QueryError("share groups do not run yet")
        tables = {
            name: Prepared(engine, events, workers=count).match(strategy).table()
            for name, engine in bound.engines.items()
        }
        return Matches(Schemas(bound.engines), tables)


def compiled_rules_of(rules: RuleSet) -> CompiledRules:
    """For SPECTRE's own layers above this one. It is no part of the public interface."""
    return rules._compiled
