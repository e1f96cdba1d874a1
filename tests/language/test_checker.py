import datetime as dt

import pytest

from spectre.errors import QueryError
from spectre.language import parse
from tests.language.support import refusal

GAPS = "SKIP TILL NEXT MATCH"


def refused_without_a_schema(marked, **params):
    with pytest.raises(QueryError):
        parse(marked.replace("►", ""), params)
    return refusal(marked, **params)


@pytest.mark.parametrize(
    ("marked", "advice"),
    [
        ("PATTERN (A ►NOT B C)", f"write {GAPS}"),
        ("PATTERN (A ►EACH B) CONTIGUOUS", "in place of CONTIGUOUS"),
        (f"PATTERN (►NOT B C) {GAPS}", "(A NOT B)"),
        (f"PATTERN (A? ►EACH B) {GAPS}", "(A EACH B)"),
        (f"PATTERN (PERMUTE(A, ►NOT B C)) {GAPS}", "bound row"),
        (f"PATTERN (A (►EACH B | C)) {GAPS}", "top level"),
        (f"PATTERN (A ►EACH B+) {GAPS}", "EACH B B*"),
        (f"PATTERN (A ►NOT (B | C) D) {GAPS}", "NOT B NOT C"),
        (f"PATTERN (A ►NOT B) {GAPS}", "add WITHIN"),
        (f"PATTERN (A (C ►NOT B)+ D?) {GAPS}", "add WITHIN"),
        ("PATTERN (A* B) WITHIN 5 EVENTS FROM ►A", "FROM WHEN"),
        ("PATTERN (A B) WITHIN 5 EVENTS FROM ►B", "write FROM A"),
        ("PATTERN (SET(A B)) WITHIN 5 EVENTS FROM ►A", "A, B"),
        ("PATTERN (A B) DEFINE B AS v > ►PREV(v) WITHIN 5 EVENTS FROM A", f"CONTIGUOUS or {GAPS}"),
        ("PATTERN (A) WITHIN 5 EVENTS FROM EVERY ►1 SECOND", "both in EVENTS"),
        ("PATTERN (A) WITHIN ►5 SECONDS", "add ORDER BY"),
        ("ORDER BY ts DESC PATTERN (A) WITHIN ►5 SECONDS", "leave DESC out"),
        ("ORDER BY ts PATTERN (A) WITHIN ►1 MONTH", "in DAYS"),
        ("ORDER BY ts PATTERN (A) WITHIN ►0 SECONDS", "greater than zero"),
        ("PATTERN (A) WITHIN ►1.5 EVENTS", "whole number"),
        ("PATTERN (A) WITHIN 5 ►EVNTS", "Did you mean EVENTS?"),
        ("PATTERN (A) WITHIN 5 EVENTS LIMIT ►0 PER WINDOW", "1 or more"),
        ("PATTERN (A) WITHIN 5 EVENTS UNTIL ►A.v > 1", "write v alone"),
        ("PATTERN (A) WITHIN 5 EVENTS FROM WHEN ►COUNT(*) > 1", "in DEFINE"),
        ("PATTERN (A) WITHIN 5 EVENTS UNTIL ►NEXT(v) > 1", "one row and PREV"),
        (f"PATTERN (A NOT B C) {GAPS} CONSUME (►B)", "only NOT uses B"),
        ("PATTERN (RISE) CONSUME (►RIZE)", "Did you mean RISE?"),
        ("AFTER MATCH SKIP TO ►Z PATTERN (A)", "the variables are A"),
        ("ALL ROWS PER MATCH WITH UNMATCHED ROWS PATTERN (A ►{- B -})", "alone"),
        ("PATTERN (A►{3,2})", "exceeds"),
        ("PATTERN (A{►0})", "1 or more"),
        ("PATTERN (SET(A B ►a))", "twice"),
        ("PATTERN (A) SUBSET ►A = (A)", "another name"),
        ("PATTERN (A) SUBSET U = (A), V = (►U)", "no variable"),
        ("PATTERN (A) SUBSET U = (A) DEFINE ►U AS v > 1", "its members"),
        ("PATTERN (A) DEFINE A AS v > 1, ►a AS v < 5", "AND or OR"),
    ],
)
def test_refusals_say_what_to_write(marked, advice):
    assert advice in refused_without_a_schema(marked)


