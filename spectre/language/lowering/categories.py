"""The texts of an ordered dictionary, which compare by their places in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from spectre.errors import DataError
from spectre.language.diagnostics import listed
from spectre.language.expressions import ColumnValue, Input, Kind, Place
from spectre.language.inputs import Inputs
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, Rank, Typed, constant

_RANK = "rank"


def is_ordered(arrow: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(arrow) and arrow.ordered)


def is_rank(source: Input) -> bool:
    """Whether it rests on a dictionary's order."""
    return f"('{_RANK}'," in repr(source.derivation)


def rank_at(inputs: Inputs, source: Input, at: Place) -> Rank:
    ranks = inputs.derived(source.name, pa.int64(), (_RANK,), [source], partial(_ranks, source))
    return Rank(source, ColumnValue(Kind.INT, ranks, at))


def as_sort_key(inputs: Inputs, source: Input) -> Input:
    """Text again, since a number would make it a clock."""

    def spelled(column: pa.ChunkedArray) -> pa.ChunkedArray:
        import pyarrow.compute as pc

        return pc.ascii_lpad(_ranks(source, column).cast(pa.large_string()), 10, "0")

    return inputs.derived(source.name, pa.large_string(), (_RANK, "key"), [source], spelled)


def ranks_of(site: Site, values: Sequence[Typed]) -> list[Typed] | None:
    """If some are of an ordered dictionary, and the others are constants."""
    source = next((value.rank.source for value in values if value.rank), None)
    if source is None or not all(x.rank or x.is_null or x.text is not None for x in values):
        return None
    return [_rank_among(site, source, value) for value in values]


def with_rank(site: Site, value: Typed, of: Sequence[Typed], pick: Callable[..., Typed]) -> Typed:
    """`value` is one `of` these, and `pick` picks the same one of their ranks."""
    if (ranks := ranks_of(site, of)) is None:
        return value
    source = next(each.rank.source for each in of if each.rank)
    return Typed(value.expr, value.type, value.source, value.rows, Rank(source, pick(*ranks).expr))


def _rank_among(site: Site, source: Input, value: Typed) -> Typed:
    def of_each_row(operation: object, sources: list[Input], number: Callable[..., int]) -> Typed:
        def read(*columns: pa.ChunkedArray) -> pa.ChunkedArray:
            has_values = all(x.null_count < len(x) for x in columns)
            lists = (_categories(*each) for each in zip(sources, columns, strict=True))
            return pa.chunked_array([np.full(len(columns[0]), number(*lists) if has_values else 0)])

        derived = site.inputs.derived(source.name, pa.int64(), (_RANK, operation), sources, read)
        return Typed(ColumnValue(Kind.INT, derived), BIGINT)

    if value.rank is None:
        if value.text is None:
            return constant(None, BIGINT)
        return of_each_row(value.text, [source], partial(_place_of, value.text, source))
    own = Typed(value.rank.expr, BIGINT)
    if value.rank.source is source:
        return own
    both = [source, value.rank.source]
    return site.call("add", BIGINT, own, of_each_row(None, both, partial(_zero_if_alike, both)))


def _categories(source: Input, column: pa.ChunkedArray) -> list[str]:
    """Chunks may leave out some, but must agree on the order."""
    lists = list({tuple(chunk.dictionary.to_pylist()) for chunk in column.chunks})
    longest = max(map(list, lists), key=len, default=[])
    for each in lists:
        rest = iter(longest)
        if not all(text in rest for text in each):
            message = "its parts order their categories differently; give them all the same"
            raise DataError(message, column=source.name)
    return longest


def _ranks(source: Input, column: pa.ChunkedArray) -> pa.ChunkedArray:
    places = {text: place for place, text in enumerate(_categories(source, column))}
    chunks = (
        pa.array([places[x] for x in chunk.dictionary.to_pylist()], pa.int64()).take(chunk.indices)
        for chunk in column.chunks
    )
    return pa.chunked_array(list(chunks), pa.int64())


def _place_of(text: str, source: Input, categories: list[str]) -> int:
    if text not in categories:
        known = listed(list(map(repr, categories)))
        message = f"{text!r} has no place among its ordered categories, {known}"
        raise DataError(f"{message}; CAST it to VARCHAR to compare as text", column=source.name)
    return categories.index(text)


def _zero_if_alike(sources: list[Input], first: list[str], second: list[str]) -> int:
    if first != second:
        message = f"its ordered categories are not those of {sources[1].name!r}"
        raise DataError(
            f"{message}; CAST one to VARCHAR to compare as text", column=sources[0].name
        )
    return 0
