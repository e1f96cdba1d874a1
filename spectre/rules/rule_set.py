"""`compile_rules` and `RuleSet`: many named queries over one input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from spectre.engine.arrow import as_events, as_schema, table_at_hand
from spectre.engine.execution import Strategy, check_strategy, count_workers
from spectre.engine.rules.compiled import CompiledRules, compiled_rules
from spectre.engine.rules.execution import run_rules
from spectre.engine.rules.matches import Matches, Schemas
from spectre.engine.stats import Stats, stats_from
from spectre.language.dialects import DialectName
from spectre.query import Query
from spectre.rules.compiling import check_rules

if TYPE_CHECKING:
    from spectre.stream.progress import LatePolicy
    from spectre.stream.rule_stream import RuleStream
    from spectre.stream.rules.core import ErrorPolicy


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
        self,
        data: object,
        *,
        workers: int | None = None,
        strategy: Strategy = "auto",
        as_of: object = None,
    ) -> Matches:
        """As `Query.run`, in one pass: a read-only mapping from each rule's name to its table."""
        return self._run(data, workers, strategy, as_of)[0]

    def profile(
        self,
        data: object,
        *,
        workers: int | None = None,
        strategy: Strategy = "auto",
        as_of: object = None,
    ) -> tuple[Matches, dict[str, Stats]]:
        """As `run`, with the statistics of each rule.

        Its `events` are those that it ran on, and its `seconds` are those of its share group,
        without what was done once for all rules.
        """
        matches, counters = self._run(data, workers, strategy, as_of)
        own = ((name, counters[name]) for name in matches)
        return matches, {n: stats_from(c, events=c["events"], seconds=c["seconds"]) for n, c in own}

    def explain(self, schema: object) -> str:
        """How the rules would run on data of this schema, or on this data, and likely mistakes."""
        from spectre.engine.rules.explain import explain_rules
        from spectre.insight.warnings import likely_mistakes_of_rules

        events = table_at_hand(schema)
        bound = self._compiled.bound(as_schema(schema if events is None else events))
        return explain_rules(bound, likely_mistakes_of_rules(self._compiled, bound, events))

    def _run(
        self, data: object, workers: int | None, strategy: Strategy, as_of: object
    ) -> tuple[Matches, dict[str, dict[str, Any]]]:
        check_strategy(strategy)
        count, events = count_workers(workers), as_events(data)
        bound = self._compiled.bound(events.schema)
        outcome = run_rules(bound, events, count, strategy, as_of)
        tables = {name: outcome.tables[name] for name in bound.engines if name in outcome.tables}
        return Matches(Schemas(bound.engines), tables), outcome.counters

    def stream(
        self,
        schema: object,
        *,
        lateness: object = 0,
        late: LatePolicy = "error",
        retention: object = None,
        sources: Sequence[str] | None = None,
        max_ahead: object = None,
        on_error: ErrorPolicy = "raise",
        forecast: bool | Sequence[str] = False,
        workers: int | None = None,
        strategy: Strategy = "auto",
    ) -> RuleStream:
        """As `Query.stream`, for rules that begin ORDER BY alike. They can change while it runs.

        If a rule raises an error or passes a limit, `on_error` says what happens: "raise" refuses
        the batch, and "suspend" stops just that rule and its share group. "skip" is as for a
        query, and suspends a rule only for a limit.
        """
        from spectre.stream.holder import Effort
        from spectre.stream.opening import new_rules, with_sources
        from spectre.stream.progress import Lateness
        from spectre.stream.rule_stream import RuleStream
        from spectre.stream.rules.core import RuleOptions

        given = Lateness(lateness, late, retention, max_ahead)
        effort = Effort.checked(workers, strategy)
        options = RuleOptions(effort, late == "repair", on_error, forecast=forecast)
        queries = [rule.checked for rule in self._compiled.rules.values()]
        joint, sources = with_sources(as_schema(schema), sources, queries)
        return RuleStream(*new_rules(self._compiled, joint, given, sources, options))

    def restore(
        self,
        snapshot: bytes,
        *,
        schema: object = None,
        lateness: object = None,
        retention: object = None,
        max_ahead: object = None,
        on_error: ErrorPolicy | None = None,
        workers: int | None = None,
        strategy: Strategy = "auto",
    ) -> RuleStream:
        """The stream that gave this snapshot, with its options, updated to these rules.

        A `schema` may have other columns than the stream had. A new one is NULL in the old events.
        The other options are as in `Query.restore`.
        """
        from spectre.stream.holder import Effort
        from spectre.stream.opening import Restoring, clock_plan, restored_rules
        from spectre.stream.rule_stream import RuleStream

        how = Restoring.checked(snapshot, schema, Effort.checked(workers, strategy), on_error)
        core, saved, changes = restored_rules(self._compiled, how)
        plan = clock_plan(self._compiled, saved.schema)
        saved = saved.with_settings(saved.settings.amended(plan, lateness, retention, max_ahead))
        return RuleStream(core, saved.settings, saved, changes)


def compiled_rules_of(rules: RuleSet) -> CompiledRules:
    """For SPECTRE's own layers above this one. It is no part of the public interface."""
    return rules._compiled


compiled_rules.register(RuleSet, compiled_rules_of)
