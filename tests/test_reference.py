"""The reference interpreter is judged too: by recorded cases, by Trino, and by worked examples."""

import json
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest

from tests import reference
from tests.conformance.answers import result_of
from tests.conformance.records import case_of, read_records
from tests.conformance.subjects import SUBJECTS
from tests.generators import random_case, seeds, shrink
from tests.generators.chance import Chance
from tests.generators.tables import shuffled
from tests.reference.comparison import ERROR, difference, partitions, same

TESTS = Path(__file__).parent
EVENTS = pa.schema(
    {"id": "int64", "k": "int64", "t": pa.timestamp("s"), "kind": "string", "v": "int64"}
)


def bound(pattern, letters, clauses="", defines=None, as_of=None):
    """The matches, each as "a0 b2": variable and row. A variable holds on its own letter."""
    table = pa.table({"n": range(len(letters)), "letter": list(letters)})
    conditions = {name: f"letter = '{name.lower()}'" for name in "ABCRV"} | (defines or {})
    sql = f"""ORDER BY n MEASURES ARRAY_AGG(LOWER(CLASSIFIER()) || CAST(n AS VARCHAR)) AS bound
        PATTERN ({pattern}) DEFINE {", ".join(f"{k} AS {v}" for k, v in conditions.items())}
        {clauses}"""
    return [" ".join(row["bound"] or []) for row in reference.run(sql, table, as_of=as_of)]


def test_it_loads_nothing_of_the_product():
    program = "import sys, tests.reference; sys.exit('spectre' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=TESTS.parent).returncode == 0


@pytest.mark.parametrize(("name", "count"), [("language", 521), ("alerts", 200)])
def test_the_recorded_cases(name, count):
    lines = (TESTS / f"cases/{name}.jsonl").read_text().splitlines()
    assert len(lines) == count
    for case in map(json.loads, lines):
        rows = [dict(zip(EVENTS.names, row, strict=True)) for row in case["rows"]]
        output = reference.run(case["sql"], pa.Table.from_pylist(rows, EVENTS))
        found = sorted([row["k"], row["m"], row["id"], row["c"]] for row in output)
        assert found == case["expected"], case["sql"]


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize("record", read_records(), ids=lambda record: record["name"])
def test_trinos_recorded_answers(record, subject):
    actual = SUBJECTS[subject](case_of(record))
    assert difference(result_of(record["answer"]), actual) is None


@pytest.mark.parametrize(
    ("pattern", "letters", "clauses", "matches"),
    [
        ("A B+ C", "abbcbc", "", ["a0 b1 b2 c3"]),
        ("A B+", "ab.b.b", "", ["a0 b1 b3"]),
        ("(R V)+ A", "rvra", "", ["r0 v1 a3"]),
        ("A EACH B", "aa.bbb", "", ["a0 b3", "a0 b4", "a1 b3", "a1 b4", "a1 b5"]),
        ("A EACH B", "aa.bbb", "CONSUME (B)", ["a0 b3", "a0 b4", "a1 b5"]),
        ("A EACH B", "abb", "CONSUME ALL", ["a0 b1"]),
        ("A EACH B", "abbb", "LIMIT 2 PER WINDOW", ["a0 b1", "a0 b2"]),
        ("A NOT A EACH B", "ababb", "", ["a0 b1", "a2 b3", "a2 b4"]),
        ("A SET(B C)", "acbc", "", ["a0 c1 b2"]),
        ("A NOT B", "a.ba....b", "", ["a3"]),
        ("A (NOT B | NOT C) V", "abv", "", ["a0 v2"]),
        ("A B+", "abcb", "UNTIL letter = 'c'", ["a0 b1"]),
    ],
)
def test_selection_and_consumption(pattern, letters, clauses, matches):
    start = pattern.strip("(")[0]
    assert bound(pattern, letters, f"WITHIN 5 EVENTS FROM {start} {clauses}") == matches


