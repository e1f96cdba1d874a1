"""The operator for one query: from records to matches.

The first records settle the types. They may come one at a time, and the very first may be a bad
one, so until a match has come out they are kept, and the stream begins anew if their types change.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectre.engine.compiled import Compiled
from spectre.errors import DataError, QueryError, RulesError
from spectre.files.live.column import EMPTY
from spectre.files.live.rows import Rows
from spectre.files.live.sample import SAMPLE_RECORDS
from spectre.files.live.types import LiveTypes
from spectre.files.queries import Queries, plans_of
from spectre.files.text.reader import Setup
from spectre.files.text.records import Records
from spectre.service.parts import Outcome, State
from spectre.stream.clock import has_clock
from spectre.stream.hosted import Hosted, HostedStream, Lateness, OtherLatenessError

_MOST_REVISIONS = 20


class Matcher:
    def __init__(
        self,
        query: Queries,
        setup: Setup,
        lateness: Lateness,
        workers: int | None = None,
        *,
        retune: bool = False,
    ) -> None:
        """With `retune`, a checkpoint may be of the query with other values."""
        self._retune = retune
        self._query, self._setup, self._lateness, self._workers = query, setup, lateness, workers
        self._types: LiveTypes | None = None
        self._stream: Hosted[Any] | None = None
        self._waiting = Rows()
        self._first: Rows | None = Rows()
        """All that the stream has taken, while it may still begin anew."""

    @property
    def is_holding(self) -> bool:
        return bool(self._waiting)

    def process(self, records: Sequence[Records], *, is_last: bool = False) -> Outcome:
        rejected = [bad for each in records for bad in each.bad]
        rows = self._waiting + Rows(records)
        if rows and self._first is not None and self._begins(self._first + rows, is_last):
            rows, self._first = self._first + rows, Rows()
        if not (rows and self._types):
            self._waiting = rows
            return Outcome(None, rejected)
        schema = self._types.schema
        events, misfits = self._types.read(rows, is_last)
        rows, self._waiting = rows[: len(events)], rows[len(events) :]
        assert self._stream
        if events.schema != schema:
            self._stream = self._stream.widened(events.schema)
        matches, refused = self._push(self._stream, events, rows, misfits)
        if self._first is not None:
            first = self._first + rows.without(refused)
            is_early = len(first) < SAMPLE_RECORDS and len(first.parts) < _MOST_REVISIONS
            self._first = first if is_early and not matches.num_rows else None
        rejected += [rows.rejected(row, reason) for row, reason in refused.items()]
        return Outcome(matches, sorted(rejected))

    def close(self) -> pa.Table | None:
        return self._as_table(self._stream.close()) if self._stream else None

    def save(self) -> tuple[State, bytes]:
        return (
            (self._types.save(), self._stream.snapshot())
            if self._types and self._stream
            else ({}, b"")
        )

    def load(self, state: State, snapshot: bytes) -> None:
        if state:
            self._types, self._first = self._loaded_types(state), None
            try:
                self._stream = self._resumed(self._types.schema, snapshot)
            except OtherLatenessError:
                message = "it was taken with another --lateness, --late or --retention"
                raise DataError(message) from None
            except DataError as error:
                if not self._retune and self._can_retune(self._types.schema, snapshot):
                    raise DataError(f"{error.message} (see --retune)") from None
                raise

    def _can_retune(self, schema: pa.Schema, snapshot: bytes) -> bool:
        trial = copy(self)
        trial._retune = True
        with suppress(DataError):
            return trial._resumed(schema, snapshot) is not None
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
        self._types, self._stream = types, self._resumed(types.schema, None)
        return True

    def _resumed(self, schema: pa.Schema, snapshot: bytes | None) -> Hosted[Any]:
        """With the policy "error" too, events are set aside, so as to name their lines."""
        options = self._lateness
        options = options._replace(late="set_aside") if options.late == "error" else options
        return self._started(schema, snapshot, options)

    def _started(self, schema: pa.Schema, snapshot: bytes | None, options: Lateness) -> Hosted[Any]:
        assert isinstance(self._query, Compiled)
        return HostedStream.resumed(
            self._query, schema, snapshot, options, self._workers, retune=self._retune
        )

    def _as_table(self, matches: Any) -> pa.Table:
        return matches

    def _push(
        self, stream: Hosted[Any], events: pa.Table, rows: Rows, misfits: dict[int, str]
    ) -> tuple[pa.Table, dict[int, str]]:
        """Also gives the rows that the stream did not take, with the reasons."""
        plan, refused = plans_of(self._query, events.schema)[0], dict(misfits)
        if has_clock(plan):
            key = plan.order_by[0].input
            timeless = np.flatnonzero(pc.is_null(key.read(events), nan_is_null=True))
            refused = dict.fromkeys(timeless.tolist(), f"it has no {key.name}") | refused
        kept = np.delete(np.arange(len(events)), list(refused))
        watermark = stream.watermark
        matches = self._as_table(stream.push(events.take(kept) if refused else events))
        if not stream.take_late().num_rows:
            return matches, refused
        reason = "it is late: it belongs before an earlier event of its partition"
        if watermark is not None:
            reason = f"it is late: the watermark was at {watermark} (see --lateness and --late)"
        late = kept[stream.late_rows].tolist()
        if self._lateness.late == "error":
            raise rows.rejected(late[0], reason).error()
        return matches, refused | dict.fromkeys(late, reason)


def _brief(error: Exception) -> str:
    """One field that has not come yet can be the fault of hundreds of rules."""
    if not isinstance(error, RulesError) or len(error.faults) == 1:
        return str(error)
    name, first = next(iter(error.faults.items()))
    return f"{len(error.faults)} rules do not fit, such as {name!r}: {first}"
