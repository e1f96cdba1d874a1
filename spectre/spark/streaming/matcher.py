"""A query on one bucket of keys: a live stream, of which only the snapshot outlasts a call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from spectre.engine.arrow import cast_table
from spectre.query import compiled_of
from spectre.spark.cluster.workers import task_cores
from spectre.spark.job import Job
from spectre.spark.tables import plain_schema
from spectre.spark.types import for_spark
from spectre.stream.hosted import HostedStream, Lateness

if TYPE_CHECKING:
    from spectre._core import Time

LATE = "late"


class Advanced(NamedTuple):
    output: Iterator[pa.Table]
    """In Spark's types."""
    snapshot: bytes
    has_moved: bool
    """False if the quiet time was less than one unit of the clock, such as a day."""
    is_waiting: bool
    """Whether a later watermark alone could bring something out."""


@dataclass(frozen=True)
class Matcher:
    job: Job
    schema: pa.Schema
    options: Lateness

    def advance(
        self,
        snapshot: bytes | None,
        events: Sequence[pa.Table] = (),
        latest: Time = None,
        quiet_seconds: float | None = None,
    ) -> Advanced:
        """The events are one push. `latest` is the latest time among those of all buckets."""
        query, workers = compiled_of(self.job.query), self.job.workers or task_cores()
        stream = HostedStream.resumed(
            query, self.schema, snapshot, self.options, workers, self.job.strategy
        )
        results = [stream.push(pa.concat_tables(events))] if events else []
        if latest is not None:
            results.append(stream.follow(latest))
        has_moved = True
        if quiet_seconds is not None:
            before = stream.watermark
            results.append(stream.let_pass(quiet_seconds))
            has_moved = stream.watermark != before
        output = self._output(results, stream.take_late(), plain_schema(stream.output_schema))
        return Advanced(output, stream.snapshot(), has_moved, stream.is_waiting)

    def _output(
        self, results: list[pa.Table], late: pa.Table, schema: pa.Schema
    ) -> Iterator[pa.Table]:
        """A late event is a row of its own, which is NULL in all other columns."""
        for matches in filter(len, results):
            table = cast_table(matches, schema)
            if sets_aside(self.options):
                table = table.append_column(LATE, pa.nulls(len(table), pa.struct(self.schema)))
            yield for_spark(table)
        if late.num_rows:
            table = pa.table([pa.nulls(len(late), field.type) for field in schema], schema=schema)
            yield for_spark(table.append_column(LATE, late.to_struct_array()))


def sets_aside(options: Lateness) -> bool:
    return options.late == "set_aside" or options.retention is not None
