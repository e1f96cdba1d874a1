"""From lines to matches. The stream begins with the first records, which settle its schema."""

from __future__ import annotations

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

import spectre
from spectre.cli.stream_inputs import Lines
from spectre.cli.stream_records import Parser, Record, Rejection
from spectre.cli.stream_types import Columns, Sample
from spectre.cli.terminal import Notes
from spectre.errors import DataError, QueryError
from spectre.files.options import ReadOptions
from spectre.files.places import LineError
from spectre.query import compiled_of
from spectre.stream import snapshots
from spectre.stream.clock import has_clock
from spectre.stream.hosted import HostedStream, Lateness, OtherLatenessError
from spectre.stream.progress import LatePolicy

_SAMPLE_RECORDS = 1000
_MOST_TRIALS = 20


class Options(NamedTuple):
    lateness: str
    late: LatePolicy
    retention: str | None
    workers: int | None


class Matcher:
    def __init__(
        self, query: spectre.Query, words: list[str], reading: ReadOptions, options: Options
    ) -> None:
        self._query, self._words, self._reading, self._options = query, words, reading, options
        self._parser, self._note = Parser(reading), Notes()
        self._columns: Columns | None = None
        self.stream: HostedStream | None = None

    def match(self, chunks: list[Lines]) -> tuple[pa.Table | None, list[Rejection]]:
        parsed = [each for lines in chunks for each in self._parser.parse(lines)]
        records = [each for each in parsed if isinstance(each, Record)]
        rejected = [each for each in parsed if isinstance(each, Rejection)]
        if not records:
            return None, rejected
        if self._columns is None:
            self._columns = self._infer(records[:_SAMPLE_RECORDS])
            self.stream = self._resumed(self._columns.schema, None)
        events, kept, misfits = self._columns.read(records)
        while self._widen([each.record for each in misfits]):
            events, kept, misfits = self._columns.read(records)
        matches, untimely = self._push(events, kept)
        return matches, sorted(rejected + misfits + untimely, key=lambda each: each.record[:2])

    def save(self) -> tuple[dict[str, Any], bytes]:
        state = {"is_json": self._parser.is_json, "delimiter": self._parser.delimiter}
        sample = self._columns.sample if self._columns else None
        return {**state, "sample": sample}, self.stream.snapshot() if self.stream else b""

    def load(self, state: dict[str, Any], snapshot: bytes) -> None:
        self._parser.is_json, self._parser.delimiter = state["is_json"], state["delimiter"]
        if state["sample"] is None:
            return
        snapshots.decode(
            compiled_of(self._query).checked, snapshot, None
        )  # Names another query as the cause.
        self._columns = self._columns_of(state["sample"])
        try:
            self.stream = self._resumed(self._columns.schema, snapshot)
        except OtherLatenessError:
            raise DataError("it was taken with another --lateness, --late or --retention") from None

    def _resumed(self, schema: pa.Schema, snapshot: bytes | None) -> HostedStream:
        """With the policy "error" too, events are set aside, so as to name their lines."""
        lateness, late, retention, workers = self._options
        options = Lateness(lateness, "set_aside" if late == "error" else late, retention)
        return HostedStream.resumed(compiled_of(self._query), schema, snapshot, options, workers)

    def _columns_of(self, sample: Sample) -> Columns:
        return Columns(self._query, self._words, self._reading, self._parser, sample, self._note)

    def _infer(self, records: list[Record]) -> Columns:
        """A bad value must not decide a type, so its record leaves the sample."""
        for trial in range(_MOST_TRIALS + 1):
            try:
                return self._columns_of([record.values for record in records])
            except DataError as error:
                record = records[min(error.row or 1, len(records)) - 1]
                is_hopeless = len(records) == 1 or trial == _MOST_TRIALS
                if error.row is None or is_hopeless or "ambiguous" in error.message:
                    raise LineError(error.message, *record[:2], error.column) from None
                records = [each for each in records if each is not record]
        raise AssertionError

    def _widen(self, misfits: list[Record]) -> bool:
        """The first prices may all be whole, and the first remarks all empty."""
        assert self._columns and self.stream
        hopeful = filter(self._columns.might_widen_for, misfits[:_MOST_TRIALS])
        for record in hopeful:
            try:
                wider = self._columns_of([*self._columns.sample, record.values])
            except (DataError, QueryError):
                continue
            plan, old = compiled_of(self._query).engine(wider.schema).plan, self._columns.schema
            clock = plan.order_by[0].input.columns if has_clock(plan) else ()
            if wider.widens(self._columns) and all(
                wider.schema.field(n) == old.field(n) for n in clock
            ):
                self._columns, self.stream = wider, self.stream.widened(wider.schema)
                return True
        return False

    def _push(self, events: pa.Table, records: list[Record]) -> tuple[pa.Table, list[Rejection]]:
        assert self.stream
        plan, rejected = compiled_of(self._query).engine(events.schema).plan, []
        if has_clock(plan):
            key = plan.order_by[0].input
            is_timeless = pc.is_null(key.read(events), nan_is_null=True)
            if pc.any(is_timeless).as_py():
                pairs = list(zip(records, is_timeless.to_pylist(), strict=True))
                rejected = [Rejection(each, f"it has no {key.name}") for each, no in pairs if no]
                records = [each for each, no in pairs if not no]
                events = events.filter(pc.invert(is_timeless))
        watermark = self.stream.watermark
        matches = self.stream.push(events)
        if not self.stream.take_late().num_rows:
            return matches, rejected
        reason = "it is late: it belongs before an earlier event of its partition"
        if watermark is not None:
            reason = f"it is late: the watermark was at {watermark} (see --lateness and --late)"
        late = [records[row] for row in self.stream.late_rows]
        if self._options.late == "error":
            raise LineError(reason, *late[0][:2])
        return matches, rejected + [Rejection(record, reason) for record in late]
