"""`spectre.sql`"""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa

from spectre.engine.arrow import as_table
from spectre.errors import QueryError
from spectre.extras import needing
from spectre.language.diagnostics import listed, suggestion
from spectre.language.dialects import DialectName
from spectre.statements.rewriting import Statement


def sql(
    statement: str,
    tables: Mapping[str, object] | None = None,
    *,
    params: Mapping[str, object] | None = None,
    functions: Mapping[str, object] | None = None,
    dialect: DialectName = "trino",
    workers: int | None = None,
) -> pa.Table:
    """Runs a query of DuckDB's SQL in which any table or subquery may have a pattern.

    `tables` maps names to anything that `Query.run` takes. `params` gives the values of `:name`
    parameters, inside the patterns and outside them. `functions`, `dialect` and `workers` are for
    the patterns, as in `compile` and `Query.run`.
    """
    given = Statement(statement, params or {}, functions, dialect)
    if not isinstance(tables, Mapping | None):
        raise QueryError(f"tables maps names to tables; it cannot be a {type(tables).__name__}")
    by_name = {str(name).casefold(): table for name, table in (tables or {}).items()}

    def table_named(name: str) -> pa.Table:
        if name.casefold() not in by_name:
            known = f"the tables are {listed(list(by_name))}" if by_name else "pass it in tables="
            raise QueryError(f"there is no table {name!r}; {known}{suggestion(name, by_name)}")
        return as_table(by_name[name.casefold()])

    with needing("duckdb", "spectre.sql"):
        from spectre.statements.on_duckdb import OnDuckDb
    return OnDuckDb(
        given, table_named, lambda query, rows: query.run(rows, workers=workers)
    ).result()
