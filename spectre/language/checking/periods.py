"""`FOR n PERIODS`, which reports one silence again at the end of each period."""

from __future__ import annotations

from collections.abc import Container

from spectre.errors import LimitError
from spectre.language.checking.conditions import find_call
from spectre.language.checking.patterns import PatternReader, Shape
from spectre.language.checking.sizes import Size
from spectre.language.diagnostics import Mistake
from spectre.language.limits import Limits
from spectre.language.navigation import PERIOD_NUMBER
from spectre.language.syntax import Query
from spectre.language.values import Values


def count_periods(
    query: Query,
    reader: PatternReader,
    shape: Shape,
    size: Size | None,
    values: Values,
    limits: Limits,
    functions: Container[str],
) -> int:
    """1 without the clause. `functions` are the user's."""
    within = query.within
    if within is None or within.periods is None or size is None:
        calls = (find_call(measure, [PERIOD_NUMBER]) for _, measure in query.measures)
        if PERIOD_NUMBER not in functions and (call := next(filter(None, calls), None)):
            advice = "write WITHIN, a duration, FROM the first variable, and FOR n PERIODS"
            raise Mistake(f"PERIOD_NUMBER() needs a window with periods; {advice}", call.start)
        return 1
    faults = {
        "needs FROM and the pattern's first variable before it": not within.variable,
        "needs a duration; write one in place of EVENTS": size.measure == "count",
        "reports a silence; end the pattern with NOT, as in (A NOT A)": not shape.last_guard,
        "gives one match a period; leave EACH out": "each" in reader.first_use,
        "binds the same rows in each period; leave CONSUME out": query.consume,
        "sets the window's end itself; leave BEFORE out": within.before,
        "sets the window's end itself; put UNTIL's condition into the NOT": within.until,
    }
    for fault, applies in faults.items():
        if applies:
            raise Mistake(f"FOR n PERIODS {fault}", within.periods.start)
    periods = values.count(within.periods, "a number of PERIODS", 1)
    if periods > limits.quantifier:
        raise LimitError(f"{periods} periods are more than {limits.quantifier}", "quantifier")
    return periods
