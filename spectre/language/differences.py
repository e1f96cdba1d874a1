"""Finds where a query in the default dialect can give another value than Spark would.

Each operation is lowered twice from the same operands. Spark's lowering says how it departs, and
its result is dropped. So the words for a difference stand next to the code that makes it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spectre.language.binding.binder import bind
from spectre.language.checking.checker import CheckedQuery, expressions_of
from spectre.language.diagnostics import Mistake
from spectre.language.dialects import TRINO
from spectre.language.dialects.spark import SPARK
from spectre.language.dialects.spark.literals import read_otherwise
from spectre.language.dialects.spark.registry import Difference, WatchedSite
from spectre.language.lowering import Fold, Site
from spectre.language.lowering.registry import Entry
from spectre.language.types import Typed


def differences_from_spark(query: CheckedQuery, schema: pa.Schema) -> list[Difference]:
    """In the order of the text."""
    found = list(_in_the_text(query))

    def watched(site: Site) -> Site:
        return WatchedSite(
            site.name, site.source, site.offset, site.inputs, site.zone or SPARK.zone, found
        )

    def twice(own: Callable[..., Typed], spark: Callable[..., Typed]) -> Callable[..., Typed]:
        def lower(at: Site | Fold, *operands: Any) -> Typed:
            value = own(at, *operands)
            twin = replace(at, site=watched(at.site)) if isinstance(at, Fold) else watched(at)
            with suppress(Mistake):
                spark(twin, *operands)
            return value

        return own if spark is own else lower

    def each_twice(own: Mapping[str, Entry], spark: Mapping[str, Entry]) -> dict[str, Entry]:
        return {
            name: e._replace(lower=twice(e.lower, spark[name].lower)) for name, e in own.items()
        }

    both = replace(
        TRINO,
        calculate=twice(TRINO.calculate, SPARK.calculate),
        cast=twice(TRINO.cast, SPARK.cast),
        functions=each_twice(TRINO.functions, SPARK.functions),
        aggregates=each_twice(TRINO.aggregates, SPARK.aggregates),
    )
    bind(replace(query, dialect=both), schema)
    return sorted(set(found))


def _in_the_text(query: CheckedQuery) -> Iterator[Difference]:
    for _, root in expressions_of(query.syntax):
        for node, _ in root.walk():
            yield from read_otherwise(node, query.text)
