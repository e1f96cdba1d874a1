"""The least data that decides a chain of seams: a bit for each row and condition.

That is enough where conditions see only the row. Windows in time need the clock as well.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from spectre.engine.execution import Engine, Prepared
from spectre.engine.reach import reach_of
from spectre.errors import SpectreError
from spectre.language.expressions import ColumnValue, Expr, Kind
from spectre.spark.job import Job
from spectre.spark.ledger import Attempt, seal, unseal
from spectre.spark.ordering import column_input
from spectre.spark.parcels import Parcel, pack, unpack

_CLOCK = "clock"


def digest_of(prepared: Prepared) -> bytes | None:
    """`None` if a condition may raise on some row, which its bitmap cannot tell."""
    columns = {}
    for index in range(len(prepared.engine.core_plan.conditions)):
        bits, may_raise = prepared.native.gate(index)
        if may_raise:
            return None
        buffers = [None, pa.py_buffer(bits)]
        columns[str(index)] = pa.Array.from_buffers(pa.bool_(), len(prepared.events), buffers)
    if (reach := reach_of(prepared.engine)).clock:
        columns[_CLOCK] = reach.times(prepared.events).combine_chunks()
    return pack(pa.table(columns), "zstd") if columns else None


def follow_chain(
    job: Job,
    detail: tuple[bytes, Sequence[tuple[int, range, int]]],
    digests: Iterator[bytes],
    cores: int,
) -> Iterator[Parcel]:
    """`detail` is the true entry of a leg, and from there on each leg's number, rows and offset."""
    entry, legs = detail
    engine = _on_digests(job.engine)
    for (leg, rows, offset), digest in zip(legs, digests, strict=True):
        prepared = Prepared(engine, unpack(digest), workers=1, offset=offset)
        try:
            found = prepared.match("sequential", rows, unseal(entry))
        except SpectreError:
            return  # A run on the events themselves will raise it, with its row of the input.
        attempt = Attempt(leg, entry, seal(found.exit), found.counters)
        yield Parcel(attempt)
        entry = attempt.exit


def _on_digests(engine: Engine) -> Engine:
    """The same windows and pattern, with each condition read from a column."""
    plan, window = engine.plan, engine.core_plan.window

    def column(condition: int) -> Expr | None:
        source = column_input(str(condition), pa.bool_())
        return ColumnValue(Kind.BOOL, source) if condition >= 0 else None

    clocks = plan.order_by[:1] if window.measure == "distance" else ()
    return Engine(
        replace(
            plan,
            partition_by=(),
            order_by=tuple(replace(k, input=column_input(_CLOCK, k.input.type)) for k in clocks),
            variables=tuple(replace(v, condition=column(i)) for i, v in enumerate(plan.variables)),
            window=replace(plan.window, when=column(window.when), until=column(window.until)),
            outputs=(),
        )
    )
