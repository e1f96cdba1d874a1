"""Keeps the native stream in step with a rule list."""

from __future__ import annotations

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import pyarrow as pa

import spectre._core as _core
from spectre.engine.execution import Engine
from spectre.engine.rules.compiled import as_member
from spectre.engine.tuning import current_tuning
from spectre.language.expressions import Input
from spectre.language.plan import Plan
from spectre.stream.changes import with_change
from spectre.stream.clock import Clock, has_clock
from spectre.stream.forecast.columns import shown_inputs
from spectre.stream.holder import Effort, Holder
from spectre.stream.query_core import fetched_by, lower_live
from spectre.stream.result_columns import ResultColumns
from spectre.stream.rules.bound_rules import BoundEdition, BoundRules
from spectre.stream.rules.rule_list import RuleList

# On Spark, each micro-batch opens a stream of the same rules.
_lowered: WeakKeyDictionary[Engine, dict[tuple[bool, ...], Engine]] = WeakKeyDictionary()


def _live(engine: Engine, *, repairs: bool, skips: bool, is_shared: bool) -> Engine:
    known, form = _lowered.setdefault(engine, {}), (repairs, skips, is_shared)
    if form not in known:
        core = lower_live(engine.plan, repairs=repairs, skips_errors=skips, keeps_order=is_shared)
        live = Engine(engine.plan, core)
        known[form] = as_member(live) if is_shared else live
    return known[form]


class RuleListHolder(Holder):
    """It stores every column, since any may be read by a rule that is yet to come."""

    native: _core.RuleStream

    def __init__(
        self,
        rule_list: RuleList,
        schema: pa.Schema,
        effort: Effort,
        *,
        repairs: bool,
        skips_errors: bool,
        forecasts: bool,
    ) -> None:
        self._forecasts = forecasts
        self._repairs, self.skips_errors = repairs, skips_errors
        self.bound = BoundRules()
        engines = self._lowered(rule_list, schema)
        inputs = [each for engine in engines.values() for each in engine.core_plan.inputs]
        fetched = [each for engine in engines.values() for each in self._fetched_by(engine.plan)]
        super().__init__(schema, inputs, fetched, schema)
        plan = next(iter(engines.values())).plan
        self.clock = Clock(plan) if has_clock(plan) else None
        self.native = _core.RuleStream(
            [(self._column_of(k.input), k.descending, k.nulls_first) for k in plan.order_by[:1]],
            self.storage.fields,
            self.clock is not None,
            repairs,
            current_tuning(),
            *effort,
        )
        if skips_errors:
            self.native.report_skipped_as(self.own_rows.native)
        self._change(rule_list, engines)

    def follow(self, rule_list: RuleList) -> bool:
        """False, with nothing done, if a new edition needs a column that is not stored."""
        engines = self._lowered(rule_list, self.schema)
        if not all(
            self.storage.has(x.core_plan.inputs, self._fetched_by(x.plan)) for x in engines.values()
        ):
            return False
        self._change(rule_list, engines)
        return True

    def _fetched_by(self, plan: Plan) -> list[Input]:
        return [*fetched_by(plan), *(shown_inputs(plan) if self._forecasts else ())]

    def _lowered(self, rule_list: RuleList, schema: pa.Schema) -> dict[int, Engine]:
        """The editions that are new."""
        engines = {}
        for name in self._differing(rule_list):
            rule = rule_list.rules[name]
            is_shared = len(rule_list.pool_of(rule)) > 1
            for edition in (
                each for each in rule.editions if each.number not in self.bound.editions
            ):
                engine = edition.query.engine(schema)
                engines[edition.number] = _live(
                    engine, repairs=self._repairs, skips=self.skips_errors, is_shared=is_shared
                )
        return engines

    def _differing(self, rule_list: RuleList) -> Iterator[str]:
        old = self.bound.rule_list.rules
        return (name for name, rule in rule_list.rules.items() if rule is not old.get(name))

    def _change(self, rule_list: RuleList, engines: dict[int, Engine]) -> None:
        changed = {name: rule_list.rules[name] for name in self._differing(rule_list)}
        gone = [
            rule
            for name, rule in self.bound.rule_list.rules.items()
            if rule is not rule_list.rules.get(name)
        ]
        editions = dict(self.bound.editions)
        for number in (each.number for rule in gone for each in rule.editions):
            del editions[number]
        for name, rule in changed.items():
            for number in (each.number for each in rule.editions):
                editions[number] = self.bound.editions.get(number) or self._bind(
                    name, number, engines[number], rule.cost
                )
        pools = []
        for pool, rule in {x.pool: x for x in changed.values() if not x.fault}.items():
            members = [rule_list.rules[name] for name in rule_list.pool_of(rule)]
            terms = [
                [(editions[e.number].native, e.since, e.until) for e in x.editions] for x in members
            ]
            pools.append((pool, rule.keying, rule.start, terms))
        self.native.change(pools, [rule.pool for rule in gone])
        self.bound = BoundRules(rule_list, editions)
        self.are_changes_known = False  # A whole keying may be gone.

    def _bind(self, name: str, number: int, engine: Engine, cost: _core.Cost) -> BoundEdition:
        results = ResultColumns(engine.plan.outputs, self.storage, self.arrow, engine.plan.result)
        columns = [self._column_of(each) for each in engine.core_plan.inputs]
        waits = engine.core_plan.windows_wait
        native = self.native.edition(number, engine.native, waits, columns, results.native, cost)
        schema = with_change(results.schema) if self._repairs else results.schema
        return BoundEdition(name, schema, results, native)

    def _column_of(self, source: Input) -> int:
        column = self.storage.column_of(source)
        assert column is not None
        return column
