"""Each warning names a real trap, and the text that it gives leads out of it."""

import re

import pyarrow as pa
import pytest

import spectre
from tests.generators import random_case, seeds

KINDS = ", ".join(f"{letter.upper()} AS kind = '{letter}'" for letter in "abex")


def events(kinds, values=None):
    rows = {"t": range(len(kinds)), "kind": list(kinds), "v": values or [0] * len(kinds)}
    return pa.table(rows)


def text_of(pattern, defines="", rest="WITHIN 50 FROM A"):
    measures = "MEASURES LISTAGG(kind || t, ' ') AS bound"
    return f"ORDER BY t {measures}\nPATTERN ({pattern})\nDEFINE {KINDS}{defines} {rest}"


def warnings_of(text, table, params=None):
    return spectre.compile(text, params=params).explain(table).partition("Warnings")[2]


def advice_in(warnings):
    return re.findall(r"(?m)^ {16}(PATTERN .*|AFTER MATCH .*)", warnings)


def followed(text, advice):
    if advice.startswith("PATTERN"):
        return re.sub(r"(?m)^PATTERN .*", lambda _: advice, text)
    text = re.sub(r"(?m)LIMIT \S+ PER WINDOW|^AFTER MATCH .*", "", text)
    return text.replace("\nPATTERN", f"\n{advice}\nPATTERN")


def before_and_after(text, table):
    """What one push of the table gives, as written and as advised."""
    (advice,) = advice_in(warnings_of(text, table))
    better = followed(text, advice)
    assert "write" not in warnings_of(better, table)
    streams = (spectre.compile(each).stream(table.schema) for each in (text, better))
    return [stream.push(table)["bound"].to_pylist() for stream in streams]


@pytest.mark.parametrize(
    ("pattern", "having", "at_once"),
    [
        ("A B{2,}", "", "a0 b1 b2"),
        ("A B+ X*", "", "a0 b1"),
        ("A (X | B+)", "", "a0 b1"),
        ("A (B B)+", "", "a0 b1 b2"),
        ("A B+", " HAVING COUNT(*) > 3", "a0 b1 b2 b3"),
    ],
)
def test_a_greedy_tail(pattern, having, at_once):
    assert before_and_after(text_of(pattern, having), events("abbbbz")) == [[], [at_once]]


@pytest.mark.parametrize("size", ["50", "50 EVENTS"])
def test_a_limit_that_suppresses_nothing(size):
    text = text_of("A B", rest=f"WITHIN {size} FROM A LIMIT 1 PER WINDOW")
    assert before_and_after(text, events("aab")) == [["a0 b2", "a1 b2"], ["a0 b2"]]


@pytest.mark.parametrize("pattern", ["A X* NOT E", "A X+? NOT E", "A (X | B){1,2} NOT E"])
def test_a_guard_that_misses_what_lies_within_a_run(pattern):
    text = text_of(pattern, rest="WITHIN 4 FROM A")
    assert before_and_after(text, events("aexzazxzz")) == [["a0 x2", "a4 x6"], ["a4 x6"]]


@pytest.mark.parametrize(
    "test", [", C AS kind = 'c' AND v = B.v", ", C AS kind = 'c' HAVING C.v = B.v"]
)
def test_a_decoy_in_the_middle(test):
    text, table = text_of("A B C", test, "WITHIN 4 FROM A"), events("abbcz", [0, 1, 2, 2, 0])
    assert before_and_after(text, table) == [[], ["a0 b2 c3"]]


def test_advice_spells_names_as_the_query_does():
    text = 'ORDER BY t PATTERN (first "not" `a  b`+) WITHIN 5 FROM first'
    assert advice_in(warnings_of(text, events("a"))) == ['PATTERN (first "not" `a  b`+?)']


@pytest.mark.parametrize(
    "text",
    [
        text_of("A B?"),
        text_of("A B+ X"),
        text_of("A B+", rest="CONTIGUOUS WITHIN 50 FROM A"),
        text_of("A+ NOT E"),
        text_of("A B+ NOT B"),
        text_of("A X{2} NOT E"),
        text_of("A EACH B", rest="WITHIN 50 FROM A LIMIT 1 PER WINDOW"),
        text_of("A B", rest="WITHIN 50 FROM EVERY 50 LIMIT 1 PER WINDOW"),
        text_of("A B C", ", C AS v = A.v"),
        text_of("A M C", ", M AS kind = 'b' AND v = A.v, C AS v = M.v"),
    ],
)
def test_what_is_meant_gets_no_warning(text):
    assert "write" not in warnings_of(text, events("a"))


@pytest.mark.parametrize("seed", seeds(60))
def test_advice_on_any_query_compiles_and_ends_its_warning(seed):
    case = random_case(seed, windowed=True, rows=3)
    advised = advice_in(warnings_of(case.sql, case.table, case.params))
    for advice in advised:
        better = followed(case.sql, advice)
        assert advice not in advice_in(warnings_of(better, case.table, case.params)), case.sql


def test_the_diagnosis_names_null_keys_and_a_having_that_fails():
    text = "PARTITION BY k ORDER BY t MEASURES 1 AS n PATTERN (A B) HAVING SUM(t) > 9"
    keys = pa.array([None, "a", None, None]).dictionary_encode()
    report = spectre.compile(text).diagnose(pa.table({"k": keys, "t": range(4)}))
    assert "Rows whose k is NULL: 3\n  (gathered into one partition" in report
    assert re.search(r"A B +1 time\n  A B with HAVING  never", report)
