"""The job of a rule set.

Its input is read once, and packed apart for each distinct PARTITION BY and ORDER BY. From there on,
the rules that have these in common take the routes of one query, with all their states in one seam.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Engine
from spectre.engine.reach import reach_of
from spectre.engine.rules.compiled import BoundRules, CompiledRules
from spectre.engine.rules.execution import open_engines, run_rules
from spectre.engine.rules.indexed import Group, IndexedRules
from spectre.engine.rules.matches import COMBINED, Matches, Schemas
from spectre.engine.rules.ranges import PreparedRules
from spectre.errors import QueryError
from spectre.files.queries import Queries
from spectre.query import Query
from spectre.spark.job import Job, make_job
from spectre.spark.results import summed
from spectre.spark.tables import plain_schema


@dataclass(frozen=True, kw_only=True)
class RuleJob(Job):
    """`query` is only its first rule. `engine` stands for the order, and has a clock if any has."""

    rules: CompiledRules

    is_one_query = False

    @cached_property
    def engine(self) -> Engine:
        return max(self.engines, key=lambda engine: engine.plan.is_timed)

    @cached_property
    def engines(self) -> Sequence[Engine]:
        return list(self._by_name.values())

    @property
    def tests(self) -> dict[str, Any]:
        return {}

    @property
    def whole(self) -> Job:
        return self

    @cached_property
    def columns(self) -> list[str]:
        if len(self.by_order) == 1:
            return self.rules.columns(self.schema) or super().columns
        needed = {name for job in self.by_order for name in job.columns}
        return [name for name in self.schema.names if name in needed]

    @property
    def output_schema(self) -> pa.Schema:
        return COMBINED

    @cached_property
    def by_order(self) -> Sequence[Job]:
        return self._split(lambda group: self._by_name[group[0]].plan.arrangement)

    @cached_property
    def by_reach(self) -> Sequence[Job]:
        return self._split(lambda group: all(reach_of(self._by_name[x]).is_bounded for x in group))

    def prepare(self, events: pa.Table, **options: Any) -> PreparedRules:
        return PreparedRules(self._indexed, events, **options)

    def match_whole(self, events: pa.Table, workers: int) -> tuple[pa.Table, dict[str, Any]]:
        outcome = run_rules(self._rules, events, workers, self.strategy, self.as_of)
        tables = {x: outcome.tables[x] for x in self.rules.rules if x in outcome.tables}
        counters = summed(list(outcome.counters.values()))
        return Matches(Schemas(self._by_name), tables).combined(), counters

    @property
    def _rules(self) -> BoundRules:
        return self.rules.bound(self.schema)

    @cached_property
    def _by_name(self) -> dict[str, Engine]:
        if self.as_of is None:
            return self._rules.engines
        return open_engines(self._rules, self.schema.empty_table(), self.as_of)

    @cached_property
    def _indexed(self) -> IndexedRules:
        return IndexedRules(self._by_name, self._rules.groups)

    def _split(self, kind_of: Callable[[Group], Hashable]) -> list[Job]:
        kinds: dict[Hashable, set[str]] = {}
        for group in self._rules.groups:
            kinds.setdefault(kind_of(group), set()).update(group)
        if len(kinds) == 1:
            return [self]
        return [replace(self, rules=self.rules.only(names)) for names in kinds.values()]


def job_for(
    queries: Queries, schema: pa.Schema, ranges: int | None, workers: int | None, **rest: Any
) -> Job:
    """As `make_job`, for a query or for rules."""
    if isinstance(queries, Compiled):
        return make_job(Query(queries.checked), schema, ranges, workers, **rest)
    rules = queries
    if not rules.rules:
        raise QueryError("the set has no rules")
    bound = rules.bound(plain_schema(schema))  # First, so that all faulty rules are named.
    if (as_of := rest.get("as_of")) is not None:
        open_engines(bound, bound.schema.empty_table(), as_of)
    first = Query(next(iter(rules.rules.values())).checked)
    job = make_job(first, schema, ranges, workers, **rest)
    return RuleJob(**{field.name: getattr(job, field.name) for field in fields(job)}, rules=rules)
