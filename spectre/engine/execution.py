"""Runs a plan on the core: over a whole table, or over one range of a longer partition."""

from __future__ import annotations

import operator
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa

import spectre._core as _core
from spectre.engine.arrow import readable
from spectre.engine.lowering import CorePlan, lower
from spectre.engine.narrowing.blindness import is_blind_to_other_rows
from spectre.engine.results import ROWS_WORTH_THREADS, build_table
from spectre.engine.times import Time, clock_values, time_of
from spectre.engine.tuning import current_tuning
from spectre.errors import DataError, QueryError
from spectre.language.inputs import reading_with
from spectre.language.plan import Plan

Strategy = Literal["auto", "sequential", "speculative"]
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Seam:
    """All that the windows before a row hand on to those from it on. Rows are the partition's.

    Two equal seams lead to the same result.
    """

    consumed: bytes = b""
    """The consumed rows from there on, ascending, as int64."""
    next_start: int = 0
    """0 unless AFTER MATCH SKIP reaches past the seam."""
    covered_until: int = 0
    """0 unless a match reaches past the seam and unmatched rows are output."""
    matches: int = 0
    """0 unless a condition reads the match number."""
    quiet_until: Time | None = None
    """`None` unless SKIP FOR reaches past all the rows that were at hand."""


def check_strategy(strategy: str) -> None:
    if strategy not in get_args(Strategy):
        raise QueryError(f"strategy is one of {', '.join(get_args(Strategy))}, not {strategy!r}")


def count_workers(workers: int | None) -> int:
    if workers is None:
        return _core.usable_cores()
    is_count = hasattr(workers, "__index__") and not isinstance(workers, bool)
    if not is_count or not 1 <= workers <= MOST_WORKERS:
        raise QueryError(f"workers is None or a number from 1 to {MOST_WORKERS}, not {workers!r}")
    return operator.index(workers)


class Engine:
    """A plan, ready to run on any number of tables."""

    def __init__(self, plan: Plan, core_plan: CorePlan | None = None) -> None:
        self.plan = plan
        self.core_plan = core_plan or lower(plan)
        self.native = _core.Plan(self.core_plan)
        self.experience = _core.Experience()
        self._result = Engine(plan.result) if plan.result else None

    def run(self, events: pa.Table, workers: int) -> pa.Table:
        workers = workers if events.num_rows >= ROWS_WORTH_THREADS else 1
        return Prepared(self, events, workers=workers).match("auto").table()

    def finished(self, matches: pa.Table) -> pa.Table:
        """After the select list and the WHERE that follow the clause."""
        return self._result.run_on_matches(matches) if self._result else matches

    def run_on_matches(self, matches: pa.Table) -> pa.Table:
        try:
            return self.run(matches, 1)
        except DataError as error:  # Its row is none of the input.
            raise DataError(error.message) from error.__cause__

    @property
    def columns(self) -> set[str]:
        """Those of the table that matching or the output reads."""
        fetched = [output.source for output in self.plan.outputs if output.source is not None]
        return {name for each in [*self.core_plan.inputs, *fetched] for name in each.columns}

    @property
    def shifts(self) -> tuple[int, int]:
        """How many rows PREV reaches back, and NEXT ahead."""
        shifts = [0, *(node.place.shift for node in self.core_plan.nodes)]
        return -min(shifts), max(shifts)

    def ignores_other_rows(self, *, in_group: bool = False) -> bool:
        """Those that satisfy none of its conditions."""
        return self.shifts == (0, 0) and is_blind_to_other_rows(self.plan, in_group)


