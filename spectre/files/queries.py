"""One query, or all the rules of a set: an input is read once, for whatever runs on it."""

from __future__ import annotations

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.rules.compiled import CompiledRules
from spectre.language import CheckedQuery, Plan

Queries = Compiled | CompiledRules


def checked_in(queries: Queries) -> list[CheckedQuery]:
    each = [queries] if isinstance(queries, Compiled) else queries.rules.values()
    return [query.checked for query in each]


def plans_of(queries: Queries, schema: pa.Schema) -> list[Plan]:
    """Raises `QueryError` unless all of them fit the schema."""
    if isinstance(queries, Compiled):
        return [queries.engine(schema).plan]
    return [engine.plan for engine in queries.bound(schema).engines.values()]
