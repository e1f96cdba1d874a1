"""Adds HAVING, SKIP FOR, BEFORE and FOR n PERIODS to a random query."""

import re

from tests.generators.expressions import Expressions
from tests.generators.scalars import fill
from tests.generators.windows import random_size

_DEADLINES = {
    "t": [
        "t + v * INTERVAL '{step}' SECOND",
        "t + v * INTERVAL '{step}500' MILLISECOND",
        "t + (PREV(v) - 2) * INTERVAL '{step}' SECOND",
    ],
    "day": ["t + v * INTERVAL '{step}' DAY"],
    "pos": ["pos + v * {step} * 0.125e0", "tick / 4 + v", "pos + x * {step}"],
    "tick": ["tick + v * {step}", "tick + x * {step} * 3", "tick + v * 1.5", "id"],
}


def with_alerts(rng, query, clauses):
    """`clauses` are those of the `query` by name. At least HAVING or one other is added."""
    added = dict(clauses)
    if query.clock and rng.maybe(0.4):
        added["skip"] = f"AFTER MATCH SKIP FOR {_quiet(rng, query.clock)}"
    can_repeat = query.form == "variable" and query.selective and not query.consuming
    can_repeat = can_repeat and not query.shared
    if query.clock and can_repeat and "EACH" not in clauses["pattern"] and rng.maybe(0.7):
        added |= _periods(rng, query, clauses)
    elif query.clock and query.windowed and rng.maybe(0.5):
        before = f" BEFORE {_deadline(rng, query)}"
        added["within"] = re.sub(r"(?= UNTIL| LIMIT|$)", before, clauses["within"], count=1)
    if added == clauses or rng.maybe(0.4):
        added["having"] = f"HAVING {_having(rng, query)}"
    return added


def _quiet(rng, clock):
    if rng.maybe(0.15):
        return "0" if clock in ("pos", "tick") else "0 SECONDS"
    return random_size(rng, rng.pick(1, 3, 10, 30, 90), clock)


def _periods(rng, query, clauses):
    size = random_size(rng, rng.pick(1, 2, 3, 7), query.clock)
    limit = rng.pick("", "", "", " LIMIT 2 PER WINDOW")
    return {
        "measures": clauses["measures"] + ", PERIOD_NUMBER() AS period",
        "pattern": f"{clauses['pattern'][:-1]} NOT {rng.choice(query.variables)})",
        "within": f"WITHIN {size} FROM A FOR {rng.pick(1, 2, 5, 20)} PERIODS{limit}",
    }


def _deadline(rng, query):
    deadline = rng.choice(_DEADLINES[query.clock]).format(step=rng.pick(1, 2, 5))
    if query.fails_in != "window":
        return deadline
    return f"CASE WHEN 100 / (id - {rng.randint(0, query.rows)}) <> 7 THEN {deadline} END"


def _having(rng, query):
    expressions = Expressions(
        rng, query.variables, list(query.subsets), distinct=True, match_number_in_define=False
    )
    name = rng.choice(query.variables)
    usual = [
        "SUM(v) > {digit} * 2",
        "SUM(v) < {digit} * 4",
        "COUNT(*) % 3 = 0",
        f"COUNT({name}.*) <> 1",
        f"COALESCE({name}.v {{compare}} FIRST(v), TRUE)",
        "v {compare} {digit}",
        "COALESCE(NEXT(v), 5) > 2",
        "COUNT(DISTINCT kind) > 1",
        f"CLASSIFIER() IS DISTINCT FROM '{name}'",
        *([] if query.must_bind else ["MATCH_NUMBER() % 2 = COUNT(*) % 2"]),
    ]
    if rng.maybe(0.25):
        condition = expressions.match_condition()
    else:
        condition = fill(rng, rng.choice(usual), 0, None)
    if query.fails_in == "define" and rng.maybe(0.5):
        return expressions.failing(condition, query.rows, sees_match=True)
    return condition
