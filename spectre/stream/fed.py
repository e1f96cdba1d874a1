"""A stream whose runtime sets its watermark, and takes one table: matches, and any early alerts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from spectre.stream.ahead.guard import Screened
from spectre.stream.core import Found
from spectre.stream.forecast.early import Early, Lookout, added_fields, in_one_table
from spectre.stream.holder import NAME_OF_QUERY
from spectre.stream.live import Feed

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Time


class Fed(Feed[Found]):
    _lookout: Lookout | None = None
    _added: Sequence[pa.Field] = ()
    """To its output, for early alerts."""

    @property
    def open_windows(self) -> int:
        return self._core.native.open_windows()

    @property
    def owes_alerts(self) -> bool:
        """Whether a push without any news might bring some out."""
        return bool(self._lookout and self._lookout.is_due(self._events_per_look))

    def hasten_alerts(self) -> None:
        """The next push is the last for a while."""
        if self._lookout:
            self._lookout.end_rest()

    def watermark_at(self, latest: Time) -> Time:
        """For a stream that has only some of the events, if this is the latest among all."""
        promise = self._clock.before(latest, self._settings.lateness) if self._clock else None
        return self._progress.with_promise_of_all(promise).watermark

    def feed(
        self,
        events: pa.Table | None,
        watermark: Time,
        screened: Screened | None = None,
        *,
        closes: bool = False,
        beside: int = 0,
    ) -> pa.Table:
        """A push whose events, of the stream's very schema, do not move the watermark.

        The events that were `screened` out are the caller's to report.
        """
        if not self._lookout:
            return self._push(events, watermark, screened, closes=closes, beside=beside)
        if events and self._clock and len(events) >= 2 * self._events_per_look:
            spare, saved = self._core.reopened(self._core.schema), self._saved(self._core.save()[0])
            try:
                tables = [self.with_alerts([], self._push(events, None, screened, beside=beside))]
                for stop in self._stops(events, watermark):
                    tables.append(self._looking(self._push(None, stop)))
                last = self._push(None, watermark, closes=closes)
                return pa.concat_tables([*tables, self._looking(last)])
            except Exception:  # One push meets it too, if it is real, and leaves no trace.
                Feed.__init__(self, spare, self._settings, saved)
        before = self._progress.watermark
        matches = self._push(events, watermark, screened, closes=closes, beside=beside)
        if events or self._progress.watermark != before:
            self._lookout.note(len(events or ()))
        return (
            self._looking(matches) if closes or self.owes_alerts else self.with_alerts([], matches)
        )

    def with_alerts(self, tables: Sequence[pa.Table], matches: pa.Table | None = None) -> pa.Table:
        own = self._table_of(self._core.nothing()) if matches is None else matches
        return in_one_table(own, tables, self._added)

    def _alerting(self, early: Early | None) -> Self:
        if early:
            rule, self._lookout = self._any_rule, Lookout(early)
            self._added = added_fields(self._core.plan_of(rule), is_rule=rule != NAME_OF_QUERY)
        return self

    @property
    def _any_rule(self) -> str:
        return NAME_OF_QUERY

    @property
    def _events_per_look(self) -> int:
        assert self._core.forecaster
        return Lookout.events_per_look(self._core.forecaster, self.open_windows)

    def _table_of(self, found: Any) -> pa.Table:
        return found

    def _push(
        self,
        events: pa.Table | None,
        watermark: Time,
        screened: Screened | None = None,
        *,
        closes: bool = False,
        beside: int = 0,
    ) -> pa.Table:
        progress = self._progress.with_promise_of_all(watermark)
        screened = screened and screened._replace(rows=None, refused=None)
        return self._table_of(
            self._step(events, None, progress, screened=screened, closes=closes, beside=beside)
        )

    def _looking(self, matches: pa.Table) -> pa.Table:
        assert self._lookout and self._core.forecaster
        forecaster, watermark = self._core.forecaster, self._progress.watermark
        alerts = self._lookout.look(forecaster, watermark, is_closed=self._is_closed)
        return self.with_alerts(alerts, matches)

    def _stops(self, events: pa.Table, watermark: Time) -> Iterator[Time]:
        """Watermarks on the way, so that a backlog gives the alerts that it would have live."""
        assert self._clock
        times, has_time = self._clock.times(events)
        times, passed = np.sort(times[has_time]), 0
        while (passed := passed + self._events_per_look) < len(times):
            stop = self.watermark_at(times[passed : passed + 1].tolist()[0])
            if stop is None or watermark is None or stop >= watermark:
                return
            if stop != self._progress.watermark:
                yield stop
