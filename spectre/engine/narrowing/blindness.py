"""Whether a query can tell that the rows which satisfy none of its conditions are gone.

Under SKIP TILL NEXT MATCH, such a row starts nothing, binds nothing and ends nothing. It still
shows wherever rows are counted or have neighbours. What is known to be blind to it is listed here,
and any other clause, one added later included, needs every row.
"""

from __future__ import annotations

from dataclasses import fields

from spectre.engine.patterns import walk
from spectre.language.plan import Pattern, Plan, Skip, Variable, Window

_Part = Plan | Window | Skip | Variable | Pattern
_ANY = None
# Each field that was thought through, and the values that it may have.
_BLIND: dict[type, dict[str, set[object] | None]] = {
    Plan: {
        "contiguous": {False},
        "rows": {"one", "all", "all_omit_empty"},
        **dict.fromkeys(("partition_by", "order_by", "variables", "pattern", "window"), _ANY),
        **dict.fromkeys(("skip", "consume", "outputs", "limits", "having"), _ANY),
        **dict.fromkeys(("sets_rows_apart", "result"), _ANY),
    },
    Window: {
        "opens": {"row", "variable", "when", "every"},
        "measure": {"none", "distance"},
        **dict.fromkeys(("size", "hop", "scale", "when", "until", "limit"), _ANY),
        **dict.fromkeys(("before", "periods"), _ANY),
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


def is_blind_to_other_rows(plan: Plan, in_group: bool) -> bool:
    """PREV and NEXT aside, its matches, their order in a partition and its errors stay the same."""
    window = plan.window
    # These windows may begin at any row. UNTIL passes over that one, BEFORE reads it, and it gives
    # the window its turn in a share group.
    if window.opens == "every" and (window.until or in_group):
        return False
    if window.opens in ("every", "row") and window.before:
        return False
    parts: list[_Part] = [plan, window, plan.skip, *plan.variables, *walk(plan.pattern)]
    return all(map(_is_blind, parts))


def _is_blind(part: _Part) -> bool:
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
