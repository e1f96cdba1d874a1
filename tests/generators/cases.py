"""A query and a table to run it on, from a seed."""

import os
from dataclasses import dataclass, replace
from datetime import timedelta

import pyarrow as pa

from tests import reference
from tests.generators.chance import Chance
from tests.generators.queries import RandomQuery
from tests.generators.tables import random_layout, random_table, shuffled
from tests.reference.comparison import ERROR

STEP_BUDGET = 60_000
"""Steps of the reference interpreter: about half a second."""
ALERTING_SHARE = 0.25
"""Of the queries that need not be standard: those with the clauses of `alert_clauses`."""


@dataclass(frozen=True)
class Case:
    seed: int
    sql: str
    table: pa.Table
    params: dict
    partition_by: list
    clock: str | None
    """The first ORDER BY column, if it ascends and has no NULL, so that `as_of` applies."""
    may_explode: bool = False
    """Conditions look back at the match, and a loop offers several paths over the same rows."""
    as_of: object = None

    def expected(self, steps=STEP_BUDGET):
        """The reference's rows, or `ERROR`. Raises `reference.BudgetError` past `steps`."""
        try:
            return reference.run(self.sql, self.table, self.params, self.as_of, steps=steps)
        except reference.EvaluationError:
            return ERROR

    def within_budget(self):
        """This case, on as many of its first rows as the budget allows, and what it gives."""
        try:
            return self, self.expected()
        except reference.BudgetError:
            return replace(self, table=self.table[: len(self.table) // 4]).within_budget()

    def with_random_as_of(self):
        """On a row's time or soon after it; mostly late, so that there is something to report."""
        rng = Chance(f"as_of {self.seed}")
        times = sorted(self.table[self.clock].to_pylist())
        tick = {"t": timedelta(seconds=1), "day": timedelta(days=1), "pos": 0.25, "tick": 1}
        time = times[int(len(times) * rng.random() ** 0.5)]
        return replace(self, as_of=time + tick[self.clock] * rng.pick(0, 0, 1, 2, 9))

    def __str__(self):
        fields = ", ".join(f"{field.name}: {field.type}" for field in self.table.schema)
        rows = [" | ".join(map(str, row.values())) for row in self.table.to_pylist()]
        head = f"seed {self.seed}, params {self.params}, as_of {self.as_of!r}"
        return "\n".join([head, self.sql, fields, *rows])


def seeds(usual):
    """The first `usual` seeds. SPECTRE_SEEDS=5000 or SPECTRE_SEEDS=1000:2000 chooses others."""
    return range(*map(int, (os.environ.get("SPECTRE_SEEDS") or str(usual)).split(":")))


def random_case(
    seed,
    *,
    standard=False,
    windowed=None,
    consuming=None,
    partitioned=None,
    tie_free=None,
    failing=None,
    ordered=None,
    clocked=False,
    plain_layout=False,
    rows=None,
):
    """An option that is None is left to chance.

    standard      only what Trino accepts: no extension, parameter, DISTINCT or tie
    windowed      with WITHIN
    consuming     with CONSUME
    partitioned   with PARTITION BY
    tie_free      ORDER BY leaves no ties, so the input's order does not matter
    failing       with a division, sum or skip that fails on a few rows; without, errors are rare
    ordered       the input comes in the order of its clock
    clocked       ORDER BY begins with an ascending clock, so that the case suits as_of and streams
    plain_layout  one chunk, and the types of `tables.random_table`
    rows          the length of the table
    """
    rng = Chance(seed, parameters=not standard)

    def decide(option, probability):
        by_chance = rng.maybe(probability)
        return by_chance if option is None else option

    usual_rows = rng.randint(*rng.weighted({(1, 12): 1, (70, 160): 12, (160, 400): 5}))
    rows = usual_rows if rows is None else rows
    alerts = Chance(f"alerts {seed}")
    query = RandomQuery(
        rng,
        rows,
        standard=standard,
        windowed=decide(windowed, 0.75) and not standard,
        consuming=decide(consuming, 0.5) and not standard,
        partitioned=decide(partitioned, 0.3),
        tie_free=decide(tie_free, 0.3) or standard,
        failing=decide(failing, 0.15),
        clocked=clocked,
        alerts=alerts if alerts.maybe(ALERTING_SHARE) and not standard else None,
    )
    table = random_table(rng, rows)
    if not decide(ordered, 0.8):
        table = shuffled(rng, table)
    if not plain_layout:
        table = random_layout(rng, table)
    may_explode = query.sees == "match" and query.is_ambiguous
    return Case(seed, query.sql, table, rng.params, query.partition_by, query.clock, may_explode)
