"""Under `on_error="skip"`: the events on which an evaluation raised. Each is reported once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.errors import DataError
from spectre.language.user.failures import redeem
from spectre.stream.arrow_columns import Numbers

_LEAST_TO_FORGET = 1000
_MOST_REMEMBERED_BLINDLY = 100_000


class Skip(NamedTuple):
    arrival: int
    rule: str | None
    reason: str


class Skipped(NamedTuple):
    """A value, so that a push which fails leaves the old one."""

    events: pa.Table
    """Those that were not taken yet, ..."""
    skips: Sequence[Skip] = ()
    """... each with its cause."""
    reported: Numbers = np.zeros(0, np.int64)
    """The arrivals, ascending, of those that a later window may come upon again."""
    next_review: int = _LEAST_TO_FORGET

    def described(self) -> dict[str, Any]:
        return {"skips": self.skips, "reported": self.reported.tolist()}

    @classmethod
    def of(cls, events: pa.Table, described: dict[str, Any]) -> Skipped:
        skips = [Skip(*each) for each in described["skips"]]
        return cls(events, skips, np.array(described["reported"], np.int64))

    def adding(self, events: pa.Table, skips: Sequence[Skip]) -> Skipped:
        arrivals, rows = np.unique([each.arrival for each in skips], return_index=True)
        rows = rows[~np.isin(arrivals, self.reported)]
        if not len(rows):
            return self
        new = [skips[row]._replace(reason=_in_words(skips[row].reason)) for row in rows]
        events = pa.concat_tables([self.events, take(events, rows)])
        reported = np.union1d(self.reported, arrivals)
        return Skipped(events, [*self.skips, *new], reported, self.next_review)

    def reviewed(self, rows_held: int, arrivals_held: Callable[[], Numbers] | None) -> Skipped:
        """Forgets the events that are gone. Where that is not known, it keeps the latest."""
        if len(self.reported) < max(self.next_review, rows_held // 100):
            return self
        if arrivals_held is None:
            return self._replace(reported=self.reported[-_MOST_REMEMBERED_BLINDLY:])
        kept = np.intersect1d(self.reported, arrivals_held())
        return self._replace(reported=kept, next_review=2 * len(kept) + _LEAST_TO_FORGET)

    def table(self) -> pa.Table:
        fields = pa.struct(self.events.schema)
        events = [batch.to_struct_array() for batch in self.events.to_batches()]
        columns = {
            "row": pa.array([each.arrival + 1 for each in self.skips], pa.int64()),
            "rule": pa.array([each.rule for each in self.skips], pa.string()),
            "reason": pa.array([each.reason for each in self.skips], pa.string()),
        }
        return pa.table({**columns, "event": pa.chunked_array(events, fields)})

    def taken(self) -> Skipped:
        return self._replace(events=take(self.events, np.zeros(0, np.int64)), skips=())


def described(rule: str | None, reason: str) -> str:
    return f"{'' if rule is None else f'rule {rule!r}: '}{reason}; that counted as NULL"


def _in_words(reason: str) -> str:
    error = redeem(DataError(reason))
    if isinstance(error, DataError):
        return error.message
    return f"{getattr(error, '__spectre_function__', 'a function')} raised {error!r}"
