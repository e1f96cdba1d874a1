"""Failure must not explode. Cost is counted in the matcher's steps, which no load can change."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.engine.execution import Prepared
from spectre.engine.tuning import tuned
from spectre.query import compiled_of
from tests.conftest import ROOT


def table_of(kinds):
    codes = np.frombuffer(kinds.encode(), "u1") - ord("a")
    return pa.table({"kind": pa.array(list("abcd")).take(codes), "v": np.arange(len(kinds))})


def steps(text, kinds, strategy="sequential", **tuning):
    table = table_of(kinds)
    query = spectre.compile(f"MEASURES COUNT(*) AS size {text}")
    with tuned(**tuning):
        return (
            Prepared(compiled_of(query).engine(table.schema), table, workers=2)
            .match(strategy)
            .counters["steps"]
        )


def defined(pattern):
    return f"PATTERN ({pattern}) DEFINE " + ", ".join(
        f"{v} AS kind = '{v}'" for v in "abc" if v in pattern
    )


NEVER = [
    ("(a+)+ b", "a", ""),
    ("a+ b+", "a", "db"),
    ("(a|b)* c", "ab", ""),
    ("(a|b)* c", "ab", "dc"),
    ("(a b)+ c", "ab", "ac"),
    ("(a*)* (a|b)*? c", "aab", "dc"),
]


@pytest.mark.parametrize("strategy", ["sequential", "auto"])
@pytest.mark.parametrize("lookahead", [True, False])
@pytest.mark.parametrize(("pattern", "unit", "end"), NEVER)
def test_failure_is_linear(pattern, unit, end, lookahead, strategy):
    kinds = unit * (30_000 // len(unit)) + end
    assert steps(defined(pattern), kinds, strategy, lookahead=lookahead) < 40 * len(kinds)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (defined("a{10000} b"), ("a" * 9999 + "b") * 10),
        (defined("a{1,10000} b"), "a" * 100_000 + "db"),
        (defined("(a b){1,1000} c"), "ab" * 50_000),
        ("PATTERN (a+ b) DEFINE b AS kind = 'b' AND v > SUM(a.v)", "a" * 3000),
    ],
    ids=range(4),
)
def test_counts_and_look_backs_do_not_multiply_failure(text, kinds):
    assert steps(text, kinds) < 5 * len(kinds)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (defined("(a|b)+ c") + " WITHIN {} EVENTS", "ab" * 50_000 + "c"),
        (defined("a b") + " WITHIN {} EVENTS FROM a CONSUME ALL", "a" * 100_000 + "b"),
        (defined("a b{{500}}") + " WITHIN {} EVENTS FROM a CONSUME ALL", ("a" * 49 + "b") * 2000),
        (defined("a b+ c") + " WITHIN {} EVENTS FROM EVERY 100 EVENTS", "ab" * 50_000),
    ],
    ids=range(4),
)
def test_windows_ten_times_longer_fail_as_quickly(text, kinds):
    assert steps(text.format(20_000), kinds) < 1.5 * steps(text.format(2000), kinds) + 1000


SPIKES = ["AVG(a.v)", "SUM(a.v)", "COUNT(a.v)", "COUNT(*)", "STDDEV(a.v)", "MAX(a.v) - MIN(v)"]


@pytest.mark.parametrize("bound", SPIKES)
def test_a_look_back_that_never_holds_costs_under_a_step_for_each_pair_of_rows(bound):
    text = f"PATTERN (a+ b) DEFINE b AS v > 5000 + 3 * ({bound})"
    assert steps(text, "a" * 2000) < 0.7 * 2000**2 / 2


@pytest.mark.parametrize("strategy", ["sequential", "auto", "speculative"])
def test_the_budget_counts_all_starts_that_fail_over_the_same_rows(strategy):
    text = "MEASURES COUNT(*) AS n PATTERN (a+ b) DEFINE b AS v > 50000 + AVG(a.v)"
    table, limits = table_of("a" * 20_000), {"search_steps": 100_000}
    with pytest.raises(spectre.LimitError, match=r"and those before it .* WITHIN"):
        spectre.compile(text, limits=limits).run(table, strategy=strategy)
    bounded = spectre.compile(f"{text} WITHIN 300 EVENTS", limits=limits)
    assert len(bounded.run(table, strategy=strategy)) == 0


def test_a_sum_that_cannot_overflow_leaves_pruning_on():
    """No `b` has a `c` after it. With larger factors, every path must be tried for its error."""
    text = "PATTERN (a+ b c) DEFINE b AS v < {} * SUM(a.v), c AS kind = 'c'"
    assert steps(text.format(3), "c" + "a" * 1000) < 100
    assert steps(text.format(10**13), "c" + "a" * 1000) > 1000


def test_windows_that_lack_a_step_are_not_opened():
    text = f"ORDER BY v MEASURES COUNT(*) AS n {defined('a b c')} WITHIN 20 FROM a CONSUME ALL"
    table = table_of(("ab" * 50 + "c") * 100)
    engine = compiled_of(spectre.compile(text)).engine(table.schema)
    counters = {}
    for lookahead in (True, False):
        with tuned(lookahead=lookahead):
            counters[lookahead] = Prepared(engine, table, workers=1).match("sequential").counters
    assert counters[True]["matches"] == counters[False]["matches"] == 100
    assert counters[True]["groups_created"] == counters[False]["groups_created"] == 5000
    assert counters[True]["steps"] < counters[False]["steps"] / 10


@pytest.mark.parametrize("selection", ["CONTIGUOUS", "SKIP TILL NEXT MATCH"])
@pytest.mark.parametrize("pattern", ["d+?", "d+"])
def test_a_running_total_costs_a_few_steps_a_row(pattern, selection):
    """The sum passes at the 10,001st row. The greedy search gives back as many to reach it."""
    text = f"PATTERN (a {pattern}) DEFINE a AS v = 0 HAVING SUM(v) = 50005000 {selection}"
    assert 10_000 < steps(text, "a" * 20_000) < 10 * 20_000


def test_an_equality_scans_no_window():
    text = "PATTERN (a b) DEFINE b AS v = a.v WITHIN 100000 EVENTS FROM a"
    assert 20 * steps(text, "a" * 20_000) < steps(text, "a" * 20_000, index=False)


def test_a_small_query_loads_no_heavy_package():
    program = """import sys, spectre, pyarrow.csv
query = spectre.compile(open('queries/v_shape.sql').read())
assert query.run(pyarrow.csv.read_csv('datasets/prices.csv'))
chunks = pyarrow.concat_tables([pyarrow.csv.read_csv('datasets/prices.csv')] * 4000)
assert spectre.compile('MEASURES symbol AS s PATTERN (A) DEFINE A AS price = 21').run(chunks)
print(*{'matplotlib', 'pandas', 'pyspark', 'scipy', 'spectre.flow'} & set(sys.modules), end='')"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == ""
