"""Replays a history as a live stream, so that each forecast rests on its own past alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.engine.compiled import Compiled
from spectre.errors import DataError, QueryError, at_row
from spectre.stream.clock import NO_CLOCK, Clock, has_clock
from spectre.stream.forecast.scores import Trial
from spectre.stream.forecast.sightings import MATCH, Records, came_true
from spectre.stream.holder import NAME_OF_QUERY, Effort
from spectre.stream.query_core import QueryCore

_USUAL_MOMENTS, _MOST_MOMENTS = 200, 100_000


class Replay:
    def __init__(self, query: Compiled, events: pa.Table, columns: Sequence[str]) -> None:
        if not len(events):
            raise DataError("there are no events to replay")
        plan, effort = query.engine(events.schema).plan, Effort.checked(None, "auto")
        if not has_clock(plan):
            raise QueryError(f"a replay {NO_CLOCK}")
        self.clock, self._events = Clock(plan), events
        self._core = QueryCore(
            query, events.schema, effort, repairs=False, skips_errors=False, forecast=list(columns)
        )
        times, has_time = self.clock.times(events)
        if not has_time.all():
            row = int(np.argmin(has_time)) + 1
            raise DataError("a replay needs a time for each event", row=row, column=self.clock.name)
        self._order = np.argsort(times, kind="stable")
        self._times = times[self._order]

    def run(self, every: object, warm_up: float, on_rows: Callable[[int], object]) -> Trial:
        """Scores what is forecast after the share `warm_up` of the time."""
        forecaster, moments = self._core.forecaster, self._moments(every)
        assert forecaster
        scored_from, last = (
            self._times[0] + warm_up * (self._times[-1] - self._times[0]),
            self._times[-1],
        )
        made, matches, pushed = [], [np.zeros(0, MATCH)], 0
        forecaster.on_matches = matches.append
        for moment in moments:
            end = int(np.searchsorted(self._times, moment))
            self._push(pushed, end, moment)
            on_rows(end - pushed)
            pushed = end
            for table, seen, _ in forecaster.forecast(moment, is_closed=False).values():
                chances = table["probability"].to_numpy()
                made.append((seen, chances, np.full(len(seen), float(moment))))
        if not any(len(seen) for seen, _, _ in made):
            raise DataError(
                "no window is open at any of the moments; `spectre run` tells whether the pattern "
                "ever begins, and --every sets the moments"
            )
        self._push(pushed, len(self._times), _plain(last))
        at_end = forecaster.forecast(_plain(last), is_closed=False).get(NAME_OF_QUERY)
        unsettled = at_end.undecided if at_end else np.zeros(0, np.int64)

        seen, chances, times = map(np.concatenate, zip(*made, strict=True))
        # A window that the history cuts short would count only if it had matched early.
        is_whole = np.where(np.isfinite(seen["closing"]), seen["closing"] <= last, True)
        is_scored = (times >= scored_from) & is_whole & ~np.isin(seen["window"], unsettled)
        is_made = is_scored & ~np.isnan(chances)
        if not is_made.any():
            raise DataError(
                "there is no forecast to score: too few windows are open at those moments, end "
                "within the history, and have had like ones before them"
            )
        leads = _last_seen(seen["window"], times) + (moments[1] - moments[0]) - times
        matched = came_true(seen, np.concatenate(matches)).astype(np.float64)
        parts = (seen["window"], chances, matched, leads)
        windows, chances, matched, leads = (part[is_made] for part in parts)
        return Trial(windows, chances, matched, leads, int(is_scored.sum() - is_made.sum()))

    def _moments(self, every: object) -> list[int | float]:
        first, last = map(_plain, self._times[[0, -1]])
        usual = (last - first) / _USUAL_MOMENTS
        step = (
            self.clock.length(every, "--every")
            if every
            else usual
            if isinstance(last, float)
            else max(1, int(usual))
        )
        count = int(last // step - first // step) if step else 0
        if not 2 <= count <= _MOST_MOMENTS:
            raise DataError(
                f"a replay takes 2 to {_MOST_MOMENTS:,} moments, not {count:,}; see --every"
            )
        return [(first // step + 1 + number) * step for number in range(count)]

    def _push(self, start: int, end: int, watermark: int | float) -> None:
        try:
            if start < end:
                self._core.stage(take(self._events, self._order[start:end]))
            self._core.advance(watermark, None, False)
        except DataError as error:
            raise at_row(
                error, error.row and int(self._order[error.row - 1]) + 1
            ) from error.__cause__
        self._core.commit()


def _plain(time: Any) -> int | float:
    return float(time) if isinstance(time, float) else int(time)


def _last_seen(windows: Records, times: Records) -> Records:
    _, numbers = np.unique(windows, return_inverse=True)
    last = np.full(numbers.max() + 1, -np.inf)
    np.maximum.at(last, numbers, times)
    return last[numbers]
