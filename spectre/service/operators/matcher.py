"""The operator for one query: from records to matches.

The first records settle the types. They may come one at a time, and the very first may be a bad
one, so until a match has come out they are kept, and the stream begins anew if their types change.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.engine.compiled import Compiled
from spectre.engine.places import PLACE
from spectre.errors import DataError, QueryError, RulesError
from spectre.files.live.column import EMPTY
from spectre.files.live.rows import Rows
from spectre.files.live.sample import SAMPLE_RECORDS
from spectre.files.live.types import LiveTypes
from spectre.files.needs import name_key
from spectre.files.queries import Queries, plans_of
from spectre.files.text.reader import Setup
from spectre.files.text.records import BadRecord
from spectre.service.operators.feeder import Feeder
from spectre.service.operators.places import Places
from spectre.service.operators.rejecting import Texts
from spectre.service.parts import Delivery, Figures, Outcome, Silence, State
from spectre.stream.hosted import Hosted, HostedStream, Hosting, KeyChanges, Stored

_MOST_REVISIONS = 20


class Matching(NamedTuple):
    hosting: Hosting
    guards_by_default: bool = False
    """No --max-ahead was given."""
    moves_with_wall_clock: bool = False


class Matcher:
    def __init__(self, query: Queries, setup: Setup, matching: Matching) -> None:
        self._query, self._setup, self._matching = query, setup, matching
        self._types: LiveTypes | None = None
        self._feeder: Feeder | None = None
        self._places, self._texts = Places(), Texts()
        self._waiting = Rows()
        self._first: Rows | None = Rows()
        """All that the stream has taken, while it may still begin anew."""

    @property
    def is_holding(self) -> bool:
        return bool(self._waiting)

    def process(self, delivery: Delivery, silence: Silence, *, is_last: bool = False) -> Outcome:
        unreadable = [bad for each in delivery.records for bad in each.bad]
        rows, outcome = self._waiting + Rows(delivery.records), Outcome()
        if is_last and self._feeder:
            self._feeder.stream.hasten_alerts()
        if any(map(len, delivery.records)) or (rows and is_last):
            with self._whole_or_not_at_all():
                outcome = self._take(rows, delivery.inputs, is_last)
        elif self._feeder and not rows and self._feeder.has_work(delivery.inputs, silence):
            outcome = self._step(None, Rows(), delivery.inputs, silence)
        return Outcome(outcome.matches, sorted([*unreadable, *outcome.rejected]))

    def close(self) -> Outcome:
        return self._step(None, Rows(), None, Silence(), closes=True) if self._feeder else Outcome()

    def far_ahead(self) -> Collection[str]:
        return self._feeder.far_ahead() if self._feeder else ()

    def figures(self) -> Figures:
        if self._feeder is None:
            return Figures()
        stream = self._feeder.stream
        clock, watermark = stream.clock, stream.watermark_at(None)
        seconds = None
        if clock and clock.is_temporal and watermark is not None:
            seconds = float(watermark * clock.step)
        return Figures(seconds, stream.open_windows, stream.memory + self._feeder.merger.bytes)

    def save(self) -> tuple[State, KeyChanges | None]:
        if not (self._types and self._feeder):
            return {}, None
        snapshot, keys = self._feeder.stream.saved_changes()
        own = {"snapshot": snapshot, "places": self._places.save(), "texts": self._texts.save()}
        return self._types.save() | self._feeder.save() | own, keys

    def load(self, state: State, keys: KeyChanges | None) -> None:
        if not state:
            return
        self._types, self._first = self._loaded_types(state), None
        self._places, self._texts = Places(state.get("places", [])), Texts(state.get("texts", []))
        stored = Stored(state["snapshot"], [keys.keys] if keys else [])
        try:
            self._feeder = self._new_feeder(self._types, stored)
        except DataError as error:
            if self._could_retune(self._types, stored):
                raise DataError(f"{error.message} (see --retune)") from None
            raise
        self._feeder.load(state, with_place(self._types))

    @contextmanager
    def _whole_or_not_at_all(self) -> Iterator[None]:
        before, columns = dict(vars(self)), self._types.columns.copy() if self._types else []
        try:
            yield
        except BaseException:
            vars(self).update(before)
            if self._types:
                self._types.columns = columns
            raise

    def _take(self, rows: Rows, inputs: Mapping[str, bool] | None, is_last: bool) -> Outcome:
        if self._first is not None and self._begins(self._first + rows, is_last):
            rows, self._first = self._first + rows, Rows()
        if not (self._types and self._feeder):
            self._waiting = rows
            return Outcome()
        schema = self._types.schema
        events, misfits = self._types.read(rows, is_last)
        rows, self._waiting = rows[: len(events)], rows[len(events) :]
        if events.schema != schema:
            self._feeder = self._feeder.widened(with_place(self._types))
        misfits = self._uncomputable(events) | misfits
        misfits = self._timeless(events, misfits) | misfits
        events = events.append_column(PLACE, [self._places.of(rows)])
        if misfits:
            events = events.take(np.delete(np.arange(len(events)), list(misfits)))
        taken = rows.without(misfits) if misfits else rows
        if self._waiting:  # They may be earlier than all that an idle input has had.
            inputs = inputs and dict.fromkeys(inputs, True)
        matches, rejected = self._step(events, taken, inputs, Silence())
        if self._first is not None:
            self._first = self._still_first(self._first + taken, rejected) if not matches else None
        return Outcome(matches, [*rejected, *(rows.rejected(*each) for each in misfits.items())])

    def _step(
        self,
        events: pa.Table | None,
        rows: Rows,
        inputs: Mapping[str, bool] | None,
        silence: Silence,
        *,
        closes: bool = False,
    ) -> Outcome:
        assert self._feeder
        matches, aside = self._feeder.step(events, inputs, silence, closes=closes)
        guard = self._feeder.stream.guard
        rejected = self._texts.rejects(aside, events, rows, self._places, guard)
        self._after_step()
        if events is None and (matches or rejected):
            self._first = None
        return Outcome(matches, rejected)

    def _uncomputable(self, events: pa.Table) -> dict[int, str]:
        """A key or a WHERE that fails on an event, or JSON past a limit, would refuse them all."""
        assert self._feeder
        found = {}
        for source in (each for each in self._feeder.stream.inputs if each.can_fail):
            start = 0
            while start < len(events):
                try:
                    source.read(events[start:])
                    break
                except DataError as error:
                    if error.row is None:
                        raise
                    found[start + error.row - 1], start = error.message, start + error.row
        return found

    def _timeless(self, events: pa.Table, misfits: Collection[int]) -> dict[int, str]:
        assert self._feeder
        if (clock := self._feeder.stream.clock) is None:
            return {}
        rows = np.delete(np.arange(len(events)), list(misfits))
        has_time = clock.times(take(events, rows) if misfits else events)[1]
        return dict.fromkeys(rows[~has_time].tolist(), f"it has no {clock.name}")

    def _still_first(self, first: Rows, rejected: Sequence[BadRecord]) -> Rows | None:
        """To begin anew must not report an event twice."""
        is_early = len(first) < SAMPLE_RECORDS and len(first.parts) < _MOST_REVISIONS
        if not is_early or any(each.kind == "skipped" for each in rejected):
            return None
        gone = {each[:2] for each in rejected}
        return first.without(x for x in range(len(first)) if gone and first.place(x) in gone)

    def _could_retune(self, types: LiveTypes, stored: Stored) -> bool:
        if not (hosting := self._matching.hosting).retune:
            with suppress(DataError):
                return bool(
                    self._started(
                        with_place(types), stored, hosting._replace(retune=True, early=None)
                    )
                )
        return False

    def _loaded_types(self, state: State) -> LiveTypes:
        return LiveTypes.load(self._query, self._setup, state)

    def _begins(self, first: Rows, is_last: bool) -> bool:
        """Whether these records give the stream its types, or other ones than it had."""
        may_wait = not is_last and len(first) < SAMPLE_RECORDS
        try:
            types = LiveTypes.of(self._query, self._setup, first)
        except (DataError, QueryError) as error:
            if self._types is None and not may_wait:
                raise
            if self._types is None and not self._waiting:
                self._setup.note(
                    f"waiting for more lines, since with those so far: {_brief(error)}"
                )
            return False
        keys = plans_of(self._query, types.schema)[0].order_by[:1]
        empty = {column.name for column in types.columns if column.family == EMPTY}
        is_timeless = any(empty.intersection(key.input.columns) for key in keys)
        if (may_wait and is_timeless) or (self._types and self._types.columns == types.columns):
            return False
        self._types, self._feeder = types, self._new_feeder(types, None)
        return True

    def _new_feeder(self, types: LiveTypes, stored: Stored | None) -> Feeder:
        hosting, guards_by_default, moves_with_wall_clock = self._matching
        if early := hosting.early:
            spelled = {name_key(name): name for name in types.schema.names}
            learned = [spelled[name_key(name)] for name in early.learned]
            hosting = hosting._replace(early=early._replace(learned=learned))
        stream = self._started(with_place(types), stored, hosting)
        if moves_with_wall_clock and not (stream.clock and stream.clock.is_temporal):
            raise QueryError(
                "--idle needs a query whose ORDER BY begins with an ascending time; --type "
                "NAME=epoch-ms or the like makes one of a number"
            )
        return Feeder(stream, self._places, guards_by_default)

    def _started(self, schema: pa.Schema, stored: Stored | None, hosting: Hosting) -> Hosted[Any]:
        assert isinstance(self._query, Compiled)
        return HostedStream.resumed(self._query, schema, stored, hosting)

    def _after_step(self) -> None:
        pass


def with_place(types: LiveTypes) -> pa.Schema:
    return types.schema.append(PLACE)


def _brief(error: Exception) -> str:
    """One field that has not come yet can be the fault of hundreds of rules."""
    if not isinstance(error, RulesError) or len(error.faults) == 1:
        return str(error)
    name, first = next(iter(error.faults.items()))
    return f"{len(error.faults)} rules do not fit, such as {name!r}: {first}"
