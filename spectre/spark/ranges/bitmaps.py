"""The least data that decides a chain of seams: a bit for each row and condition.

That is enough where conditions see only the row. Durations need the clock as well.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from spectre.engine.arrow import from_ipc, to_ipc
from spectre.engine.execution import Engine, Prepared
from spectre.engine.lowering import lower
from spectre.engine.narrowing.row_tests import column_input
from spectre.errors import SpectreError
from spectre.language.expressions import ColumnValue, Expr, Kind
from spectre.language.plan import Plan
from spectre.spark.cluster.passes import Output
from spectre.spark.job import Job
from spectre.spark.ranges.attempts import Attempt, Bitmaps, match_from

_CLOCK = "clock"


def bitmaps_of(prepared: Prepared) -> bytes | None:
    """`None` if a condition may raise on some row, which its bitmap cannot tell."""
    columns = {}
    for index in range(len(prepared.engine.core_plan.conditions)):
        bits, may_raise = prepared.native.gate(index)
        if may_raise:
            return None
        buffers = [None, pa.py_buffer(bits)]
        columns[str(index)] = pa.Array.from_buffers(pa.bool_(), len(prepared.events), buffers)
    if prepared.engine.plan.is_timed:
        columns[_CLOCK] = prepared.times.combine_chunks()
    return to_ipc(pa.table(columns), "zstd") if columns else None


def follow_chain(
    job: Job,
    detail: tuple[bytes, Sequence[Bitmaps]],
    inputs: Iterator[bytes],
    cores: int,
) -> Iterator[Output]:
    """`detail` is a true entry, and from there on each segment's note."""
    entry, segments = detail
    plan = _on_bitmaps(job.engine)
    engine = Engine(plan, lower(plan, is_open=job.is_open, watermark=job.watermark))
    for note, bitmaps in zip(segments, inputs, strict=True):
        table = from_ipc(bitmaps)
        prepared = Prepared(engine, table, workers=1, offset=note.offset, is_open=note.is_open)
        try:
            found, exit = match_from(entry, prepared, note.rows, "sequential")
        except SpectreError:
            return  # A run on the events themselves will raise it, with its row of the input.
        attempt = Attempt(note.segment, entry, exit, found.counters | {"events": len(note.rows)})
        yield Output(attempt)
        entry = attempt.exit


def _on_bitmaps(engine: Engine) -> Plan:
    """The same windows and pattern, with each condition read from a column."""
    plan, window = engine.plan, engine.core_plan.window

    def column(condition: int) -> Expr | None:
        source = column_input(str(condition), pa.bool_())
        return ColumnValue(Kind.BOOL, source) if condition >= 0 else None

    clocks = plan.order_by[:1] if plan.is_timed else ()
    return replace(
        plan,
        partition_by=(),
        order_by=tuple(replace(k, input=column_input(_CLOCK, k.input.type)) for k in clocks),
        variables=tuple(replace(v, condition=column(i)) for i, v in enumerate(plan.variables)),
        window=replace(plan.window, when=column(window.when), until=column(window.until)),
        outputs=(),
    )
