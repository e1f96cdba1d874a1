"""From a checked query and a schema to a plan."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.language.binding.columns import Columns
from spectre.language.binding.filters import filtered
from spectre.language.binding.measures import Measures
from spectre.language.binding.outputs import bind_outputs
from spectre.language.binding.results import bind_result
from spectre.language.binding.scope import Scope
from spectre.language.binding.sources import bind_sources, renamed
from spectre.language.binding.windows import bind_skip, bind_window
from spectre.language.checking.checker import CheckedQuery
from spectre.language.diagnostics import Mistake, reported_in
from spectre.language.expressions import Expr, Input, Place
from spectre.language.inputs import Computer, Inputs
from spectre.language.lowering.ahead import as_column
from spectre.language.lowering.categories import as_sort_key
from spectre.language.plan import Plan, SortKey, Variable
from spectre.language.syntax import Named, Node


def bind(query: CheckedQuery, schema: pa.Schema, computer: Computer | None = None) -> Plan:
    with reported_in(query.text):
        columns, test = bind_sources(query, Columns(schema, Inputs(computer)))
        plan = _bind(query, columns)
        mark = None
        if test:
            site = Scope(query, columns, {}).site(query.syntax.sources[0].node, "WHERE")
            plan, mark = filtered(plan, site, test, query)
        if not (mark or query.syntax.computes_result):
            return plan
        result = bind_result(query, Inputs(computer), plan.outputs, mark)
        return replace(plan, outputs=(*plan.outputs, *filter(None, [mark])), result=result)


def _bind(query: CheckedQuery, columns: Columns) -> Plan:
    syntax = query.syntax
    row, match = Scope(query, columns, {}), Scope(query, columns, query.labels)
    partition_by = [_key(row, node, "PARTITION BY") for node in syntax.partition_by]
    ordering = [_key(row, key.value, "ORDER BY") for key in syntax.order_by]
    named = zip(syntax.partition_by, partition_by, strict=True)
    keys = {x.name: columns.value(x, Place()) for node, x in named if isinstance(node, Named)}
    measuring = replace(match, measures=Measures(keys))
    outputs = bind_outputs(measuring, partition_by, ordering) if syntax.measures else None
    variables = _variables(match)
    in_having = replace(measuring.measures, in_having=True)
    at_accept = replace(match, defining=len(variables), measures=in_having)
    having = at_accept.condition(syntax.having) if syntax.having else None
    order_by = tuple(
        SortKey(_sorted_by(columns, source), key.descending, key.nulls_first)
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
    expression = node.children[0] if isinstance(node, Named) else node
    value, site = scope.bind(expression), scope.site(expression, clause)
    if value.type.is_nested or value.family == "opaque":
        advice = "name a field or an item of a plain type"
        raise Mistake(f"{clause} cannot compare values of {value.type}; {advice}", node.start)
    if value.is_constant and not value.source:
        raise Mistake(f"{clause} takes columns and expressions of them, not a constant", node.start)
    source = as_column(site, value, site.source)
    return renamed(source, node.name.text) if isinstance(node, Named) else source


def _sorted_by(columns: Columns, source: Input) -> Input:
    is_ranked = columns.value(source, Place()).rank
    return as_sort_key(columns.inputs, source) if is_ranked else columns.readable(source)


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