@pytest.mark.parametrize(
    ("pattern", "letters", "clauses", "is_reached"),
    [
        ("A (B | C)", "a.b", "WITHIN 9 EVENTS FROM A", True),
        ("A (B | C)", "ab.", "WITHIN 9 EVENTS FROM A", False),
        ("A (C | B)", "ab.", "WITHIN 9 EVENTS FROM A", True),
        ("A NOT C B", "ab.", "WITHIN 9 EVENTS FROM A", False),
        ("A NOT C B", "a.b", "WITHIN 9 EVENTS FROM A", True),
        ("A C??", "a..", "", False),
        ("A", "a..", "WITHIN 9 EVENTS UNTIL 1 / (n - 1) = 5", True),
        ("A", "..a", "WITHIN 9 EVENTS UNTIL 1 / (n - 1) = 5", False),
    ],
)
def test_an_error_counts_only_where_it_is_reached(pattern, letters, clauses, is_reached):
    fails_on_row_1 = {"C": "1 / (n - 1) = 5"}
    if is_reached:
        with pytest.raises(reference.EvaluationError):
            bound(pattern, letters, clauses, fails_on_row_1)
    else:
        assert len(bound(pattern, letters, clauses, fails_on_row_1)) == 1


@pytest.mark.parametrize(
    ("pattern", "letters", "clauses", "matches"),
    [
        ("A B+", "abab", "", ["a0 b1"]),
        ("A B+?", "abab", "", ["a0 b1", "a2 b3"]),
        ("A $", "..aa", "", []),
        ("A NOT B", "aa..", "WITHIN 4 FROM A", ["a0"]),
        ("A EACH B", "abbb", "WITHIN 9 FROM A", ["a0 b1", "a0 b2", "a0 b3"]),
        ("A (B | C V)", "abac", "WITHIN 9 FROM A", ["a0 b1"]),
        ("A (B C | V)", "abav", "WITHIN 9 FROM A", ["a2 v3"]),
        ("A (B C | V)", "abav", "WITHIN 9 FROM A CONSUME ALL", []),
    ],
)
def test_as_of_holds_back_what_a_later_row_could_change(pattern, letters, clauses, matches):
    assert bound(pattern, letters, clauses, as_of=4) == matches


def continuations(case):
    """The input up to `as_of`, followed by nothing, by its own rest, and by other rows."""
    rng, table = Chance(case.seed), case.table
    times = table[case.clock].to_pylist()
    past = table.filter(pa.array([time < case.as_of for time in times]))
    yield from (past, table)
    for later in ([time for time in times if time >= case.as_of], [case.as_of] * 8):
        rows = shuffled(rng, table)[: len(later)]
        column = pa.array(later[: len(rows)], table[case.clock].type)
        rows = rows.set_column(table.column_names.index(case.clock), case.clock, column)
        yield pa.concat_tables([past, rows])


def test_as_of_gives_only_what_every_continuation_gives():
    with_rows = 0
    for seed in (tried := seeds(80)):
        case = random_case(seed, clocked=True, failing=False, plain_layout=True, rows=30)
        case, early = case.with_random_as_of().within_budget()
        if early == ERROR or not early:
            continue
        with_rows += 1
        for table in continuations(case):
            try:
                whole = reference.run(case.sql, table, case.params, steps=100_000)
            except (reference.BudgetError, reference.EvaluationError):
                continue
            for key, rows in partitions(early, case.partition_by).items():
                rest = iter(partitions(whole, case.partition_by).get(key, []))
                assert all(any(same(row, later) for later in rest) for row in rows), str(case)
    assert with_rows > len(tried) / 3


def test_a_query_with_from_has_default_measures():
    table = pa.table({"ts": pa.array([5, 7], pa.timestamp("s"))})
    first, last = (datetime(1970, 1, 1, 0, 0, second) for second in (5, 7))
    assert reference.run("ORDER BY ts PATTERN (A B) WITHIN 1 MINUTE FROM A", table) == [
        {"match_number": 1, "first_ts": first, "last_ts": last, "events": 2}
    ]


def test_the_comparison_minds_values_types_and_order_but_not_the_order_of_partitions():
    one, two, other = {"k": 1, "v": 1}, {"k": 1, "v": 2}, {"k": 2, "v": 1}
    assert difference([one, two, other], [other, one, two], ["k"]) is None
    for wrong in ([two, one], [one], [one, two, two], [one, {"v": 2, "k": 1}], ERROR):
        assert difference([one, two], wrong, ["k"])
    assert difference([one], [{"k": 1, "v": 1.0}])
    assert difference([one], [{"k": 1, "v": True}])


def test_a_seed_gives_one_case_which_shrinks_to_the_rows_that_matter():
    case = random_case(1, rows=200)
    assert str(case) == str(random_case(1, rows=200)) != str(replace(random_case(2), seed=1))
    small = shrink(case, lambda smaller: {17, 140} <= set(smaller.table["id"].to_pylist()))
    assert sorted(small.table["id"].to_pylist()) == [17, 140]
    assert small.table.schema == case.table.schema
