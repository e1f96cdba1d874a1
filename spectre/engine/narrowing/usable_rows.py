"""Which rows a query can use, where it cannot tell that the others are gone.

The matches, their order within a partition and the errors stay the same. The number of a row in an
error, the count of events and the order of the partitions are the caller's to restore.
"""

from __future__ import annotations

from spectre.engine.execution import Engine
from spectre.engine.narrowing.row_tests import Accepts, any_test, can_fail, joined, logical, split
from spectre.language.expressions import ColumnValue, Constant, Expr, Kind
from spectre.language.plan import Plan
from spectre.language.types import type_of


def usable_rows(engine: Engine, accepts: Accepts = any_test) -> Expr | None:
    """A row test that is true of every row that must stay, or `None` if all must."""
    plan, window = engine.plan, engine.plan.window
    if not engine.ignores_other_rows():
        return None
    splits = [split(v.condition, index, accepts) for index, v in enumerate(plan.variables)]
    splits += [split(each, None, accepts) for each in (window.when, window.until) if each]
    if not all(tests for tests, _ in splits):
        return None
    # NULL does not keep the rest of a condition from being evaluated, and so from failing.
    kept: list[Expr] = [
        logical("coalesce", test, Constant(Kind.BOOL, can_fail(*rest)))
        for test, rest in ((joined("and", tests), rest) for tests, rest in splits)
    ]
    if plan.is_timed:
        if (faulty := _faulty_time(plan)) is None or not accepts(faulty):
            return None
        kept.append(faulty)
    return joined("or", tuple(kept))


def _faulty_time(plan: Plan) -> Expr | None:
    """True where no window can be measured. `None` if a time may be too large for that as well."""
    source = plan.order_by[0].input
    time = ColumnValue(type_of(source.type).kind, source)
    if time.kind is Kind.INT:
        return logical("is_null", time)
    if time.kind is Kind.FLOAT and plan.window.opens != "every":
        return logical("or", logical("is_null", time), logical("is_nan", time))
    return None
