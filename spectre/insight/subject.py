"""A plan with the events that it is asked about."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pyarrow as pa

from spectre.engine.execution import Engine, Found, Prepared
from spectre.engine.lowering import lower
from spectre.language.expressions import Expr, Place, RowNumber
from spectre.language.plan import Output, Plan

MOST_LINES = 16
SAMPLE_ROWS = 1_000_000
"""How much of an input is looked at where reading it all would be out of proportion."""


@dataclass(frozen=True)
class Subject:
    plan: Plan
    events: pa.Table
    workers: int
    is_open: bool = False
    watermark: int | float | None = None

    @classmethod
    def of(cls, plan: Plan, events: pa.Table, workers: int, as_of: object = None) -> Subject:
        plan = replace(plan, result=None)
        if as_of is None:
            return cls(plan, events, workers)
        from spectre.engine.as_of import past_of

        past = past_of(plan, events, as_of)
        return cls(plan, past.events, workers, True, past.watermark)

    def with_plan(self, plan: Plan) -> Subject:
        return replace(self, plan=plan)

    def prepare(self) -> Prepared:
        core_plan = lower(self.plan, is_open=self.is_open, watermark=self.watermark)
        engine = Engine(self.plan, core_plan)
        return Prepared(engine, self.events, workers=self.workers, is_open=self.is_open)

    def find(self) -> Found:
        return self.prepare().match("auto")

    def count(self) -> int:
        return int(self.find().counters["matches"])


def rows_passing(prepared: Prepared, condition: int) -> tuple[int, bool]:
    """Of the condition's bitmap, and whether that holds rows that are yet in doubt."""
    bitmap, has_doubt = prepared.native.gate(condition)
    return int.from_bytes(bitmap, "little").bit_count(), has_doubt


def number_output(name: str, value: Expr | Place) -> Output:
    """For a place, the row's position among the events."""
    return Output(name, pa.int64(), RowNumber(value) if isinstance(value, Place) else value)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def aligned(lines: list[tuple[str, str]]) -> list[str]:
    width = max((len(name) for name, _ in lines), default=0)
    return [f"  {name:{width}}  {figure}" for name, figure in lines]
