"""From a checked query and a schema to a plan."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.language.binding.columns import Columns
from spectre.language.binding.outputs import bind_outputs
from spectre.language.binding.scope import Scope
from spectre.language.binding.windows import bind_skip, bind_window
from spectre.language.checking.checker import CheckedQuery
from spectre.language.diagnostics import Mistake, reported_in
from spectre.language.expressions import ColumnValue, Expr, Input
from spectre.language.plan import Plan, SortKey, Variable
from spectre.language.syntax import Node


def bind(query: CheckedQuery, schema: pa.Schema) -> Plan:
    with reported_in(query.text):
        return _bind(query, Columns(schema))


def _bind(query: CheckedQuery, columns: Columns) -> Plan:
    syntax = query.syntax
    row, match = Scope(query, columns, {}), Scope(query, columns, query.labels)
    partition_by = [_key(row, node, "PARTITION BY") for node in syntax.partition_by]
    ordering = [_key(row, key.value, "ORDER BY") for key in syntax.order_by]
    outputs = bind_outputs(match, partition_by, ordering) if syntax.measures else None
    variables = _variables(match)
    at_accept = replace(match, defining=len(variables))
    having = at_accept.condition(syntax.having) if syntax.having else None
    order_by = tuple(
        SortKey(columns.readable(source), key.descending, key.nulls_first)
        for source, key in zip(ordering, syntax.order_by, strict=True)
    )
    return Plan(
        partition_by=tuple(map(columns.readable, dict.fromkeys(partition_by))),
        order_by=order_by,
        variables=variables,
        pattern=query.pattern,
        contiguous=query.contiguous,
        window=bind_window(row, order_by),
        skip=bind_skip(query, order_by),
        consume=query.consume,
        rows=syntax.rows,
        # A wrong name in DEFINE says more than that there is nothing to output.
        outputs=outputs or bind_outputs(match, partition_by, ordering),
        limits=query.limits,
        having=having,
    )


def _key(scope: Scope, node: Node, clause: str) -> Input:
    value = scope.bind(node)
    if value.family == "opaque":
        advice = "name a column or a struct field of a plain type"
        raise Mistake(f"{clause} cannot compare values of {value.type}; {advice}", node.start)
    if value.source:
        return value.source
    if isinstance(value.expr, ColumnValue) and value.expr.input.type == value.type.arrow:
        return value.expr.input
    advice = "add this value to the input as a column, and name that"
    raise Mistake(f"{clause} takes columns and struct fields; {advice}", node.start)


def _variables(scope: Scope) -> tuple[Variable, ...]:
    query = scope.query
    conditions: dict[str, Expr] = {}
    unused: dict[str, frozenset[int]] = {
        name.key: frozenset() for name, _ in query.syntax.definitions
    }
    lenient = replace(scope, labels={**unused, **query.labels})
    for name, node in query.syntax.definitions:
        if name.key in query.labels:
            (index,) = query.labels[name.key]
            conditions[name.key] = replace(scope, defining=index).condition(node)
        else:
            lenient.condition(node)
    return tuple(Variable(name, conditions.get(name)) for name in query.variables)
