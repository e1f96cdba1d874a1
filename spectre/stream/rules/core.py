"""The core of a stream that runs a rule list: results and faults by rule, and the upkeep."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

import pyarrow as pa

from spectre.engine.rules.indexed import blaming
from spectre.engine.rules.matches import Matches
from spectre.language.plan import Plan
from spectre.stream.core import Core, Found
from spectre.stream.forecast.columns import columns_to_learn
from spectre.stream.holder import Effort, Held, KeyIndex, Scope
from spectre.stream.rules import faults, stored
from spectre.stream.rules.native import RuleListHolder
from spectre.stream.rules.rule_list import Cut, RuleList
from spectre.stream.rules.tables import Tables

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Harvest, Time

ErrorPolicy = Literal["raise", "suspend", "skip"]
# Going through so few rows is not worth putting off.
_FEW_ROWS = 10_000


class RuleOptions(NamedTuple):
    effort: Effort
    repairs: bool
    on_error: ErrorPolicy = "raise"
    has_all_keys: bool = True
    """If a runtime keeps some elsewhere, they may need any edition."""
    may_suspend: bool = True
    forecast: object = None


class RuleListCore(RuleListHolder, Core[Found]):
    def __init__(self, rule_list: RuleList, schema: pa.Schema, options: RuleOptions) -> None:
        skips, learned = options.on_error == "skip", columns_to_learn(options.forecast, schema)
        super().__init__(
            rule_list,
            schema,
            options.effort,
            repairs=options.repairs,
            skips_errors=skips,
            forecasts=learned is not None,
        )
        self.options, self.has_all_keys = options, options.has_all_keys
        if learned is not None:
            from spectre.stream.forecast.forecaster import Forecaster

            self.forecaster = Forecaster(self, learned)
            self._forecast_rules()
        self._horizon: Time = None
        self._next_tidy = self._next_usage = 0.0
        """In events. Both go through all keys, and so wait until as many have come."""
        self._pending: tuple[RuleList, Harvest, Time] | None = None
        self._beside = 0

    @abstractmethod
    def _presented(self, tables: Mapping[str, pa.Table]) -> Found: ...

    @abstractmethod
    def _raise(self, rule: str, error: Exception) -> NoReturn: ...

    @property
    def limit(self) -> int:
        return self.bound.limit

    @property
    def _suspends(self) -> bool:
        """Under "skip" too, for a limit. But there must be someone to tell, and other rules."""
        return self.options.on_error != "raise" and self.options.may_suspend

    def follow(self, rule_list: RuleList) -> bool:
        if is_done := super().follow(rule_list):
            self._forecast_rules()
        return is_done

    def _forecast_rules(self) -> None:
        if self.forecaster:
            from spectre.stream.forecast.forecaster import Subject

            rule_list = self.bound.rule_list
            subjects = {
                name: Subject(self.plan_of(name), rule.pool, rule_list.pool_of(rule).index(name))
                for name, rule in rule_list.rules.items()
                if not rule.fault
            }
            self.forecaster.follow(subjects)

    def plan_of(self, rule: str) -> Plan:
        return self.bound.rule_list.rules[rule].query.engine(self.schema).plan

    def rule_of(self, edition: int) -> str | None:
        return self.bound.editions[edition].rule or None

    def nothing(self) -> Found:
        return self._presented({})

    def advance(self, watermark: Time, horizon: Time, closes: bool) -> Found:
        bound, harvest = self.bound, self.native.harvest(watermark, horizon, closes)
        tables = Tables(harvest, bound, repairs=self.options.repairs)
        failed = tables.make_unsure() | faults.raised_by(self.native.take_faults(), bound)
        rule_list = bound.rule_list
        if failed := self._past_own_limits() | failed:
            first = min(failed, key=bound.places.__getitem__)
            if not self._suspends:
                self._raise(first, failed[first])
            rule_list = rule_list.suspending(
                {x: faults.named(x, error) for x, error in failed.items()}
            )
            silenced = [
                bound.rule_list.rules[name] for name, x in rule_list.rules.items() if x.fault
            ]
            harvest.discard({edition.number for rule in silenced for edition in rule.editions})
            if self.forecaster:
                self.forecaster.discard({rule.pool for rule in silenced})
        self._pending = rule_list, harvest, horizon
        return self._presented(tables)

    def _past_own_limits(self) -> dict[str, Exception]:
        bound, arrived = self.bound, self.arrived + self.staged
        if bound.least_limit == bound.limit or not self.staged or arrived < self._next_usage:
            return {}
        if self.bytes() <= bound.least_limit:
            return {}
        found = faults.past_own_limits(faults.holdings(self.native.usage(), bound)[1], bound)
        self._next_usage = 0 if found else arrived + self.native.rows() / 8
        return found

    def can_hold(self, beside: int) -> bool:
        self._beside = beside
        return super().can_hold(beside) or self._can_shed()

    def _can_shed(self) -> bool:
        """Whether it is the rules that hold too much, and one of them may be suspended for it."""
        if not self._suspends:
            return False
        # Without a retention, a history for repairs holds every row whatever the rules do.
        keeps_all = self.options.repairs and self._pending is not None and self._pending[2] is None
        return not keeps_all and self.native.waiting_bytes() + self._beside <= self.limit / 2

    def commit(self) -> None:
        has_events = self.staged > 0
        super().commit()
        if self._pending:
            (rule_list, harvest, self._horizon), self._pending = self._pending, None
            self.native.count_matches(harvest)
            if rule_list is not self.bound.rule_list:
                self.follow(rule_list)
                self._next_tidy = 0
        if self.arrived >= self._next_tidy:
            self._tidy()
        if has_events and self._suspends:
            self._shed()

    def roll_back(self) -> None:
        super().roll_back()
        self._pending = None

    def _shed(self) -> None:
        while (needed := self.bytes() + self._beside) > self.limit:
            held = faults.holdings(self.native.usage(), self.bound)[1]
            if not held:
                return
            ((name, own),) = held.most_common(1)
            error = faults.too_much(
                f"the stream holds {needed} bytes, more than {self.limit}, and this rule the "
                f"most: {own}"
            )
            self.follow(self.bound.rule_list.suspending({name: faults.named(name, error)}))
            self._tidy()

    def after_update(self) -> None:
        """What the old rules held is freed at once, unless that takes long and there is room."""
        rows = self.native.rows()
        if rows <= _FEW_ROWS or 2 * self.bytes() > self.limit:
            self._tidy()
        else:
            self._next_tidy = min(self._next_tidy, self.arrived + rows / 2)

    def _tidy(self) -> None:
        """Frees what no rule needs any more, and the editions that have no window left."""
        self.native.tidy(self._horizon)
        old = list(self.bound.rule_list.superseded()) if self.options.has_all_keys else []
        needed = self.native.usage() if old else {}
        done = {x.number for x in old if x.number not in needed and not self._may_repair(x.until)}
        if done:
            self.follow(self.bound.rule_list.without(done))
        wait = max(self.native.rows(), len(self.bound.editions))
        self._next_tidy = self.arrived + wait if len(done) < len(old) else math.inf

    def _may_repair(self, cut: Cut | None) -> bool:
        """Whether a late event from before the cut would still be put in its place."""
        if not self.options.repairs or cut is None or cut.watermark is None:
            return False
        return self._horizon is None or self._horizon < cut.watermark

    def load(self, held: Held, watermark: Time, horizon: Time) -> None:
        self._horizon, self._next_tidy = horizon, 0
        super().load(held, watermark, horizon)

    def save(self, scope: Scope = "all") -> tuple[Held, KeyIndex]:
        if scope != "changed" and self._next_tidy < math.inf:
            self._tidy()
        return super().save(scope)

    def described(self) -> dict[str, Any]:
        return {"rule_list": stored.store(self.bound.rule_list), "on_error": self.options.on_error}

    def reopened(self, schema: pa.Schema) -> Self:
        return type(self)(self.bound.rule_list, schema, self.options)


class RuleCore(RuleListCore[Matches]):
    def _presented(self, tables: Mapping[str, pa.Table]) -> Matches:
        return Matches.of_matched(self.bound.schemas, tables)

    def _raise(self, rule: str, error: Exception) -> NoReturn:
        with blaming((rule,)):
            raise error
