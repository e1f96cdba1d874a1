"""Warnings, the diagnosis, ties, unsettled matches and plots."""

import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.insight import attempts
from spectre.insight.fragility import count_ties, count_unsettled
from tests.generators import random_case

LETTERS = ", ".join(f"{letter.upper()} AS kind = '{letter}'" for letter in "abcd")


def letters(text):
    return pa.table({"t": range(len(text)), "kind": pa.array(list(text), pa.string())})


def query_for(pattern, rest=""):
    return spectre.compile(
        f"ORDER BY t MEASURES 1 AS n PATTERN ({pattern}) DEFINE {LETTERS} {rest}"
    )


def attempts_in(report):
    lines = report.partition("How far attempts get")[2].splitlines()[1:]
    return [tuple(re.split(" {2,}", line.strip())) for line in lines]


@pytest.mark.parametrize(
    ("pattern", "rest", "text", "expected"),
    [
        ("A B+ C D", "", "abbcaab", {"A": 3, "A B+": 2, "A B+ C": 1, "A B+ C D": 0}),
        ("A B{9} C", "", "abbbabbabbb", {"A": 3, "A B{3}": 2, "A B{9}": 0}),
        ("A* B {- C -} D", "", "abb", {"A* B": 2, "A* B C": 0}),
        ("A NOT C B", "WITHIN 9 FROM A", "acb", {"A": 1, "A NOT C B": 0}),
        ("A EACH B C", "WITHIN 9 FROM A", "axbb", {"A": 1, "A EACH B": 1, "A EACH B C": 0}),
        ("A B C", "WITHIN 3 FROM EVERY 1 CONSUME ALL", "xxabxc", {"A": 1, "A B": 1, "A B C": 0}),
    ],
)
def test_how_far_attempts_get(pattern, rest, text, expected):
    reached = attempts_in(query_for(pattern, rest).diagnose(letters(text)))
    assert {
        part: int(times.replace("never", "0").split()[0]) for part, times in reached
    } == expected


def test_a_long_pattern_shows_where_attempts_end():
    reached = attempts_in(query_for("A B " * 100).diagnose(letters("ab" * 70 + "a")))
    assert len(reached) <= 10
    assert [(part[-3:], times) for part, times in reached[-2:]] == [
        ("B A", "1 time"),
        ("A B", "never"),
    ]


def test_the_diagnosis_gives_up_in_time(monkeypatch):
    """The whole pattern fails at once, for want of a C. Its beginning takes 10^12 tests."""
    monkeypatch.setattr(attempts, "_PATIENCE_SECONDS", 0.2)
    query = spectre.compile(
        """MEASURES 1 AS n PATTERN (A B C)
        DEFINE B AS SQRT(v * A.v) < 0, C AS v < 0 SKIP TILL NEXT MATCH"""
    )
    assert "stopped after" in query.diagnose(pa.table({"v": np.ones(1_000_000)}))


def test_rows_that_satisfy_each_variable():
    text = (
        "MEASURES 1 AS n PATTERN (A B C D) DEFINE A AS t > 60, B AS t > 90 AND t < A.t, C AS t < 0"
    )
    assert spectre.compile(text).diagnose(letters("x" * 100)).splitlines()[:6] == [
        "0 matches in 100 events",
        "Rows that satisfy each variable:",
        "  A  39",
        "  B  at most 9 (it also depends on the match)",
        "  C  0 (t runs from 0 to 99)",
        "  D  100 (it has no condition)",
    ]


def test_a_variable_that_nothing_satisfies_shows_what_is_there():
    assert "  A  0 (kind holds 'B', 'A')" in query_for("A").diagnose(letters("ABB"))


@pytest.mark.parametrize("seed", range(60))
def test_the_diagnosis_agrees_with_the_run_on_any_query(seed):
    case = random_case(seed)
    query = spectre.compile(case.sql, params=case.params)
    try:
        matches = query.profile(case.table)[1].matches
    except spectre.DataError:
        return
    report = query.diagnose(case.table)
    assert report.startswith(f"{matches:,} match")
    if "stopped" not in report:
        assert report.endswith("never") == (matches == 0), report


def test_ties_are_counted_within_partitions():
    choices = {"k": ["p", "q", None], "t": [1.0, float("nan"), None, 2.0], "s": ["x", "y", None]}
    random = np.random.default_rng(0)
    table = pa.table(
        {k: [v[i] for i in random.integers(len(v), size=50)] for k, v in choices.items()}
    )
    subject = spectre.compile("PARTITION BY k ORDER BY t, s DESC PATTERN (A)")._subject(
        table, 1, None
    )
    assert count_ties(subject) == 50 - len(Counter(map(repr, table.to_pylist())))


