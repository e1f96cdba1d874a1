"""The select list and the WHERE after the clause, as a second plan that runs on the matches."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from spectre.language.binding.columns import Columns
from spectre.language.binding.outputs import as_output, check_names
from spectre.language.binding.scope import Scope
from spectre.language.binding.sources import selected
from spectre.language.checking.checker import CheckedQuery
from spectre.language.expressions import Call, Input, Kind, Place
from spectre.language.inputs import Inputs
from spectre.language.plan import Output, Plan, plan_of_rows


def bind_result(
    query: CheckedQuery, inputs: Inputs, outputs: Sequence[Output], mark: Output | None
) -> Plan:
    """`mark` is an output of its own, which is true for the rows that may come out."""
    syntax = query.syntax
    columns = Columns(pa.schema((each.name, each.type) for each in outputs), inputs)
    table = syntax.alias or syntax.table_alias or next(reversed(syntax.table), None)
    scope = Scope(query, columns.showing(columns.every, (table,)), {})
    tests = [scope.condition(syntax.where)] if syntax.where else []
    if mark:
        marked: Input = inputs.column(pa.field(mark.name, mark.type))
        tests.insert(0, columns.value(marked, Place()).expr)
    at = syntax.select[0][1].start if syntax.select else 0
    items = syntax.select if syntax.computes_result else ()
    chosen = [as_output(name, value, at) for name, value in selected(scope, items)]
    check_names([(output, at) for output in chosen])
    return plan_of_rows(Call("and", Kind.BOOL, tuple(tests)) if tests else None, chosen)
