"""`RuleStream`: a rule set over events that are still arriving."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

import pyarrow as pa

from spectre.engine.rules.compiled import compiled_rules
from spectre.engine.rules.matches import Matches
from spectre.errors import SpectreError
from spectre.stream import snapshots
from spectre.stream.forecast.columns import forecast_schema
from spectre.stream.live import Feed
from spectre.stream.progress import Settings
from spectre.stream.rules import faults
from spectre.stream.rules.core import RuleCore
from spectre.stream.rules.rule_list import Cut
from spectre.stream.rules.updating import Changes, updated

_STATS = pa.schema(
    {"rule": pa.string(), "matches": pa.int64(), "evaluations": pa.int64(), "seconds": pa.float64()}
    | {"open_keys": pa.int64(), "memory": pa.int64(), "suspended": pa.string()}
)


class RuleStream(Feed[Matches]):
    """Made by `RuleSet.stream` and `RuleSet.restore`.

    It is used like a `Stream`, but `push`, `advance`, `idle` and `close` each return a table for
    each rule. A call that raises leaves the stream as it was.
    """

    _core: RuleCore

    def __init__(
        self,
        core: RuleCore,
        settings: Settings,
        saved: snapshots.Snapshot | None = None,
        changes: Changes = Changes(),  # noqa: B008  (immutable)
    ) -> None:
        super().__init__(core, settings, saved)
        self._changes = changes

    @property
    def output_schemas(self) -> Mapping[str, pa.Schema]:
        return MappingProxyType(self._core.bound.schemas)

    @property
    def changes(self) -> Changes:
        """What the last update, or else the restore, has changed."""
        return self._changes

    @property
    def suspended(self) -> Mapping[str, SpectreError]:
        """The rules that do not run, each with the error that it or its share group had."""
        return self._core.bound.suspended

    def update(self, rules: object) -> Changes:
        """Goes on with another `RuleSet`, whose rules are each compared with the one of its name.

        One that differs only in the values of DEFINE, HAVING and MEASURES is retuned: its open
        windows end with the old values. One that differs in more starts afresh.
        """
        compiled = compiled_rules(rules)
        with self._lock:
            self._check_open()
            core = self._core
            old, cut = core.bound.rule_list, Cut(self._progress.watermark, core.arrived)
            rule_list, changes = updated(old, compiled, core.schema, cut, repairs=self._repairs)
            if not core.follow(rule_list):
                wider = RuleCore(rule_list, core.schema, core.options)
                wider.load(core.save()[0], cut.watermark, self._horizon(self._progress))
                if wider.forecaster and core.forecaster:
                    wider.forecaster.load(core.forecaster.save())
                self._core = wider
            elif rule_list.numbers > old.numbers or changes:
                core.after_update()
            self._changes = changes
            return changes

    def forecast(self, min_probability: float = 0.0) -> Matches:
        """As `Stream.forecast`, in a table for each rule. One that is suspended has no rows."""
        with self._lock:
            core, tables = self._core, self._forecasts(min_probability)
            plans = {name: core.plan_of(name) for name in core.bound.rule_list.rules}
        return Matches({name: forecast_schema(plan) for name, plan in plans.items()}, tables)

    def stats(self) -> pa.Table:
        """A row for each rule: what it has taken since it started, and what it holds.

        `evaluations` and `seconds` are those of its matcher, which a window needs only once it has
        rows for its variables. `memory` counts the rows that it shares with others in full.
        """
        with self._lock:
            bound = self._core.bound
            keys, held = faults.holdings(self._core.native.usage(), bound)
            rows = [
                (name, x.cost.matches, x.cost.evaluations, x.cost.seconds, keys[name], held[name])
                for name, x in bound.rule_list.rules.items()
            ]
            causes = [rule.fault and str(rule.fault) for rule in bound.rule_list.rules.values()]
        return pa.table([*map(list, zip(*rows, strict=True)), causes], schema=_STATS)
