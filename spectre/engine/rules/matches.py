"""What a rule set found: a table for each rule."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.engine.results import output_schema

COMBINED = pa.schema({"rule": pa.string(), "match": pa.string()})
_ROWS_A_PIECE = 1 << 16  # A piece's text must stay within 32-bit offsets.


class Schemas(Mapping[str, pa.Schema]):
    """The output schema of each rule, made when it is asked for."""

    def __init__(self, engines: Mapping[str, Engine]) -> None:
        self._engines = engines

    def __getitem__(self, name: str) -> pa.Schema:
        return output_schema(self._engines[name].plan)

    def __iter__(self) -> Iterator[str]:
        return iter(self._engines)

    def __len__(self) -> int:
        return len(self._engines)


class Matches(Mapping[str, pa.Table]):
    """A read-only mapping from each rule's name to its table, in the order of the rules.

    A rule that matched nothing costs nothing until its empty table is asked for.
    """

    def __init__(self, schemas: Mapping[str, pa.Schema], tables: Mapping[str, pa.Table]) -> None:
        """`tables` is in the order of the rules, and may lack those without rows."""
        self._schemas = schemas
        self._tables: Mapping[str, pa.Table] = {
            name: table for name, table in tables.items() if table.num_rows
        }

    @classmethod
    def of_matched(
        cls, schemas: Mapping[str, pa.Schema], tables: Mapping[str, pa.Table]
    ) -> Matches:
        """All of these `tables` have rows. None is looked at until it is asked for."""
        found = cls(schemas, {})
        found._tables = tables
        return found

    def __getitem__(self, name: str) -> pa.Table:
        if name in self._tables:
            return self._tables[name]
        return pa.Table.from_batches([], self._schemas[name])

    def __contains__(self, name: object) -> bool:
        return name in self._schemas

    def __iter__(self) -> Iterator[str]:
        return iter(self._schemas)

    def __len__(self) -> int:
        return len(self._schemas)

    def __reduce__(self) -> tuple[object, ...]:
        return Matches, (dict(self._schemas), dict(self._tables))

    def __repr__(self) -> str:
        rows = sum(table.num_rows for table in self._tables.values())
        return f"<{rows} rows from {len(self._tables)} of {len(self)} rules>"

    @property
    def matched(self) -> tuple[str, ...]:
        """The rules whose tables have rows."""
        return tuple(self._tables)

    def combined(self) -> pa.Table:
        """One table, rule after rule: `rule`, and `match`, the row as JSON text."""
        from spectre.engine.spelling import json_objects

        batches = []
        for name, table in self._tables.items():
            for rows in table.to_batches(_ROWS_A_PIECE):
                text = json_objects(rows.schema.names, rows.columns, len(rows))
                batches.append(pa.record_batch([pa.repeat(name, len(rows)), text], schema=COMBINED))
        return pa.Table.from_batches(batches, COMBINED)