@pytest.mark.parametrize("extension", [GAPS, "CONSUME ALL", "WITHIN 5 EVENTS FROM WHEN v > 1"])
@pytest.mark.parametrize(
    ("marked", "advice"),
    [
        ("PATTERN (►A* | B)", "A+ instead of A*"),
        ("PATTERN (►^ A)", "PREV(column) IS NULL"),
        ("PATTERN (A ►$)", "NEXT(column) IS NULL"),
        ("►ALL ROWS PER MATCH WITH UNMATCHED ROWS PATTERN (A)", "write ALL ROWS PER MATCH"),
        ("PATTERN (A) DEFINE A AS ►MATCH_NUMBER() < 3", "MEASURES"),
    ],
)
def test_what_only_the_standard_allows(marked, advice, extension):
    assert parse(f"{marked.replace('►', '')} WITHIN 5 EVENTS CONSUME NONE").contiguous
    assert advice in refused_without_a_schema(f"{marked} {extension}")


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("►SQR(v)", "Did you mean SQRT?"),
        ("►ABS(v, 1)", "takes 1 argument, not 2"),
        ("►SUBSTR(symbol)", "2 or 3 arguments"),
        ("►NOW()", ":parameter"),
        ("►FINAL LAST(v)", "leave FINAL out"),
        ("►RUNNING PREV(v)", "FIRST, LAST or an aggregate"),
        ("►ABS(DISTINCT v)", "aggregates"),
        ("SUM(A.v + ►B.v)", "one pattern variable"),
        ("LAST(A.v + ►v)", "one pattern variable"),
        ("SUM(►PREV(v))", "cannot stand inside SUM"),
        ("LAST(►PREV(v))", "cannot stand inside LAST"),
        ("PREV(►SUM(v))", "cannot stand inside PREV"),
        ("►PREV(1)", "needs a column"),
        ("PREV(v, ►-1)", "0 or more"),
        ("PREV(v, ►v)", "whole number"),
        ("CLASSIFIER(►v)", "pattern variable"),
        ("SUM(►*)", "COUNT(*)"),
        ("COUNT(►Z.*)", "no pattern variable"),
        ("CAST(v AS ►INTEGR)", "Did you mean INTEGER?"),
        ("CAST(v AS ►DECIMAL(39, 0))", "p <= 38"),
        ("►INTERVAL 'x' DAY", "no number of days"),
    ],
)
def test_wrong_expressions(marked, words):
    assert words in refused_without_a_schema(f"PATTERN (A B) DEFINE B AS {marked} = 1")


@pytest.mark.parametrize(
    ("marked", "params", "words"),
    [
        ("PATTERN (A{►:count})", {"cuont": 1}, "Did you mean cuont?"),
        ("PATTERN (A{►:n})", {"n": "3"}, ":n is VARCHAR"),
        ("PATTERN (A{►:n})", {"n": True}, ":n is BOOLEAN"),
        ("PATTERN (A{►:n})", {"n": -1}, ":n is -1"),
        ("PATTERN (A) WITHIN ►:n EVENTS", {"n": dt.timedelta(1)}, "whole number"),
        ("PATTERN (A) WITHIN ►:n", {"n": None}, "no size"),
        ("PATTERN (A) WITHIN ►:n", {"n": float("nan")}, "no size"),
        ("PATTERN (A) DEFINE A AS v IN ►:l", {"l": "ab"}, "must be a list"),
        ("PATTERN (A) DEFINE A AS v = ►:l", {"l": [1]}, "only follow IN"),
        ("PATTERN (A) DEFINE A AS v IN ►:l", {"l": [[1]]}, "a list is no SQL value"),
        ("PATTERN (A) DEFINE A AS v = ►:x", {"x": object()}, "no SQL value"),
        ("PATTERN (A) DEFINE A AS v = ►:x", {"x": 10**38}, "38 digits"),
    ],
)
def test_wrong_parameters(marked, params, words):
    assert words in refused_without_a_schema(marked, **params)


@pytest.mark.parametrize(
    ("clauses", "contiguous", "skip"),
    [
        ("", True, "past_last_row"),
        ("WITHIN 5 EVENTS CONSUME NONE", True, "past_last_row"),
        ("CONSUME (B)", True, "next_row"),
        (GAPS, False, "past_last_row"),
        ("WITHIN 5 EVENTS FROM A", False, "next_row"),
        ("CONTIGUOUS WITHIN 5 EVENTS FROM A", True, "next_row"),
        ("WITHIN 5 EVENTS FROM EVERY 2 EVENTS CONSUME ALL", False, "past_last_row"),
        ("WITHIN 5 EVENTS FROM WHEN v > PREV(v) CONSUME ALL", False, "past_last_row"),
    ],
)
def test_defaults(clauses, contiguous, skip):
    query = parse(f"PATTERN (A B) {clauses}")
    assert (query.contiguous, query.skip.to) == (contiguous, skip)


@pytest.mark.parametrize(("clause", "variables"), [("ALL", {0, 2, 3}), ("(U, A)", {0, 2})])
def test_consume_takes_the_variables_that_bind(clause, variables):
    query = parse(f"PATTERN (A NOT B C D) SUBSET U = (B, C) {GAPS} CONSUME {clause}")
    assert query.consume == variables
