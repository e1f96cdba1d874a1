"""What every task of a run is told."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import cast_table, to_ipc
from spectre.engine.as_of import past_of
from spectre.engine.execution import Engine, Prepared, Strategy, check_strategy, count_workers
from spectre.engine.lowering import lower
from spectre.engine.narrowing.row_tests import Accepts, with_tests_as_columns
from spectre.engine.reach import Reach, reach_of, widest
from spectre.engine.results import output_schema
from spectre.engine.rules.ranges import PreparedRules
from spectre.errors import DataError, QueryError
from spectre.language.expressions import Expr
from spectre.language.lowering.categories import is_ordered, is_rank
from spectre.query import Query, compile, compiled_of
from spectre.spark.cluster.passes import Output
from spectre.spark.tables import plain_schema


@dataclass(frozen=True)
class Sizes:
    """In rows, unless named otherwise. None changes a result, and tests make them tiny."""

    block: int = 1 << 18
    block_bytes: int = 16 << 20
    samples: int = 64
    """Of each block."""
    task_rows: int = 1 << 21
    """What one task holds at once: a bucket of keys, or its share of a partition to sort."""
    task_bytes: int = 64 << 20
    least_range: int = 1 << 16
    most_range: int = 1 << 25
    warm_up: int = 1 << 15
    first_segment: int = 1 << 16
    segment: int = 1 << 20
    driver_bytes: int = 16 << 20
    """Of the results of one pass."""


SIZES = Sizes()
_MOST_RANGES = 1 << 20


@dataclass(frozen=True)
class Job:
    query: Query
    schema: pa.Schema
    """Of the whole input, though tasks see only `columns`."""
    ranges: int | None = None
    workers: int | None = None
    strategy: Strategy = "auto"
    convert: Callable[[pa.Table], pa.Table] | None = None
    """For the output, where it goes."""
    sizes: Sizes = SIZES
    as_of: object = None
    watermark: int | float | None = None
    """That of `as_of`."""
    narrows: Accepts | None = None
    """If set, the row tests that it accepts may replace columns, unusable rows may go, and moved
    rows lose their `position`. The row that an error names is then wrong."""

    is_one_query: ClassVar[bool] = True
    """Only then can rows be left out, or be matched where they are stored."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def is_open(self) -> bool:
        """Whether more rows may follow each partition's last."""
        return self.as_of is not None

    @property
    def engine(self) -> Engine:
        return self._bound[0]

    @property
    def engines(self) -> Sequence[Engine]:
        return [self.engine]

    @cached_property
    def reach(self) -> Reach:
        return widest([reach_of(engine) for engine in self.engines])

    @property
    def by_order(self) -> Sequence[Job]:
        """Its parts, one for each distinct PARTITION BY and ORDER BY."""
        return [self]

    @property
    def by_reach(self) -> Sequence[Job]:
        """Its parts: what can be cut into ranges, and what cannot."""
        return [self]

    @property
    def tests(self) -> dict[str, Expr]:
        """The row tests that `engine` reads as columns, by the names of these."""
        return self._bound[1]

    @cached_property
    def whole(self) -> Job:
        """On the input's own columns, and all its rows."""
        return replace(self, narrows=None)

    @cached_property
    def _bound(self) -> tuple[Engine, dict[str, Expr]]:
        engine = compiled_of(self.query).engine(self.schema, self.watermark)
        if not self.narrows:
            return engine, {}
        plan, tests = with_tests_as_columns(engine, self.narrows, self.position)
        return Engine(plan, lower(plan, is_open=self.is_open, watermark=self.watermark)), tests

    @property
    def columns(self) -> list[str]:
        """Those that the query needs, or else a narrow one, which counts the rows."""
        narrowest = min(self.schema, key=lambda field: _width(field.type))
        needed = self.engine.columns
        names = [*self.schema.names, *self.tests]
        return [name for name in names if name in needed] or [narrowest.name]

    @property
    def needed_schema(self) -> pa.Schema:
        return pa.schema(
            (name, pa.bool_()) if name in self.tests else self.schema.field(name)
            for name in self.columns
        )

    @property
    def output_schema(self) -> pa.Schema:
        return plain_schema(output_schema(self.engine.plan))

    @property
    def position(self) -> str:
        """The column in which rows that were moved keep their number in the input."""
        return "#" * (1 + max(map(len, self.schema.names)))

    def prepare(self, events: pa.Table, **options: Any) -> Prepared | PreparedRules:
        return Prepared(self.engine, events, **options)

    def match_whole(self, events: pa.Table, workers: int) -> tuple[pa.Table, dict[str, Any]]:
        """The matches in whole partitions, and the counters."""
        prepared = Prepared(
            self.engine, events, workers=workers, is_open=self.is_open, only_matches=True
        )
        found = prepared.match(self.strategy)
        return found.table(), found.counters

    def output(self, matches: pa.Table) -> Iterator[Output]:
        matches = cast_table(matches, self.output_schema)
        for part in self.cut(self.convert(matches) if self.convert else matches):
            yield Output(None, to_ipc(part.combine_chunks(), "zstd"), is_result=True)

    def blocks(self, parts: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
        """Small parts are joined, and large ones cut. No block is empty."""
        for joined in self.joined(parts):
            yield from (cast_table(block, schema).combine_chunks() for block in self.cut(joined))

    def joined(self, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
        held: list[pa.Table] = []
        sizes, rows, size = self.sizes, 0, 0
        for part in parts:
            if held and (rows + len(part) > sizes.block or size > sizes.block_bytes * 3 // 4):
                yield pa.concat_tables(held)
                held, rows, size = [], 0, 0
            held.append(part)
            rows, size = rows + len(part), size + part.nbytes
        if held:
            yield pa.concat_tables(held)

    def cut(self, table: pa.Table) -> Iterator[pa.Table]:
        """Into blocks of even size."""
        rows = table.num_rows
        share = max(rows / self.sizes.block, table.nbytes / self.sizes.block_bytes)
        step = max(1, math.ceil(rows / max(1, math.ceil(share))))
        return (table.slice(start, step) for start in range(0, rows, step))

    def shares(self, rows: Sequence[int], slots: int) -> list[range]:
        """For tasks to read: runs of files or row groups, with about as many rows in each."""
        total = sum(rows)
        count = max(slots, total // self.sizes.most_range)
        count = max(1, min(count, total // self.sizes.least_range))
        cuts = np.searchsorted(np.cumsum([0, *rows]), np.arange(count) * (total / count))
        return [range(*ends) for ends in pairwise(sorted({*cuts.tolist(), len(rows)}))]


def make_job(
    query: Query | str, schema: pa.Schema, ranges: int | None, workers: int | None, **rest: Any
) -> Job:
    """Raises what is wrong with the query or the options, before anything runs."""
    if ranges is not None:
        is_count = hasattr(ranges, "__index__") and not isinstance(ranges, bool)
        if not is_count or not 1 <= ranges <= _MOST_RANGES:
            raise QueryError(f"ranges is None or from 1 to {_MOST_RANGES}, not {ranges!r}")
        ranges = operator.index(ranges)
    check_strategy(rest.get("strategy", "auto"))
    workers = None if workers is None else count_workers(workers)
    query = query if isinstance(query, Query) else compile(query)
    if any(is_ordered(field.type) for field in schema):
        for source in filter(is_rank, compiled_of(query).engine(schema).core_plan.inputs):
            message = (
                "Spark keeps no order of categories; run this in one process, or CAST it to VARCHAR"
            )
            raise DataError(message, column=source.name)
    plan = compiled_of(query).engine(plain_schema(schema)).plan
    if not schema:
        raise DataError("the input has no columns")
    if (as_of := rest.get("as_of")) is not None:
        rest["watermark"] = past_of(plan, plain_schema(schema).empty_table(), as_of).watermark
    return Job(query, plain_schema(schema), ranges, workers, sizes=SIZES, **rest)


@contextmanager
def locating(input_row: Callable[[int], int]) -> Iterator[None]:
    """Turns the row of a table, in an error, into that of the input. Both count from 0."""
    try:
        yield
    except DataError as error:
        if error.row is None or error.file is not None:
            raise
        row = input_row(error.row - 1) + 1
        raise DataError(error.message, None, row, error.column) from error.__cause__


def _width(arrow: pa.DataType) -> float:
    return arrow.bit_width if pa.types.is_primitive(arrow) and arrow != pa.null() else math.inf
