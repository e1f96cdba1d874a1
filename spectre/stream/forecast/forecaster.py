"""Learns from the stream of a query or of rules, and gives its forecasts."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

import spectre._core as _core
from spectre.language.expressions import Input
from spectre.language.plan import Plan
from spectre.stream.forecast.alerts import Alerts
from spectre.stream.forecast.columns import first_row_outputs, forecast_schema
from spectre.stream.forecast.learner import Learner
from spectre.stream.forecast.sightings import MATCH, Records, record_type, records_of, variables_of
from spectre.stream.holder import NAME_OF_QUERY, Holder, Learned
from spectre.stream.result_columns import ResultColumns

if TYPE_CHECKING:
    from spectre._core import Time

_LEAST_TO_TAKE = 60_000
# Sightings: the most and the fewest that a rule keeps, and what all the rules of a set share.
_MOST_KEPT, _LEAST_KEPT, _KEPT_BY_ALL = 120_000, 4_000, 1_000_000
# In the nominal nanoseconds of native/stream/forecast/sampler.hpp.
_ALLOWANCE_PER_KEPT, _PER_ROW, _PER_KEYED_ROW, _PER_KEY = 800, 10, 120, 300


class Subject(NamedTuple):
    """A query, or a rule from one fresh start on."""

    plan: Plan
    pool: int = 0
    place: int = 0
    """Among the rules of its pool."""


class Forecast(NamedTuple):
    table: pa.Table
    seen: Records
    """Of each row's window."""
    undecided: Records
    """The names of these windows, and of the others that may yet give a match."""


@dataclass(eq=False)
class _Rule:
    subject: Subject
    learner: Learner
    holder: Holder

    @cached_property
    def first_rows(self) -> ResultColumns:
        outputs = first_row_outputs(self.subject.plan)
        return ResultColumns(outputs, self.holder.storage, self.holder.arrow)

    @cached_property
    def schema(self) -> pa.Schema:
        return forecast_schema(self.subject.plan)

    def table(self, first_rows: pa.Table, seen: Records, chances: Records) -> pa.Table:
        plan = self.subject.plan
        names = pa.array([variable.name for variable in plan.variables], pa.string())
        opened = [] if plan.order_by else [pa.nulls(len(seen))]
        own = [names.take(variables_of(seen)), pa.array(chances, mask=np.isnan(chances))]
        return pa.table([*first_rows.columns, *opened, *own], schema=self.schema)


