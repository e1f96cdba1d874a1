"""The native stream, with the columns that it leaves to Python."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

import spectre._core as _core
from spectre.engine.execution import Strategy
from spectre.engine.lowering import lower
from spectre.engine.overtaking import Overtaking
from spectre.engine.tuning import current_tuning
from spectre.language.plan import Output, Plan
from spectre.stream.arrow_columns import ArrowColumns, Numbers
from spectre.stream.result_columns import ARRIVAL, ResultColumns
from spectre.stream.storage import Storage, as_own_table, column_input

if TYPE_CHECKING:
    from spectre._core import Time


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


class Core:
    """A push is `stage`, `native.advance`, and then `commit` or `roll_back`."""

    def __init__(
        self,
        plan: Plan,
        schema: pa.Schema,
        *,
        workers: int,
        strategy: Strategy,
        clocked: bool,
        repairs: bool = False,
        is_live: bool = True,
        budget: int | None = None,
    ) -> None:
        """Unless it `is_live`, it has no snapshots, and a key's matches come in a table's order."""
        # A repair must find again just what came out, and `by_rows` depends a little on the pushes.
        overtaking: Overtaking = "never" if not is_live else "by_tie" if repairs else "by_rows"
        core_plan = lower(plan, is_open=True, overtaking=overtaking)
        sources = [output.source for output in plan.outputs if output.source is not None]
        names = {name for each in [*core_plan.inputs, *sources] for name in each.columns}
        needed = [field for field in schema if field.name in names]
        self._columns = [column_input(field) for field in needed if is_live]
        self._storage = Storage(schema, core_plan.inputs, [*sources, *self._columns])
        self._arrow = ArrowColumns()
        tuning = current_tuning()
        if budget is not None:  # Keys that could be packed may take a tenth of it.
            tuning = replace(tuning, resident_keys=min(tuning.resident_keys, budget // 4096))
        self.schema = schema
        self.results = ResultColumns(plan.outputs, self._storage, self._arrow)
        self.native = _core.LiveStream(
            _core.Plan(core_plan),
            self._storage.fields,
            self.results.native,
            clocked,
            core_plan.windows_wait or not is_live,
            repairs,
            any(each.is_derived for each in self._storage.stored),
            strategy,
            tuning,
            workers,
        )
        self.arrived = 0
        self._staged = 0

    def stage(self, events: pa.Table | pa.RecordBatch) -> tuple[Time, list[int]]:
        """The latest time among the events, and the rows that come too late."""
        self._staged = events.num_rows
        if self._storage.in_arrow:
            self._keep_in_arrow(np.arange(self.arrived, self.arrived + self._staged), events)
        return self.native.stage(self._storage.feed(events))

    def bytes(self) -> int:
        """What it holds, or will once the push is committed."""
        if not self._storage.in_arrow:
            return self.native.bytes()
        return self.native.bytes() + self.native.rows() * self._arrow.bytes_per_row

    def commit(self) -> None:
        self.native.commit()
        self.arrived += self._staged
        self._staged = 0
        if self._storage.in_arrow:
            self._arrow.commit(self.native.rows(), self._arrivals)

    def roll_back(self) -> None:
        self.native.roll_back()
        self._arrow.roll_back()
        self._staged = 0

    def save(self) -> tuple[Held, KeyIndex]:
        words, pieces, *by_key = self.native.save(self._own_rows.native)
        rows = self._own_rows.table(pieces)
        arrivals = rows.column(0).to_numpy().tobytes()
        word_ends, row_ends, alarms = (np.frombuffer(memoryview(x), np.int64) for x in by_key)
        index = KeyIndex(word_ends, row_ends, alarms.view(np.float64))
        return Held(rows.remove_column(0), arrivals, bytes(words), self.arrived), index

    def load(self, held: Held, watermark: Time, horizon: Time) -> None:
        arrivals = np.frombuffer(held.arrivals, np.int64)
        stored = held.events.schema.names
        columns = [
            held.events[field.name] if field.name in stored else pa.nulls(len(arrivals), field.type)
            for field in self.schema
        ]
        events = pa.Table.from_arrays(columns, names=self.schema.names)
        if self._storage.in_arrow:
            self._keep_in_arrow(arrivals, events)
        fed = self._storage.feed(events)
        self.native.load(fed, held.arrivals, held.words, watermark, horizon, held.arrived)
        self.arrived = held.arrived
        self.commit()

    @cached_property
    def _own_rows(self) -> ResultColumns:
        outputs = [Output(each.name, each.type, None, each) for each in self._columns]
        return ResultColumns([ARRIVAL, *outputs], self._storage, self._arrow)

    def _keep_in_arrow(self, arrivals: Numbers, events: pa.Table | pa.RecordBatch) -> None:
        table = as_own_table(events)
        self._arrow.add(arrivals, [each.read(table) for each in self._storage.in_arrow])

    def _arrivals(self) -> Numbers:
        return np.frombuffer(memoryview(self.native.arrivals()), np.int64)