@pytest.mark.parametrize(
    ("pattern", "rest", "text", "unsettled"),
    [
        ("A B+", "", "abbabb", 1),
        ("A B+", "", "abbabx", 0),
        ("A B", "", "abab", 0),
        ("A NOT B", "WITHIN 3 FROM A", "axxxaa", 2),
        ("A NOT B", "WITHIN 3 FROM A", "axxx", 0),
        ("A NOT B", "WITHIN 3 EVENTS FROM A", "axa", 1),
    ],
)
def test_matches_that_rest_on_the_end_of_the_input(pattern, rest, text, unsettled):
    subject = query_for(pattern, rest)._subject(letters(text), 1, None)
    assert count_unsettled(subject, subject.count()) == unsettled


@pytest.mark.parametrize(
    ("text", "data", "warning"),
    [
        ("ORDER BY t {} (A DWN) DEFINE DOWN AS t > 0", [1], "DOWN is defined.*Did you mean DWN"),
        ("{} (A B)", [1], "no ORDER BY"),
        ("ORDER BY t {} (A B+)", [1], "unbounded"),
        ("ORDER BY t {} (A B) SKIP TILL NEXT MATCH", [1], "unbounded"),
        ("ORDER BY t {} (A B+) WITHIN 5 EVENTS", None, "rows may tie on t"),
        ("ORDER BY t {} (A B+) WITHIN 5 EVENTS", [1, 2, 1, 1], "2 rows tie on t"),
        ("ORDER BY t {} (A B) WITHIN 5 FROM A", [1, 1], "1 row ties on t"),
        ("ORDER BY t {} (A B+) WITHIN 5 EVENTS", [1, 2], None),
        ("ORDER BY t {} (A B) WITHIN 5 FROM EVERY 5", [1, 1], None),
        ("ORDER BY t {} (A B{{2}})", [1, 1], None),
    ],
)
def test_warnings(text, data, warning):
    table = pa.table({"t": data or [1]})
    query = spectre.compile(text.format("MEASURES 1 AS n PATTERN"))
    shown = query.explain(table if data else table.schema).partition("Warnings")[2]
    assert re.search(warning, shown) if warning else not shown


def drawn(axes):
    """The x of the marks, by their label."""
    dots = {each.get_label(): each.get_offsets()[:, 0].tolist() for each in axes.collections}
    rings = [each.get_xdata().tolist() for each in axes.lines if each.get_label() == "consumed"]
    return dots | {"consumed": rings}


def test_a_plot_marks_variables_and_consumed_rows(tmp_path):
    table = pa.table(
        {"k": ["$x^$"] * 6 + ["idle"], "t": [5, 4, 3, 2, 1, 0, 0], "v": [0, 2, 1, 2, 0, 1, 0]}
    )
    text = """PARTITION BY k ORDER BY t PATTERN (A {- B -})
    DEFINE A AS v = 1, B AS v = 2 WITHIN 9 FROM A CONSUME (B)"""
    figure = spectre.compile(text).plot(table, tmp_path / "plot.png")
    (axes,) = figure.axes
    assert drawn(axes) == {"A": [0, 3], "B": [2, 4], "consumed": [[2, 4]]}
    assert (axes.get_title("left"), axes.get_ylabel()) == ("k = $x^$, 2 matches", "v")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_an_svg_is_well_formed_whatever_a_key_holds(tmp_path):
    table = pa.table({"k": ["a\x01\x1b<b"] * 2, "v": [1, 2]})
    spectre.compile("PARTITION BY k PATTERN (A B)").plot(table, tmp_path / "plot.svg")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")


def test_a_plot_of_a_long_stream_shows_where_the_matches_are():
    (axes,) = query_for("A B").plot(letters("x" * 50_000 + "ab" + "x" * 50_000)).axes
    assert drawn(axes) == {"A": [50_000], "B": [50_001], "consumed": []}
    assert "showing 200 of 100,002 rows" in axes.get_title("left")


def test_a_plot_of_nothing_and_of_a_wrong_column():
    query = query_for("A B")
    assert query.plot(letters("")).get_suptitle() == "0 matches in 0 events"
    assert len(query.plot(letters("xx"), column="T").axes) == 1
    with pytest.raises(spectre.QueryError, match="Did you mean kind"):
        query.plot(letters("ab"), column="kinds")
