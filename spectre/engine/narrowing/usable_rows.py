"""Which rows a query can use, where it cannot tell that the others are gone.

Under SKIP TILL NEXT MATCH, a row that satisfies no condition starts nothing, binds nothing and ends
nothing. It still shows wherever rows are counted or have neighbours. What is known to be blind to
it is listed here, and any other clause, one added later included, keeps every row.

The matches, their order within a partition and the errors stay the same. The number of a row in an
error, the count of events and the order of the partitions are the caller's to restore.
"""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from spectre.engine.execution import Engine
from spectre.engine.narrowing.row_tests import Accepts, any_test, can_fail, joined, logical, split
from spectre.engine.patterns import walk
from spectre.language.expressions import ColumnValue, Constant, Expr, Kind
from spectre.language.plan import Pattern, Plan, Skip, Variable, Window
from spectre.language.types import type_of

_ANY = None
# Each field that was thought through, and the values that it may have.
_BLIND: dict[type, dict[str, set[object] | None]] = {
    Plan: {
        "contiguous": {False},
        "rows": {"one", "all", "all_omit_empty"},
        **dict.fromkeys(("partition_by", "order_by", "variables", "pattern", "window"), _ANY),
        **dict.fromkeys(("skip", "consume", "outputs", "limits", "having"), _ANY),
    },
    Window: {
        "opens": {"row", "variable", "when", "every"},
        "measure": {"none", "distance"},
        **dict.fromkeys(("size", "hop", "scale", "when", "until", "limit", "before"), _ANY),
    },
    Skip: {
        "to": {"past_last_row", "next_row", "first", "last", "for"},
        **dict.fromkeys(("variables", "duration"), _ANY),
    },
    Variable: dict.fromkeys(("name", "condition"), _ANY),
    Pattern: {
        "op": {"variable", "not", "each", "set", "sequence", "alternation", "permute", "repeat",
               "exclude"},
        **dict.fromkeys(("variables", "children", "minimum", "maximum", "greedy"), _ANY),
    },
}  # fmt: skip


def usable_rows(engine: Engine, accepts: Accepts = any_test) -> Expr | None:
    """A row test that is true of every row that must stay, or `None` if all must."""
    plan, window = engine.plan, engine.plan.window
    parts = (plan, window, plan.skip, *plan.variables, *walk(plan.pattern))
    if engine.shifts != (0, 0) or not all(map(_is_blind, parts)):
        return None
    # These windows may begin at an unusable row. UNTIL passes over that, and BEFORE reads it.
    if (window.opens == "every" and window.until) or (
        window.opens in ("every", "row") and window.before
    ):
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


def _is_blind(part: Any) -> bool:
    """A field that is not listed must have its default, or be None."""
    known = _BLIND.get(type(part), {})
    for field in fields(part):
        value = getattr(part, field.name)
        if field.name not in known:
            if value is not None and value != field.default:
                return False
        elif (allowed := known[field.name]) is not _ANY and value not in allowed:
            return False
    return True


def _faulty_time(plan: Plan) -> Expr | None:
    """True where no window can be measured. `None` if a time may be too large for that as well."""
    source = plan.order_by[0].input
    time = ColumnValue(type_of(source.type).kind, source)
    if time.kind is Kind.INT:
        return logical("is_null", time)
    if time.kind is Kind.FLOAT and plan.window.opens != "every":
        return logical("or", logical("is_null", time), logical("is_nan", time))
    return None
