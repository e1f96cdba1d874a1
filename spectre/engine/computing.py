"""Computes an expression of one row for each row of a table, as a plan that matches them all."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.errors import DataError
from spectre.language.expressions import Call, ColumnValue, Expr, Input
from spectre.language.inputs import WORKERS
from spectre.language.packing import parsed_column
from spectre.language.plan import Output, plan_of_rows


def column_reader(
    name: str, type: pa.DataType, value: Expr
) -> Callable[[pa.Table], pa.ChunkedArray]:
    engine = cache(lambda: Engine(plan_of_rows(None, [Output(name, type, value)])))
    texts = _parsed_in(value)

    def read(events: pa.Table) -> pa.ChunkedArray:
        # Without a match for each row, it takes half the time. The plan finds a row that fails.
        if texts and (tapes := parsed_column(texts.read(events))) is not None:
            return tapes
        try:
            return engine().run(events, WORKERS.get()).column(0)
        except DataError as error:
            raise DataError(
                error.message, None, error.row, error.column or name
            ) from error.__cause__

    return read


def _parsed_in(value: Expr) -> Input | None:
    match value:
        case Call(name="try", args=(tried,)):
            return _parsed_in(tried)
        case Call(name="json_parse", args=(ColumnValue(input=texts),)):
            return texts
    return None
