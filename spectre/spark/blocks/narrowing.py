"""Makes blocks of the events that a task has read, without what need not be moved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from spectre.engine.arrow import cast_table
from spectre.engine.narrowing.gates import Gates
from spectre.engine.narrowing.row_tests import logical
from spectre.engine.narrowing.usable_rows import usable_rows
from spectre.older import true_count
from spectre.spark.blocks.past import Kept, past_rows
from spectre.spark.job import Job


@dataclass
class Tally:
    """Of one task's part of the input."""

    events: int = 0
    """With those that no variable can use, and without those that `as_of` ignores."""
    past: list[Kept] = field(default_factory=list)

    @property
    def ignored(self) -> int:
        return sum(rows - kept for rows, kept, _ in self.past)


class Narrowing:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.tally = Tally()
        self._as_read = only_tested(job)
        tests = job.tests.values()
        self._tests = Gates(*tests, *(logical("is_null", x) for x in tests)) if tests else None
        usable = usable_rows(job.engine) if job.narrows else None
        self._usable = usable and Gates(usable)

    def blocks(self, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """`parts` have the job's columns, or else those from which these are computed."""
        job = self._job
        return job.blocks(map(self._narrowed, job.joined(parts)), job.needed_schema)

    def _narrowed(self, events: pa.Table) -> pa.Table:
        job = self._job
        is_tested = events.column_names == job.columns
        schema = (job if is_tested else job.whole).needed_schema
        kinds = [events[x.name].type if x.name in self._as_read else x.type for x in schema]
        events = cast_table(events, pa.schema(zip(schema.names, kinds, strict=True)))
        if job.is_open:
            events, kept = past_rows(job, events)
            self.tally.past.append(kept)
        self.tally.events += len(events)
        if self._tests and not is_tested:
            gates = self._tests.on(events)
            for name, holds, is_null in zip(
                job.tests, gates, gates[len(job.tests) :], strict=False
            ):
                events = events.append_column(name, _three_valued(holds, is_null))
            events = events.select(job.columns)
        if self._usable and true_count(is_usable := self._usable.on(events)[0]) < len(events):
            events = events.filter(is_usable)
        return events


def only_tested(job: Job) -> set[str]:
    """The texts that are not moved, and that the core reads itself. A dictionary suits them."""
    inputs = job.whole.engine.core_plan.inputs
    derived = {name for source in inputs if source.is_derived for name in source.columns}
    texts = {field.name for field in job.whole.needed_schema if field.type == pa.string()}
    return texts - derived - {*job.columns}


def _three_valued(holds: pa.BooleanArray, is_null: pa.BooleanArray) -> pa.BooleanArray:
    import pyarrow.compute as pc

    return pc.if_else(is_null, None, holds) if true_count(is_null) else holds
