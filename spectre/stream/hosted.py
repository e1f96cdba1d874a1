"""A stream inside a runtime, which restarts it from checkpoints and may own only some keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Strategy
from spectre.engine.rules.compiled import compiled_rules
from spectre.engine.rules.matches import Matches
from spectre.errors import DataError
from spectre.stream import snapshots
from spectre.stream.core import Effort, Found, Held
from spectre.stream.live import Feed, Stream
from spectre.stream.opening import Restoring, new_rules, restored_query, restored_rules
from spectre.stream.progress import LatePolicy, Settings
from spectre.stream.query_core import QueryCore
from spectre.stream.rule_stream import RuleStream
from spectre.stream.rules.core import ErrorPolicy
from spectre.stream.saved_keys import SavedKeys, put_together, taken_apart

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Time

TakeKeys = Callable[[], Sequence[SavedKeys]]
"""Hands over all the keys that were taken out of a snapshot."""


class Lateness(NamedTuple):
    """As the user gave them to `Query.stream`."""

    lateness: object = 0
    late: LatePolicy = "error"
    retention: object = None


class OtherLatenessError(DataError):
    """Its own type, so that the command can name its flags instead."""


class Hosted(Feed[Found]):
    """Its runtime calls it from one thread."""

    def widened(self, schema: pa.Schema) -> Self:
        """The same stream, with other types for columns that are not the clock, or more."""
        return self._made_of(self._saved(self._core.save()[0]).widened(schema))

    def taken_apart(self) -> tuple[bytes, pa.Table, SavedKeys]:
        """A snapshot without any key, the events that wait in it, and the keys."""
        keys, rest = taken_apart(*self._core.save())
        return self._encoded(rest), rest.events, keys

    def with_keys(self, keys: Sequence[SavedKeys]) -> Self:
        """For a stream without any. It needs those that get an event, or whose alarm gets due."""
        return self._made_of(self._saved(put_together(keys, self._core.save()[0])))

    def watermark_at(self, latest: Time) -> Time:
        """For a stream that has only some of the events, if this is the latest among all."""
        promise = self._clock.before(latest, self._settings.lateness) if self._clock else None
        return self._progress.with_promise_of_all(promise).watermark

    def watermark_after(self, seconds: float) -> Time:
        """If no event has come for so long, and it moves on with the wall clock."""
        assert self._clock
        return self._clock.before(self._progress.watermark, -int(seconds / self._clock.step))

    def feed(self, events: pa.Table | None, watermark: Time) -> Found:
        """A push whose events, of the stream's very schema, do not move the watermark."""
        return self._step(events, None, self._progress.with_promise_of_all(watermark))

    def _made_of(self, saved: snapshots.Snapshot) -> Self:
        stream = copy(self)
        Feed.__init__(stream, self._core.reopened(saved.schema), self._settings, saved)
        return stream

    @property
    def is_waiting(self) -> bool:
        """Whether a later watermark alone could bring something out."""
        return self._core.native.next_alarm() is not None

    @property
    def late_rows(self) -> list[int]:
        """Of the last push that had any events set aside: their rows in its batch."""
        return self._late_rows


class HostedStream(Hosted[pa.Table], Stream):
    @classmethod
    def resumed(
        cls,
        query: Compiled,
        schema: pa.Schema,
        snapshot: bytes | None,
        options: Lateness,
        workers: int | None,
        strategy: Strategy = "auto",
        *,
        retune: bool = False,
        take_keys: TakeKeys | None = None,
    ) -> Self:
        """A new stream if there is no snapshot. Otherwise that must be of this very stream."""
        effort = Effort.checked(workers, strategy)
        settings = Settings.checked(query.engine(schema).plan, *options, None)
        if snapshot is None:
            return cls(QueryCore(query, schema, effort, repairs=options.late == "repair"), settings)
        how = Restoring(snapshot, schema, effort, take_keys and partial(_with_all, take_keys))
        core, saved = restored_query(query, how, retune=retune)
        return cls(core, _checked(settings, saved), saved)


class HostedRuleStream(Hosted[Matches], RuleStream):
    @classmethod
    def resumed(
        cls,
        rules: object,
        schema: pa.Schema,
        snapshot: bytes | None,
        options: Lateness,
        workers: int | None,
        strategy: Strategy = "auto",
        *,
        on_error: ErrorPolicy = "raise",
        take_keys: TakeKeys | None = None,
    ) -> Self:
        """A new stream if there is no snapshot. Otherwise that is updated to these rules."""
        compiled, effort = compiled_rules(rules), Effort.checked(workers, strategy)
        if snapshot is None:
            return cls(*new_rules(compiled, schema, (*options, None), effort, on_error))
        how = Restoring(snapshot, schema, effort, take_keys and partial(_with_all, take_keys))
        core, saved, changes = restored_rules(compiled, how, on_error)
        plan = next(iter(compiled.rules.values())).engine(schema).plan
        return cls(core, _checked(Settings.checked(plan, *options, None), saved), saved, changes)


def _with_all(take_keys: TakeKeys, held: Held) -> Held:
    keys = take_keys()
    return put_together(keys, held) if keys else held


def _checked(settings: Settings, saved: snapshots.Snapshot) -> Settings:
    if saved.settings != settings:
        raise OtherLatenessError(
            "the checkpoint was written with another lateness, late or retention"
        )
    return settings
