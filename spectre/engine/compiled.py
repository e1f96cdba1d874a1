"""A checked query, bound to the schema of whatever it runs on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pyarrow as pa

from spectre.engine.computing import column_reader
from spectre.engine.execution import Engine
from spectre.engine.lowering import lower
from spectre.engine.places import without_place
from spectre.language import CheckedQuery, bind


class Compiled:
    """What lies behind a public `Query`. It keeps the engine of the last schema that it saw."""

    def __init__(self, checked: CheckedQuery) -> None:
        self.checked = checked
        self._last: tuple[pa.Schema, int | float | None, Engine] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.checked,)

    def engine(self, schema: pa.Schema, watermark: int | float | None = None) -> Engine:
        """With a `watermark`, it is for an open input: more rows may follow, but none before it."""
        last = self._last
        if last is None or last[1] != watermark or not last[0].equals(schema):
            plan = bind(self.checked, without_place(schema), column_reader)
            if plan.sets_rows_apart and Engine(plan).ignores_other_rows(in_group=True):
                plan = replace(plan, partition_by=plan.partition_by[:-1], sets_rows_apart=False)
            core_plan = lower(plan, is_open=watermark is not None, watermark=watermark)
            last = self._last = schema, watermark, Engine(plan, core_plan)
        return last[2]

    def columns(self, schema: pa.Schema) -> list[str]:
        """Those that matching or the output reads, in the schema's order."""
        needed = self.engine(schema).columns
        return [name for name in schema.names if name in needed]
