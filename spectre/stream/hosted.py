"""A stream inside a runtime, which restarts it from checkpoints and may own only some keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Strategy
from spectre.engine.places import PLACE
from spectre.engine.rules.compiled import compiled_rules
from spectre.engine.rules.matches import Matches
from spectre.language.expressions import Input
from spectre.stream import snapshots
from spectre.stream.ahead.guard import Guard, Screened
from spectre.stream.ahead.verdict import Run, Standard
from spectre.stream.clock import Clock
from spectre.stream.core import Found
from spectre.stream.fed import Fed
from spectre.stream.forecast.early import Early
from spectre.stream.holder import Effort, Held
from spectre.stream.live import Feed, Stream
from spectre.stream.opening import (
    Restoring,
    clock_plan,
    new_query,
    new_rules,
    restored_query,
    restored_rules,
)
from spectre.stream.progress import Lateness, Settings
from spectre.stream.rule_stream import RuleStream
from spectre.stream.rules.core import ErrorPolicy, RuleOptions
from spectre.stream.rules.updating import Changes
from spectre.stream.saved_keys import SavedKeys, put_together, taken_apart
from spectre.stream.storage import empty_table

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Time

TakeKeys = Callable[[], Sequence[SavedKeys]]
"""Hands over all the keys that were taken out of a snapshot."""


class Hosting(NamedTuple):
    """How a runtime wants its stream."""

    lateness: Lateness
    workers: int | None
    strategy: Strategy = "auto"
    on_error: ErrorPolicy = "raise"
    retune: bool = False
    may_suspend: bool = True
    early: Early | None = None

    @property
    def forecast(self) -> object:
        return self.early and list(self.early.learned)


class Stored(NamedTuple):
    snapshot: bytes
    keys: Sequence[SavedKeys] = ()
    """Those that were taken out of it, and are to be loaded."""
    take_keys: TakeKeys | None = None
    """For a runtime that would rather keep them."""

    def restoring(self, schema: pa.Schema, hosting: Hosting) -> Restoring:
        effort = Effort.checked(hosting.workers, hosting.strategy)
        how = Restoring.checked(self.snapshot, schema, effort, hosting.on_error)
        saved = how.saved._replace(held=put_together(self.keys, how.saved.held))
        all_keys = self.take_keys and partial(_with_all, self.take_keys)
        return how._replace(
            saved=saved, all_keys=all_keys, forecast=hosting.forecast, may_resize=True
        )


class KeyChanges(NamedTuple):
    keys: SavedKeys
    """Named."""
    is_whole: bool
    """Otherwise the keys that are not among them are as they were."""


class Hosted(Fed[Found]):
    """Its runtime calls it from one thread."""

    @property
    def clock(self) -> Clock | None:
        return self._clock

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def guard(self) -> Guard | None:
        return self._guard

    @property
    def has_skipped(self) -> bool:
        return bool(self._skipped and self._skipped.skips)

    @property
    def is_waiting(self) -> bool:
        """Whether a later watermark alone could bring something out."""
        return self._core.native.next_alarm() is not None

    def widened(self, schema: pa.Schema) -> Self:
        """The same stream, with other types for columns that are not the clock, or more."""
        return self._made_of(self._saved(self._core.save()[0]).widened(schema))

    def taken_apart(self) -> tuple[bytes, pa.Table, SavedKeys]:
        """A snapshot without any key, the events that wait in it, and the keys."""
        keys, rest = taken_apart(*self._core.save())
        return self._encoded(rest), rest.events, keys

    @property
    def inputs(self) -> Sequence[Input]:
        """The columns that it reads or computes."""
        return [*self._core.storage.stored, *self._core.storage.in_arrow]

    def saved_changes(self) -> tuple[bytes, KeyChanges]:
        """A snapshot without any key, and what has happened to the keys since the last call."""
        is_whole = not self._core.are_changes_known
        keys, rest = taken_apart(
            *self._core.save("named" if is_whole else "changed"), is_named=True
        )
        return self._encoded(rest), KeyChanges(keys, is_whole)

    def with_keys(self, keys: Sequence[SavedKeys]) -> Self:
        """For a stream without any. It needs those that get an event, or whose alarm gets due."""
        return self._made_of(self._saved(put_together(keys, self._core.save()[0])))

    def watermark_after(self, seconds: float) -> Time:
        """If no event has come for so long, and it moves on with the wall clock."""
        assert self._clock
        return self._clock.before(self._progress.watermark, -int(seconds / self._clock.step))

    def screen(
        self, events: pa.Table | None, runs: Sequence[Run], standard: Standard, watermark: Time
    ) -> Screened:
        """Changes nothing: `feed` takes the result. The stream is about to reach `watermark`."""
        self._guard = self._guard or Guard(empty_table(self._core.schema))
        return self._screened(events, runs, watermark, standard)

    def row_in_push(self, row: int) -> int:
        """Of the event that an error names. Negative if it came with an earlier push."""
        return row - 1 - self._core.arrived

    def place_of(self, row: int, refused: pa.Table | None) -> int | None:
        """Of the event that an error names. It is held, or was in the push that was `refused`."""
        if (own := self.row_in_push(row)) >= 0:
            return refused[PLACE.name][own].as_py() if refused and own < len(refused) else None
        held = self._core.save()[0]
        found = np.flatnonzero(np.frombuffer(held.arrivals, np.int64) == row - 1)
        return held.events[PLACE.name][found[0]].as_py() if len(found) else None

    def _made_of(self, saved: snapshots.Snapshot) -> Self:
        stream = copy(self)
        Feed.__init__(stream, self._core.reopened(saved.schema), self._settings, saved)
        return stream._alerting(self._lookout.early if self._lookout else None)


class HostedStream(Hosted[pa.Table], Stream):
    @classmethod
    def resumed(
        cls, query: Compiled, schema: pa.Schema, stored: Stored | None, hosting: Hosting
    ) -> Self:
        """A new stream if nothing is stored. Otherwise that must be of this very query."""
        settings = Settings.checked(query.engine(schema).plan, hosting.lateness)
        if stored is None:
            effort = Effort.checked(hosting.workers, hosting.strategy)
            new = new_query(
                query, schema, settings.late, effort, hosting.on_error, hosting.forecast
            )
            return cls(new, settings)._alerting(hosting.early)
        how = stored.restoring(schema, hosting)
        core, saved = restored_query(query, how, retune=hosting.retune)
        return cls(core, settings, saved.with_settings(settings))._alerting(hosting.early)


class HostedRuleStream(Hosted[Matches], RuleStream):
    @classmethod
    def resumed(
        cls, rules: object, schema: pa.Schema, stored: Stored | None, hosting: Hosting
    ) -> Self:
        """A new stream if nothing is stored. Otherwise that is updated to these rules."""
        compiled, given = compiled_rules(rules), hosting.lateness
        if stored is None:
            effort = Effort.checked(hosting.workers, hosting.strategy)
            options = RuleOptions(effort, given.late == "repair", hosting.on_error)
            options = options._replace(may_suspend=hosting.may_suspend, forecast=hosting.forecast)
            return cls(*new_rules(compiled, schema, given, None, options))._alerting(hosting.early)
        how = stored.restoring(schema, hosting)
        core, saved, changes = restored_rules(compiled, how, may_suspend=hosting.may_suspend)
        settings = Settings.checked(clock_plan(compiled, schema), given)
        return cls(core, settings, saved.with_settings(settings), changes)._alerting(hosting.early)

    def update(self, rules: object) -> Changes:
        changes = super().update(rules)
        if self._lookout:
            self._lookout.note(0)
        return changes

    @property
    def _any_rule(self) -> str:
        return next(iter(self._core.bound.rule_list.rules))

    def _table_of(self, found: Matches) -> pa.Table:
        return found.combined()


def _with_all(take_keys: TakeKeys, held: Held) -> Held:
    return put_together(take_keys(), held)
