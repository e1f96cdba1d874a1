"""The columns that forecasts learn from, and those that they show."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from spectre.errors import QueryError
from spectre.language.diagnostics import listed, suggestion
from spectre.language.expressions import Input
from spectre.language.plan import Output, Plan
from spectre.stream.storage import column_input, is_flat

_OWN_COLUMNS = ("opened", "variable", "probability")
_MOST_COLUMNS = 16


def columns_to_learn(given: object, schema: pa.Schema) -> list[Input] | None:
    """`None` if nothing is to be forecast."""
    if given is None or given is False:
        return None
    names = [] if given is True else [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise QueryError(f"forecast is True, False or a list of column names, not {given!r}")
    if len(names) > _MOST_COLUMNS:
        raise QueryError(f"forecasts learn from at most {_MOST_COLUMNS} columns")
    fields = {}
    for name in names:
        alike = [x for x in schema if x.name == name] or [
            x for x in schema if x.name.casefold() == name.casefold()
        ]
        if len(alike) != 1:
            known = f"the columns are {listed(schema.names)}{suggestion(name, schema.names)}"
            raise QueryError(f"forecast names no column with {name!r}; {known}")
        if not is_flat(alike[0].type):
            raise QueryError(f"forecasts learn from plain values, and {name} is {alike[0].type}")
        fields[alike[0].name] = alike[0]
    return list(map(column_input, fields.values()))


def keys_of(plan: Plan) -> Sequence[Input]:
    return plan.partition_by[: len(plan.partition_by) - plan.sets_rows_apart]


def first_row_outputs(plan: Plan) -> list[Output]:
    """A window's keys, and then `opened` if there is an ORDER BY."""
    for key in keys_of(plan):
        if key.name in _OWN_COLUMNS:
            raise QueryError(f"a forecast has its own column {key.name}; give the key another name")
    opened = [Output("opened", key.input.type, None, key.input) for key in plan.order_by[:1]]
    return [*(Output(key.name, key.type, None, key) for key in keys_of(plan)), *opened]


def forecast_schema(plan: Plan) -> pa.Schema:
    types = {output.name: output.type for output in first_row_outputs(plan)}
    types.setdefault("opened", pa.null())
    return pa.schema(types | {"variable": pa.string(), "probability": pa.float64()})


def shown_inputs(plan: Plan) -> list[Input]:
    return [output.source for output in first_row_outputs(plan) if output.source]
