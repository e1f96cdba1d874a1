"""Clauses that cannot go together. Each refusal says what to write instead."""

from __future__ import annotations

from spectre.language.checking.conditions import find_call
from spectre.language.checking.patterns import PatternReader, Shape
from spectre.language.diagnostics import Mistake
from spectre.language.navigation import PHYSICAL
from spectre.language.syntax import Query


def refuse_conflicts(query: Query, reader: PatternReader, shape: Shape, contiguous: bool) -> None:
    within = query.within
    has_from = within is not None and within.has_from
    for op in ("not", "each"):
        if contiguous and (node := reader.first_use.get(op)):
            where = "in place of CONTIGUOUS" if query.contiguous else "after DEFINE"
            message = f"{op.upper()} needs gaps between rows; write SKIP TILL NEXT MATCH {where}"
            raise Mistake(message, node.start)
    if shape.last_guard and within is None:
        message = "a NOT that can end the pattern needs a window to wait in; add WITHIN and a size"
        raise Mistake(message, shape.last_guard.start)
    if query.rows == "all_with_unmatched" and (node := reader.first_use.get("exclude")):
        message = "{- -} cannot go with WITH UNMATCHED ROWS; write ALL ROWS PER MATCH alone"
        raise Mistake(message, node.start)
    if has_from or query.consume or not contiguous:
        extension = "FROM" if has_from else "CONSUME" if query.consume else "SKIP TILL NEXT MATCH"
        refuse_with(extension, query, reader, shape)
    if has_from and query.contiguous is None:
        for _, condition in query.definitions:
            if call := find_call(condition, PHYSICAL):
                raise Mistake(
                    "PREV and NEXT read the neighbouring input row, while FROM lets a match skip "
                    "rows; write CONTIGUOUS or SKIP TILL NEXT MATCH before WITHIN to say which you "
                    "mean, or LAST(x, 1) for the row bound before",
                    call.start,
                )


def refuse_with(extension: str, query: Query, reader: PatternReader, shape: Shape) -> None:
    for op, anchor, test in (("start", "^", "PREV"), ("end", "$", "NEXT")):
        if node := reader.first_use.get(op):
            advice = f"test {test}(column) IS NULL in DEFINE instead"
            raise Mistake(f"the anchor {anchor} cannot go with {extension}; {advice}", node.start)
    if shape.can_be_empty:
        advice = "make one variable required, as with A+ instead of A*"
        message = f"a pattern that can match no rows cannot go with {extension}; {advice}"
        raise Mistake(message, query.pattern.start)
    if query.rows == "all_with_unmatched":
        advice = "write ALL ROWS PER MATCH, and anti-join the result with the input for the rest"
        message = f"WITH UNMATCHED ROWS cannot go with {extension}; {advice}"
        raise Mistake(message, query.offsets["rows"])
    conditions = [("DEFINE", condition) for _, condition in query.definitions]
    for clause, condition in [*conditions, ("HAVING", query.having)]:
        if condition and (call := find_call(condition, ("match_number",))):
            advice = "put it in MEASURES and filter the result, or write LIMIT n PER WINDOW"
            message = f"MATCH_NUMBER() in {clause} cannot go with {extension}; {advice}"
            raise Mistake(message, call.start)
