"""Feeds typed events to a stream, and works out its watermark.

events -> the guard of --max-ahead -> the merger, if inputs have their own progress -> the stream
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import from_ipc, take, to_ipc
from spectre.engine.places import PLACE
from spectre.errors import DataError, LimitError
from spectre.files.places import LineError
from spectre.older import add_note
from spectre.service.operators.merging import Merger
from spectre.service.operators.places import Places, inputs_of
from spectre.service.parts import Silence, State
from spectre.stream.ahead.guard import Screened
from spectre.stream.ahead.verdict import Run, Standard, runs_in
from spectre.stream.clock import Clock
from spectre.stream.hosted import Hosted
from spectre.stream.live import LateError
from spectre.stream.skipped import described
from spectre.stream.storage import with_schema

if TYPE_CHECKING:
    from spectre._core import Time

_DAY = 86_400
_SILENT_SECONDS = 1
_MOST_ROWS_AHEAD = 200_000
_SKIP = "To count such an evaluation as NULL and go on, with the state kept, add --on-error skip."


class Aside(NamedTuple):
    events: pa.Table
    kind: str
    reasons: list[str]


@dataclass
class Feeder:
    """A step that raises leaves it as it was."""

    stream: Hosted[Any]
    places: Places
    guards_by_default: bool
    """No --max-ahead was given."""
    merger: Merger = field(default_factory=Merger)
    latest: dict[str, Time] = field(default_factory=dict)
    """By input, where they have their own progress."""
    inputs: Mapping[str, bool] | None = None
    silent_since: Time = None
    """The watermark when time began to move without events."""

    def save(self) -> State:
        waiting = self.merger.events()
        return {"latest": self.latest, "merging": to_ipc(waiting) if waiting else b""}

    def load(self, state: State, schema: pa.Schema) -> None:
        self.latest = state.get("latest", {})
        self._hold(from_ipc(state["merging"]) if state.get("merging") else None, schema)

    def widened(self, schema: pa.Schema) -> Feeder:
        wider = replace(self, stream=self.stream.widened(schema), merger=Merger())
        wider._hold(self.merger.events(), schema)
        return wider

    def has_work(self, inputs: Mapping[str, bool] | None, silence: Silence) -> bool:
        """Without any event."""
        has_doubts = bool(self.stream.guard and self.stream.guard.runs)
        is_long = silence.passed > 0 or (has_doubts and silence.seconds > _SILENT_SECONDS)
        return is_long or self.stream.owes_alerts or (inputs is not None and inputs != self.inputs)

    def step(
        self,
        events: pa.Table | None,
        inputs: Mapping[str, bool] | None,
        silence: Silence,
        *,
        closes: bool = False,
    ) -> tuple[pa.Table, list[Aside]]:
        """What the stream has found, and the events that go to the rejects."""
        stream, clock = self.stream, self.stream.clock
        if clock is None:
            return self._feed(events, None, None, Merger(), closes)
        watermark = stream.watermark_at(None)
        since = watermark if self.silent_since is None else self.silent_since
        if silence.passed and since is not None:
            watermark = _greatest([watermark, since + int(silence.passed / clock.step)])
        times = clock.times(events)[0] if events else np.zeros(0)
        standard = self._standard(clock, times, silence, closes)
        runs = list(self._runs(events, times, standard.limit, inputs is not None))
        screened = stream.screen(events, runs, standard, watermark)
        latest = dict(self.latest)
        for name, time in screened.by_source.items():
            latest[name] = _greatest([time, latest.get(name)])
        is_awaited = inputs or self.inputs or {"": True}
        awaited = [latest.get(name) for name, holds in is_awaited.items() if holds]
        slowest = _least(awaited) if awaited else _greatest(latest.values())
        watermark = _greatest([watermark, stream.watermark_at(slowest)])

        merger, events = self.merger, screened.taken
        if len(is_awaited) > 1 or merger.runs:
            merger, events = merger.adding(events, clock), None
            # Without lateness, a quiet topic's last events would wait for ever for a tie.
            with_ties = len(is_awaited) == 1 or not (awaited or stream.settings.lateness)
            if closes or watermark is not None:
                until = None if closes else watermark
                merger, events = merger.releasing(until, with_ties, self.places.name_of)
        result = self._feed(events, watermark, screened, merger, closes)
        self.merger, self.latest, self.inputs = merger, latest, inputs or self.inputs
        self.silent_since = since if silence.passed else None
        return result

    def far_ahead(self) -> Collection[str]:
        if not self.inputs or self.merger.rows <= _MOST_ROWS_AHEAD:
            return ()
        awaited = [self.latest.get(name) for name, holds in self.inputs.items() if holds]
        counts = self.merger.count_beyond(_least(awaited)) if awaited else {}
        share = _MOST_ROWS_AHEAD / len(self.inputs)
        return {self.places.name_of(number) for number, count in counts.items() if count > share}

    def _hold(self, events: pa.Table | None, schema: pa.Schema) -> None:
        if events and self.stream.clock:
            self.merger = self.merger.adding(with_schema(events, schema), self.stream.clock)

    def _standard(self, clock: Clock, times: Any, silence: Silence, closes: bool) -> Standard:
        """The default must not hold up or lose the events of a replay, however sparse."""
        settings, guard = self.stream.settings, self.stream.guard
        limit = settings.ahead_limit
        if self.guards_by_default and clock.is_temporal:
            limit = math.ceil(_DAY / clock.step) + settings.lateness
        elif self.guards_by_default:  # About three weeks of Unix time, in whichever unit.
            known = guard.latest if guard else None
            time = times.min() if known is None and len(times) else known or 0
            limit = max(math.ceil(_DAY / clock.step), abs(float(time)) / 1000) + settings.lateness
        trusts_past = self.guards_by_default or silence.seconds > _SILENT_SECONDS
        return Standard(limit, clock.present(), trusts_past, closes)

    def _runs(
        self, events: pa.Table | None, times: Any, limit: int | float, by_input: bool
    ) -> Iterator[Run]:
        if not (events and by_input):
            yield from runs_in(times, limit, "")
            return
        numbers = inputs_of(events[PLACE.name].to_numpy())
        bounds = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(numbers)]
        for start, end in pairwise(bounds):
            yield from runs_in(times[start:end], limit, self.places.name_of(int(numbers[start])))

    def _feed(
        self,
        events: pa.Table | None,
        watermark: Time,
        screened: Screened | None,
        merger: Merger,
        closes: bool,
    ) -> tuple[pa.Table, list[Aside]]:
        stream, before = self.stream, self.stream.watermark
        aside = []
        while True:
            try:
                found = stream.feed(events, watermark, screened, closes=closes, beside=merger.bytes)
                break
            except LateError as error:
                assert events is not None and error.row
                place = self.places.find(events[PLACE.name][error.row - 1].as_py())
                raise LineError(_lateness(before), *place) from None
            except DataError as error:
                own = stream.row_in_push(error.row) if error.row else -1
                if not (events and error.column and own >= 0):
                    raise self._placed(error, events) from None
                aside.append(
                    Aside(events[own : own + 1], "unreadable", [error.message])
                )  # Its time.
                events = take(events, np.delete(np.arange(len(events)), own))
            except LimitError as error:
                raise _with_flags(error, stream) from None
            except Exception as error:
                if hasattr(error, "__spectre_function__"):
                    add_note(error, _SKIP)
                raise
        if late := stream.take_late():
            aside.append(Aside(late, "late", [_lateness(before)] * len(late)))
        if screened and screened.refused and stream.clock:
            reached = stream.clock.shown(screened.guard.latest)
            reason = f"it is too far ahead: the stream went on at {reached} (see --max-ahead)"
            aside.append(Aside(screened.refused, "ahead", [reason] * len(screened.refused)))
        if stream.has_skipped:
            skipped = stream.take_skipped()
            causes = zip(skipped["rule"].to_pylist(), skipped["reason"].to_pylist(), strict=True)
            rows = pa.Table.from_batches(
                map(pa.RecordBatch.from_struct_array, skipped["event"].chunks)
            )
            aside.append(Aside(rows, "skipped", [described(*each) for each in causes]))
        return found, aside

    def _placed(self, error: DataError, events: pa.Table | None) -> DataError:
        if error.row is None:
            return error
        place = self.places.find(number := self.stream.place_of(error.row, events))
        placed = LineError(error.message, *place, error.column) if number else error
        add_note(placed, _SKIP)
        return placed


def _least(times: Collection[Time]) -> Time:
    """`None` if one of them is."""
    known = [time for time in times if time is not None]
    return min(known) if len(known) == len(times) else None


def _greatest(times: Collection[Time]) -> Time:
    return max((time for time in times if time is not None), default=None)


def _lateness(watermark: object) -> str:
    if watermark is None:
        return "it is late: it belongs before an earlier event of its partition"
    return f"it is late: the watermark was at {watermark} (see --lateness and --late)"


def _with_flags(error: LimitError, stream: Hosted[Any]) -> LimitError:
    """Of the stream's own cures, those that a checkpoint allows."""
    if error.limit != "stream_memory" or "would free some" not in error.message:
        return error
    cures = ["--lateness"] * bool(stream.settings.lateness)
    cures += ["--retention"] * (stream.settings.late == "repair")
    advice = f"; a shorter {' or '.join(cures)} would free some" if cures else ""
    return LimitError(error.message.partition(";")[0] + advice, error.limit)
