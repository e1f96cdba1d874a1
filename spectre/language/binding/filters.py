"""Keeps the rows that fail the input's WHERE out of every match, without moving any.

They form partitions of their own, in which no condition holds. So they are no neighbours, and no
window counts them.
"""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.language import types
from spectre.language.checking.checker import CheckedQuery
from spectre.language.expressions import Call, ColumnValue, Expr, Kind, may_fail, parts_of
from spectre.language.lowering import Site
from spectre.language.lowering.logic import all_of
from spectre.language.plan import Output, Plan
from spectre.language.types import BOOLEAN, Typed

_MARK = "WHERE ..."


def filtered(
    plan: Plan, site: Site, test: Typed, query: CheckedQuery
) -> tuple[Plan, Output | None]:
    """Where such rows could still come out, also gives an output that tells them."""
    holds = site.test("coalesce", test, False)
    key = site.inputs.computed(_MARK, pa.bool_(), holds.expr)
    if may_fail(test.expr):
        test = holds = Typed(ColumnValue(Kind.BOOL, key), BOOLEAN)

    def guarded(condition: Expr | None) -> Expr:
        if condition is None:
            return test.expr
        # After a NULL, the rest of an AND is still evaluated.
        guard = holds if any(getattr(x, "can_fail", False) for x in parts_of(condition)) else test
        return all_of(site, guard, Typed(condition, BOOLEAN)).expr

    window = plan.window
    window = replace(
        window,
        when=window.when and guarded(window.when),
        until=window.until and guarded(window.until),
    )
    plan = replace(
        _with_times_for_all(plan, site, holds),
        partition_by=(*plan.partition_by, key),
        sets_rows_apart=True,
        variables=tuple(replace(x, condition=guarded(x.condition)) for x in plan.variables),
        window=window,
    )
    needs_no_row = query.can_be_empty or plan.rows == "all_with_unmatched"
    return plan, Output(_MARK, pa.bool_(), None, key) if needs_no_row else None


def _with_times_for_all(plan: Plan, site: Site, holds: Typed) -> Plan:
    """A row without a time is an error. But WHERE ts IS NOT NULL is there to prevent just that."""
    if not plan.is_timed:
        return plan
    first, *rest = plan.order_by
    tests = (x for x in parts_of(holds.expr) if isinstance(x, Call) and x.name == "is_null")
    tested = {x.input.identity for test in tests for x in test.args if isinstance(x, ColumnValue)}
    type = types.type_of(first.input.type)
    if first.input.identity not in tested or type.arrow != first.input.type:
        return plan
    time = Typed(ColumnValue(type.kind, first.input), type)
    stand_in = site.call(
        "if", type, holds, None, types.constant(0.0 if type.family == "float" else 0, type)
    )
    clock = site.inputs.computed(
        first.input.name, type.arrow, site.call("coalesce", type, time, stand_in).expr
    )
    return replace(plan, order_by=(replace(first, input=clock), *rest))
