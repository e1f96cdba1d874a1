"""Rule sets on a table, against one rule and against each in turn. The data is synthetic."""

import re
import time

import pytest

import spectre
from bench.rule_workload import events, three_type_rules

ROWS = 10_000_000
SAMPLE = 5
"""So many rules are run one by one. The time of them all is extrapolated from theirs."""


def texts(count):
    return {name: rule.sql for name, rule in three_type_rules(count).items()}


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def against_one_by_one(race, record, source, rounds):
    table, rules = events(ROWS), spectre.compile_rules(source)
    sample = {name: spectre.compile(source[name]) for name in rules.names[:SAMPLE]}
    found, first_run = timed(lambda: rules.run(table))
    assert all(found[name].equals(query.run(table)) for name, query in sample.items())
    matches = sum(len(found[name]) for name in found.matched)
    del found
    contenders = {
        "set": lambda: rules.run(table),
        "sample": lambda: [len(query.run(table)) for query in sample.values()],
    }
    seconds = race(contenders, rounds)
    one = seconds["sample"] / SAMPLE
    record(
        seconds=seconds["set"],
        first_run_with_binding=first_run,
        one_rule=one,
        times_one_rule=seconds["set"] / one,
        faster_than_one_by_one_extrapolated=one * len(source) / seconds["set"],
        matches=matches,
    )


def test_a_thousand_rules(race, record):
    against_one_by_one(race, record, texts(1000), rounds=3)


def test_a_thousand_contiguous_rules(race, record):
    """They can tell a row's neighbours, and so each has gates over all rows."""
    source = {name: sql.replace("WITHIN", "CONTIGUOUS WITHIN") for name, sql in texts(1000).items()}
    against_one_by_one(race, record, source, rounds=2)


def test_rules_that_start_on_every_event(race, record):
    """The hard case. Its time grows with the rules, so a few are enough."""
    source = {
        name: re.sub("A AS [^,]*", "A AS amount >= 0", sql) for name, sql in texts(10).items()
    }
    against_one_by_one(race, record, source, rounds=2)


def test_ten_times_the_rules(race, record):
    table, few = events(ROWS), spectre.compile_rules(texts(1000))
    source = texts(10_000)
    many, compiling = timed(lambda: spectre.compile_rules(source))
    _, binding = timed(lambda: many.run(table.slice(0, 0)))
    seconds = race({"many": lambda: many.run(table), "few": lambda: few.run(table)}, rounds=2)
    record(
        compile_seconds=compiling,
        bind_seconds=binding,
        seconds=seconds["many"],
        times_a_thousand=seconds["many"] / seconds["few"],
    )


@pytest.mark.parametrize("size", [10, 100])
def test_share_groups(race, record, size):
    """The thousand rules, consuming: in groups of this size, against each by itself."""
    table, source = events(ROWS), {name: f"{sql} CONSUME ALL" for name, sql in texts(1000).items()}
    groups = [list(source)[first : first + size] for first in range(0, len(source), size)]
    shared, apart = spectre.compile_rules(source, shared=groups), spectre.compile_rules(source)
    seconds = race({"shared": lambda: shared.run(table), "apart": lambda: apart.run(table)}, 2)
    record(seconds=seconds["shared"], times_unshared=seconds["shared"] / seconds["apart"])