class Forecaster:
    def __init__(self, holder: Holder, columns: Sequence[Input]) -> None:
        """It must `follow` some subjects before the first push."""
        self.columns, self._holder = columns, holder
        self.alerts = Alerts()
        self.on_matches: Callable[[Records], object] = lambda _: None
        """It hears of the matches of all windows that were sampled or forecast."""
        self._rules: dict[str, _Rule] = {}
        self._samplers: dict[int, _core.Sampler] = {}
        self._serials = 0

    def follow(self, subjects: Mapping[str, Subject]) -> None:
        """A rule that is retuned keeps what it has learned."""
        self._take_logs()  # A rule that goes may have confirmed an alert.
        old, self._rules = self._rules, {}
        for name, subject in subjects.items():
            if name in old and old[name].subject.pool == subject.pool:
                self._rules[name] = old[name]
                continue
            self._rules[name] = _Rule(subject, self._new_learner(), self._holder)
        self._sample({})

    def discard(self, pools: Collection[int]) -> None:
        """What these have matched in the push in hand does not come out."""
        for pool in self._samplers.keys() & pools:
            self._samplers[pool].roll_back()

    def plan_of(self, name: str) -> Plan:
        return self._rules[name].subject.plan

    def serial_of(self, name: str) -> int:
        return self._rules[name].learner.serial

    @property
    def rules(self) -> int:
        return len(self._rules)

    def after_push(self, watermark: Time) -> None:
        """Learning goes through all open windows, so it waits until there is as much to learn."""
        logged = self._sampling.logged()
        if logged > _LEAST_TO_TAKE and logged > self._holder.native.open_windows():
            self._learn(self._survey(), watermark)

    def forecast(self, watermark: Time, *, is_closed: bool) -> dict[str, Forecast]:
        """For the rules that have undecided windows."""
        if is_closed:
            self._take_logs()
            return {}
        found = self._survey()
        self._learn(found, watermark)
        return {name: self._with_chances(self._rules[name], x) for name, x in found.items()}

    def save(self) -> Learned:
        self._take_logs()
        rules, records = {}, []
        for name, rule in self._rules.items():
            own, stored = rule.learner.save()
            balance = self._samplers[rule.subject.pool].balance()
            rules[name] = own | {"pool": rule.subject.pool, "balance": balance}
            records.append(stored)
        described: dict[str, Any] = {"columns": [column.name for column in self.columns]}
        described["serials"] = self._serials
        described |= rules.get(NAME_OF_QUERY, {"rules": rules})
        return Learned(described, b"".join(records), self.alerts.save())

    def load(self, learned: Learned) -> None:
        """It drops what was learned from other columns, or before a rule started afresh."""
        described, balances = learned.described, {}
        is_alike = described["columns"] == [column.name for column in self.columns]
        self._serials = described.get("serials", 1)
        for each in self._rules.values():
            each.learner = self._new_learner()
        for name, own, stored in _stored_rules(learned):
            rule = self._rules.get(name)
            if rule and (name == NAME_OF_QUERY or own["pool"] == rule.subject.pool):
                rule.learner.serial = own.get("serial", 0)
                if is_alike:
                    rule.learner.load(own, stored, len(self.columns))
                    balances[rule.subject.pool] = own["balance"]
        self.alerts, self._samplers = Alerts.load(learned.alerts), {}
        self._sample(balances)

    @property
    def _most_kept(self) -> int:
        return min(_MOST_KEPT, max(_LEAST_KEPT, _KEPT_BY_ALL // max(1, len(self._rules))))

    def _new_learner(self) -> Learner:
        self._serials += 1
        return Learner(len(self.columns), self._serials)

    def _sample(self, balances: Mapping[int, float]) -> None:
        stored = [self._holder.storage.stored_at(column) or 0 for column in self.columns]
        subjects = {rule.subject.pool: rule.subject for rule in self._rules.values()}
        sizes = Counter(rule.subject.pool for rule in self._rules.values())
        allowance = _ALLOWANCE_PER_KEPT * self._most_kept

        def new_sampler(pool: int) -> _core.Sampler:
            per_row = _PER_KEYED_ROW if subjects[pool].plan.partition_by else _PER_ROW
            costs, balance = (
                (per_row / len(sizes), _PER_KEY / len(sizes)),
                balances.get(pool, allowance),
            )
            return _core.Sampler(stored, sizes[pool], *costs, allowance, balance)

        self._samplers = {pool: self._samplers.get(pool) or new_sampler(pool) for pool in sizes}
        self._sampling = _core.Sampling(self._holder.native, self._samplers)

    def _survey(self) -> dict[str, Forecast]:
        """Its tables have only the columns of the first rows."""
        names = {(x.subject.pool, x.subject.place): name for name, x in self._rules.items()}
        columns = {place: self._rules[name].first_rows.native for place, name in names.items()}
        found = {}
        for place, sightings, codes, pieces, unbound in self._sampling.survey(columns):
            seen = records_of(sightings, codes, len(self.columns))
            undecided = np.append(seen["window"], np.frombuffer(memoryview(unbound), np.int64))
            table = self._rules[names[place]].first_rows.table(pieces)
            found[names[place]] = Forecast(table, seen, undecided)
        return {name: found[name] for name in self._rules if name in found}

    def _take_logs(self) -> None:
        for rule in self._rules.values():
            if log := self._samplers[rule.subject.pool].take(rule.subject.place):
                sightings, codes, logged = log
                learner, matches = rule.learner, np.frombuffer(memoryview(logged), MATCH)
                self.on_matches(matches)
                self.alerts.hear(learner.serial, matches["window"])
                seen = records_of(sightings, codes, len(self.columns))
                learner.evidence = learner.evidence.adding(seen, matches)

    def _learn(self, found: Mapping[str, Forecast], watermark: Time) -> None:
        self._take_logs()
        time, arrived = -math.inf if watermark is None else float(watermark), self._holder.arrived
        for name, rule in self._rules.items():
            if len((evidence := rule.learner.evidence).waiting):
                windows = found[name].undecided if name in found else np.zeros(0, np.int64)
                rule.learner.evidence = evidence.released(windows, time, arrived, self._most_kept)

    def _with_chances(self, rule: _Rule, found: Forecast) -> Forecast:
        refill = self._samplers[rule.subject.pool].refill
        chances = rule.learner.probabilities(found.seen, self._most_kept, refill)
        return found._replace(table=rule.table(found.table, found.seen, chances))


def _stored_rules(learned: Learned) -> Iterator[tuple[str, dict[str, Any], memoryview]]:
    described, start = learned.described, 0
    size = record_type(len(described["columns"])).itemsize
    for name, own in described.get("rules", {NAME_OF_QUERY: described}).items():
        end = start + own["records"] * size
        yield name, own, memoryview(learned.sightings)[start:end]
        start = end
