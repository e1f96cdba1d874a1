"""Rule sets and tables to run them on: from a seed, or recorded."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pyarrow as pa

from tests import reference
from tests.generators.cases import STEP_BUDGET
from tests.generators.chance import Chance
from tests.generators.rule_edits import RandomRules
from tests.generators.tables import random_layout, random_table, shuffled
from tests.reference.comparison import difference

_RECORDED_SCHEMA = pa.schema(
    {"id": "int64", "k": "int64", "t": pa.timestamp("s"), "kind": "string", "v": "int64"}
)


@dataclass(frozen=True)
class Update:
    """Push the rows before `cut`, advance to `time`, which is that row's, and update."""

    cut: int
    time: object
    rule_set: reference.RuleSet


@dataclass(frozen=True)
class RuleCase:
    seed: int
    rule_set: reference.RuleSet
    table: pa.Table
    updates: tuple = ()
    clock: str | None = None
    """The first ORDER BY column of all rules, if they have the same."""
    as_of: object = None
    recorded: dict | None = None
    """Of a recorded case: what `recorded_form` must give for each rule."""

    def expected(self, steps=3 * STEP_BUDGET):
        """By rule, the reference's rows or `ERROR`. Raises its `BudgetError` past `steps`."""
        updates = [(update.time, update.rule_set) for update in self.updates]
        return reference.run_rules(
            self.rule_set, self.table, self.as_of, updates=updates, steps=steps
        )

    def within_budget(self):
        """This case, on as many of its first rows as the budget allows, and what it gives."""
        try:
            return self, self.expected()
        except reference.BudgetError:
            rows = len(self.table) // 2
            updates = tuple(update for update in self.updates if update.cut < rows)
            return replace(self, table=self.table[:rows], updates=updates).within_budget()

    def fault(self, expected, actual):
        """How rows by rule depart from `expected`, in words, or None.

        The order counts within each partition. A rule that `actual` lacks has found nothing.
        """
        for name in {**expected, **actual}:
            sets = [self.rule_set, *(update.rule_set for update in self.updates)]
            keys = [set(each.query(name).partition_by) for each in sets if name in each.rules]
            partition_by = sorted(key.lower() for key in set().union(*keys))
            if fault := difference(expected.get(name, []), actual.get(name, []), partition_by):
                return f"rule {name}: {fault}"
        return None

    def __str__(self):
        lines = [f"seed {self.seed}, as_of {self.as_of!r}"]
        for update in [Update(0, "the start", self.rule_set), *self.updates]:
            rule_set = update.rule_set
            lines.append(f"== from row {update.cut}, {update.time}: shared {rule_set.shared}")
            lines.append(f"params {rule_set.params}")
            lines += [f"-- {name}\n{text}" for name, text in rule_set.rules.items()]
        lines.append(", ".join(f"{field.name}: {field.type}" for field in self.table.schema))
        lines += [" | ".join(map(str, row.values())) for row in self.table.to_pylist()]
        return "\n".join(lines)


def random_rule_case(seed, *, live=False, updates=0, failing=False, plain_layout=False, rows=None):
    """Two to seven rules, in up to three share groups and with several keys.

    live          all rules have one clock, and the table is in its order
    updates       at most so many, between rows of different times; implies `live`
    failing       some rules have an evaluation that fails on a few rows; without, errors are rare
    plain_layout  one chunk, and the types of `tables.random_table`
    rows          the length of the table
    """
    rng = Chance(f"rules {seed}", parameters=True)
    rows = rng.randint(50, 130) if rows is None else rows
    live = live or updates > 0
    rules = RandomRules(rng, rows, one_clock=live or rng.maybe(0.7), failing=failing)
    first, table = rules.rule_set(), random_table(rng, rows)
    if not live and rng.maybe(0.2):
        table = shuffled(rng, table)
    times = table[rules.clock].to_pylist() if updates else []
    cuts = [row for row in range(1, len(times)) if times[row - 1] < times[row]]
    later = []
    for cut in sorted(rng.sample(cuts, min(updates, len(cuts)))):
        rules.edit()
        later.append(Update(cut, times[cut], rules.rule_set()))
    if not plain_layout:
        table = random_layout(rng, table)
    return RuleCase(seed, first, table, tuple(later), rules.clock)


@cache
def recorded_rule_cases():
    """The cases of cases/rules.jsonl; `seed` is the number of each. The last 60 have an update."""
    lines = (Path(__file__).parent.parent / "cases/rules.jsonl").read_text().splitlines()
    return [_recorded(number, json.loads(line)) for number, line in enumerate(lines)]


def recorded_form(rows):
    return sorted([row["k"], row["m"], row["id"], row["c"]] for row in rows)


def _recorded(number, case):
    table = pa.table(list(map(list, zip(*case["rows"], strict=True))), schema=_RECORDED_SCHEMA)
    rule_set, updates = reference.RuleSet(case["rules"], case["shared"]), ()
    if "cut" in case:
        retuned = replace(rule_set, rules=case["retuned"])
        updates = (Update(case["cut"], table["t"][case["cut"]].as_py(), retuned),)
    return RuleCase(number, rule_set, table, updates, "t", recorded=case["expected"])