class Prepared:
    """A table that is partitioned and ordered, with its condition bitmaps.

    For a range, it is some consecutive rows of one partition, the first being row `offset` of
    it. It must hold every row that the range's windows, PREV and NEXT reach; one more row
    before if windows hop in time; and one more row after if the pattern has `$`. With `is_open`,
    what rests on rows beyond the table is left out instead. With `only_matches`, the partitions of
    a large table may come in any order, and without the rows that the query cannot use.
    """

    def __init__(
        self,
        engine: Engine,
        events: pa.Table,
        *,
        workers: int,
        offset: int = 0,
        is_open: bool = False,
        only_matches: bool = False,
    ) -> None:
        self.engine = engine
        self.events = events
        self.workers = workers
        self.offset = offset
        self.is_open = is_open
        with reading_with(workers):
            columns = [readable(source.read(events)) for source in engine.core_plan.inputs]
        rows, tuning = events.num_rows, current_tuning()
        ignores = (
            engine.ignores_other_rows() if only_matches and rows >= tuning.bucketed_rows else None
        )
        self._native = _core.PreparedAlone(
            engine.native, columns, rows, offset, is_open, tuning, workers, ignores
        )

    @property
    def native(self) -> _core.Prepared:
        return self._native

    def match(
        self, strategy: Strategy, rows: range | None = None, entry: Seam | None = None
    ) -> Found:
        """Evaluates the windows whose first rows are `rows` of the partition, or all."""
        return match_group([self], strategy, rows, [entry or Seam()])[0]

    def _in_own_rows(self, entry: Seam) -> _core.Entry:
        return (
            (np.frombuffer(entry.consumed, np.int64) - self.offset).tobytes(),
            max(0, entry.next_start - self.offset, self._first_row_from(entry.quiet_until)),
            entry.matches,
            max(0, entry.covered_until - self.offset),
        )

    @cached_property
    def times(self) -> pa.ChunkedArray:
        """For a range, whose events are in order."""
        return clock_values(self.engine.plan.order_by[0].input, self.events)

    def _first_row_from(self, time: Time | None) -> int:
        if time is None:
            return 0
        # The core refuses a NULL or a NaN.
        return bisect_left(self.times, True, key=lambda t: (at := time_of(t)) is None or at >= time)


def match_group(
    group: Sequence[Prepared], strategy: Strategy, rows: range | None, entries: Sequence[Seam]
) -> list[Found]:
    """As `Prepared.match`, for the rules of a share group, which have the same events."""
    offset, workers = group[0].offset, group[0].workers
    rows = range(offset, offset + group[0].native.rows()) if rows is None else rows
    findings = _core.match(
        [rule.native for rule in group],
        rows.start - offset,
        rows.stop - offset,
        [rule._in_own_rows(entry) for rule, entry in zip(group, entries, strict=True)],
        strategy,
        current_tuning(),
        workers,
        group[0].engine.experience,
    )
    return [Found(*each, rows.stop) for each in zip(group, findings, entries, strict=True)]


class Found:
    """Matches whose measures are yet to be computed."""

    def __init__(self, prepared: Prepared, findings: _core.Findings, entry: Seam, end: int) -> None:
        self._prepared = prepared
        self._findings = findings
        self._entry, self._end = entry, end
        self.counters: dict[str, Any] = findings.stats()

    @cached_property
    def exit(self) -> Seam:
        """Of a range."""
        prepared = self._prepared
        consumed, next_start, matches, covered_until, is_blocked = self._findings.exit()

        def past_end(row: int) -> int:
            return row + prepared.offset if row + prepared.offset > self._end else 0

        if is_blocked:  # All later windows wait for an undecided one, so they are skipped.
            last = past_end(prepared.events.num_rows)
            return Seam(next_start=last, covered_until=last)
        return Seam(
            (np.frombuffer(memoryview(consumed), np.int64) + prepared.offset).tobytes(),
            past_end(next_start),
            past_end(covered_until),
            matches if prepared.engine.core_plan.defines_read_match_number else 0,
            self._quiet_until() if next_start == prepared.events.num_rows else None,
        )

    def _quiet_until(self) -> Time | None:
        skip = self._prepared.engine.plan.skip
        if skip.to != "for" or not self.counters["matches"]:
            return self._entry.quiet_until
        row = self._findings.last_matched_row()
        last = None if row is None else time_of(self._prepared.times[row])
        return None if last is None else last + skip.duration

    def table(self, matches_before: int = 0) -> pa.Table:
        prepared = self._prepared
        batches = prepared.native.measure(self._findings, matches_before, prepared.workers)
        matches = build_table(prepared.engine.plan, prepared.events, batches, prepared.workers)
        return prepared.engine.finished(matches)
