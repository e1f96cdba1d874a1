"""The native stream, with the columns that it leaves to Python."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.execution import Strategy, check_strategy, count_workers
from spectre.errors import DataError, at_row
from spectre.language.expressions import Input
from spectre.language.plan import Output
from spectre.stream.arrow_columns import ArrowColumns, Numbers
from spectre.stream.result_columns import ARRIVAL, ResultColumns
from spectre.stream.storage import Storage, as_own_table, column_input

if TYPE_CHECKING:
    from spectre._core import LiveStream, Time

Scope = Literal["all", "named", "changed"]
"""The keys to save. With the last two they have names, and their changes are noted from then on."""
NAME_OF_QUERY = ""
"""Where a single query is treated as a rule. No rule of a set can have it."""


class Effort(NamedTuple):
    workers: int
    strategy: Strategy

    @classmethod
    def checked(cls, workers: int | None, strategy: Strategy) -> Effort:
        check_strategy(strategy)
        return cls(count_workers(workers), strategy)


class Held(NamedTuple):
    """All that the core holds. native/stream/saved_keys.hpp describes the words."""

    events: pa.Table
    """The columns that the query reads."""
    arrivals: bytes
    words: bytes
    arrived: int


class KeyIndex(NamedTuple):
    """Where each key ends in a `Held`. The events after the last one's wait for the watermark."""

    word_ends: Numbers
    row_ends: Numbers
    alarms: npt.NDArray[np.float64]
    names: pa.Array


class Learned(NamedTuple):
    """What a snapshot keeps of forecasts."""

    described: dict[str, Any]
    sightings: bytes
    alerts: bytes | None = None


class Holder:
    """Holds the events. A push is `stage`, `native.advance`, and then `commit` or `roll_back`."""

    native: LiveStream

    def __init__(
        self,
        schema: pa.Schema,
        inputs: Iterable[Input],
        fetched: Iterable[Input],
        saved: Iterable[pa.Field],
    ) -> None:
        """The core reads the `inputs`, results have the `fetched`, and snapshots the `saved`."""
        self.schema = schema
        self._columns = [column_input(field) for field in saved]
        self.storage = Storage(schema, inputs, [*fetched, *self._columns])
        self.arrow = ArrowColumns()
        self.arrived = 0
        self.staged = 0
        self.are_changes_known = False
        """Whether a save of the changed keys tells all that has happened since the last one."""

    def stage(self, events: pa.Table | pa.RecordBatch) -> tuple[Time, list[int]]:
        """The latest time among the events, and the rows that come too late."""
        self.staged = events.num_rows
        try:
            if self.storage.in_arrow:
                self._keep_in_arrow(np.arange(self.arrived, self.arrived + self.staged), events)
            fed = self.storage.feed(events)
        except DataError as error:  # Of a computed column.
            raise at_row(error, error.row and self.arrived + error.row) from error.__cause__
        return self.native.stage(fed)

    def bytes(self) -> int:
        """What it holds, or will once the push is committed."""
        if not self.storage.in_arrow:
            return self.native.bytes()
        return self.native.bytes() + self.native.rows() * self.arrow.bytes_per_row

    def commit(self) -> None:
        self.native.commit()
        self.arrived += self.staged
        self.staged = 0
        if self.storage.in_arrow:
            self.arrow.commit(self.native.rows(), self.arrivals)

    def roll_back(self) -> None:
        self.native.roll_back()
        self.arrow.roll_back()
        self.staged = 0

    def save(self, scope: Scope = "all") -> tuple[Held, KeyIndex]:
        words, pieces, *by_key, text = self.native.save(self.own_rows.native, scope)
        self.are_changes_known |= scope == "named"
        rows = self.own_rows.table(pieces)
        arrivals = rows.column(0).to_numpy().tobytes()
        word_ends, row_ends, alarms, ends = (np.frombuffer(memoryview(x), np.int64) for x in by_key)
        buffers = [None, pa.py_buffer(np.append(0, ends)), pa.py_buffer(text)]
        names = pa.Array.from_buffers(pa.large_binary(), len(ends), buffers)
        index = KeyIndex(word_ends, row_ends, alarms.view(np.float64), names)
        return Held(rows.remove_column(0), arrivals, bytes(words), self.arrived), index

    def load(self, held: Held, watermark: Time, horizon: Time) -> None:
        arrivals = np.frombuffer(held.arrivals, np.int64)
        stored = held.events.schema.names
        columns = [
            held.events[field.name] if field.name in stored else pa.nulls(len(arrivals), field.type)
            for field in self.schema
        ]
        events = pa.Table.from_arrays(columns, names=self.schema.names)
        if self.storage.in_arrow:
            self._keep_in_arrow(arrivals, events)
        fed = self.storage.feed(events)
        self.native.load(fed, held.arrivals, held.words, watermark, horizon, held.arrived)
        self.arrived = held.arrived
        self.commit()

    def arrivals(self) -> Numbers:
        """Of the events that it holds."""
        return np.frombuffer(memoryview(self.native.arrivals()), np.int64)

    @cached_property
    def own_rows(self) -> ResultColumns:
        """An event's arrival, and the columns that are saved."""
        outputs = [Output(each.name, each.type, None, each) for each in self._columns]
        return ResultColumns([ARRIVAL, *outputs], self.storage, self.arrow)

    def _keep_in_arrow(self, arrivals: Numbers, events: pa.Table | pa.RecordBatch) -> None:
        table = as_own_table(events)
        self.arrow.add(arrivals, [each.read(table) for each in self.storage.in_arrow])
