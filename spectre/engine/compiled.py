"""A checked query, bound to the schema of whatever it runs on."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.language import CheckedQuery, bind


class Compiled:
    """What lies behind a public `Query`. It keeps the engine of the last schema that it saw."""

    def __init__(self, checked: CheckedQuery) -> None:
        self.checked = checked
        self._last: tuple[pa.Schema, Engine] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.checked,)

    def engine(self, schema: pa.Schema) -> Engine:
        last = self._last
        if last is None or not last[0].equals(schema):
            last = self._last = schema, Engine(bind(self.checked, schema))
        return last[1]

    def columns(self, schema: pa.Schema) -> list[str]:
        """Those that matching or the output reads, in the schema's order."""
        needed = self.engine(schema).columns
        return [name for name in schema.names if name in needed]
