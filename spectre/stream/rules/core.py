"""The core of a stream that runs a roster: a push's results and faults by rule, and the upkeep."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

import pyarrow as pa

from spectre.engine.rules.indexed import blaming
from spectre.engine.rules.matches import Matches
from spectre.stream.core import Core, Effort, Found, Held, KeyIndex
from spectre.stream.rules import faults, stored
from spectre.stream.rules.native import RosterHolder
from spectre.stream.rules.roster import Cut, Roster
from spectre.stream.rules.tables import Tables

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Harvest, Time

ErrorPolicy = Literal["raise", "suspend"]
# Going through so few rows is not worth putting off.
_FEW_ROWS = 10_000


class Conduct(NamedTuple):
    effort: Effort
    repairs: bool
    on_error: ErrorPolicy = "raise"
    has_all_keys: bool = True
    """If a runtime keeps some elsewhere, they may need any edition."""


class RosterCore(RosterHolder, Core[Found]):
    def __init__(self, roster: Roster, schema: pa.Schema, conduct: Conduct) -> None:
        super().__init__(roster, schema, conduct.effort, repairs=conduct.repairs)
        self.conduct = conduct
        self._horizon: Time = None
        self._next_tidy = self._next_census = 0.0
        """In events. Both go through all keys, and so wait until as many have come."""
        self._pending: tuple[Roster, Harvest, Time] | None = None
        self._beside = 0

    @abstractmethod
    def _presented(self, tables: Mapping[str, pa.Table]) -> Found: ...

    @abstractmethod
    def _raise(self, rule: str, error: Exception) -> NoReturn: ...

    @property
    def limit(self) -> int:
        return self.lineup.limit

    def nothing(self) -> Found:
        return self._presented({})

    def advance(self, watermark: Time, horizon: Time, closes: bool) -> Found:
        lineup, harvest = self.lineup, self.native.harvest(watermark, horizon, closes)
        tables = Tables(harvest, lineup, repairs=self.conduct.repairs)
        failed = tables.make_unsure() | faults.raised_by(self.native.take_faults(), lineup)
        roster = lineup.roster
        if failed := self._past_own_limits() | failed:
            first = min(failed, key=lineup.places.__getitem__)
            if self.conduct.on_error == "raise":
                self._raise(first, failed[first])
            roster = roster.suspending({x: faults.named(x, error) for x, error in failed.items()})
            silenced = [lineup.roster.rules[name] for name, x in roster.rules.items() if x.fault]
            harvest.discard({edition.number for rule in silenced for edition in rule.editions})
        self._pending = roster, harvest, horizon
        return self._presented(tables)

    def _past_own_limits(self) -> dict[str, Exception]:
        lineup, arrived = self.lineup, self.arrived + self.staged
        if lineup.least_limit == lineup.limit or not self.staged or arrived < self._next_census:
            return {}
        if self.bytes() <= lineup.least_limit:
            return {}
        found = faults.past_own_limits(faults.holdings(self.native.census(), lineup)[1], lineup)
        self._next_census = 0 if found else arrived + self.native.rows() / 8
        return found

    def can_hold(self, beside: int) -> bool:
        self._beside = beside
        return super().can_hold(beside) or self._can_shed()

    def _can_shed(self) -> bool:
        """Whether it is the rules that hold too much, and one of them may be suspended for it."""
        if self.conduct.on_error == "raise":
            return False
        # Without a retention, a history for repairs holds every row whatever the rules do.
        keeps_all = self.conduct.repairs and self._pending is not None and self._pending[2] is None
        return not keeps_all and self.native.waiting_bytes() + self._beside <= self.limit / 2

    def commit(self) -> None:
        has_events = self.staged > 0
        super().commit()
        if self._pending:
            (roster, harvest, self._horizon), self._pending = self._pending, None
            self.native.count_matches(harvest)
            if roster is not self.lineup.roster:
                self.follow(roster)
                self._next_tidy = 0
        if self.arrived >= self._next_tidy:
            self._tidy()
        if has_events and self.conduct.on_error == "suspend":
            self._shed()

    def roll_back(self) -> None:
        super().roll_back()
        self._pending = None

    def _shed(self) -> None:
        while (needed := self.bytes() + self._beside) > self.limit:
            held = faults.holdings(self.native.census(), self.lineup)[1]
            if not held:
                return
            ((name, own),) = held.most_common(1)
            error = faults.too_much(
                f"the stream holds {needed} bytes, more than {self.limit}, and this rule the "
                f"most: {own}"
            )
            self.follow(self.lineup.roster.suspending({name: faults.named(name, error)}))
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
        old = list(self.lineup.roster.superseded()) if self.conduct.has_all_keys else []
        needed = self.native.census() if old else {}
        done = {x.number for x in old if x.number not in needed and not self._may_repair(x.until)}
        if done:
            self.follow(self.lineup.roster.without(done))
        wait = max(self.native.rows(), len(self.lineup.editions))
        self._next_tidy = self.arrived + wait if len(done) < len(old) else math.inf

    def _may_repair(self, cut: Cut | None) -> bool:
        """Whether a late event from before the cut would still be put in its place."""
        if not self.conduct.repairs or cut is None or cut.watermark is None:
            return False
        return self._horizon is None or self._horizon < cut.watermark

    def load(self, held: Held, watermark: Time, horizon: Time) -> None:
        self._horizon, self._next_tidy = horizon, 0
        super().load(held, watermark, horizon)

    def save(self) -> tuple[Held, KeyIndex]:
        if self._next_tidy < math.inf:
            self._tidy()
        return super().save()

    def described(self) -> dict[str, Any]:
        return {"roster": stored.store(self.lineup.roster), "on_error": self.conduct.on_error}

    def reopened(self, schema: pa.Schema) -> Self:
        return type(self)(self.lineup.roster, schema, self.conduct)


class RuleCore(RosterCore[Matches]):
    def _presented(self, tables: Mapping[str, pa.Table]) -> Matches:
        return Matches.of_matched(self.lineup.schemas, tables)

    def _raise(self, rule: str, error: Exception) -> NoReturn:
        with blaming((rule,)):
            raise error
