"""What the clauses refuse, which names they leave alone, and the types that they measure on."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

import spectre
from spectre.files.needs import Needs
from spectre.query import compiled_of
from spectre.stream.snapshots import identity
from tests.language.support import refusal

START = "ORDER BY ts MEASURES 1 AS n"
SILENCE = f"{START} PATTERN (A NOT A) WITHIN 1 MINUTE FROM A"


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        (f"{START} PATTERN (A) HAVING ►SUM(v)", "must be BOOLEAN"),
        (f"{START} PATTERN (A) HAVING ►MATCH_NUMBER() > 1 CONSUME ALL", "in HAVING cannot go"),
        (f"{START} PATTERN (A) HAVING ►match_number > 1 CONSUME ALL", "no column"),
        (f"{START} PATTERN (A) HAVING v > 1 ►DEFINE A AS v > 0", "DEFINE must come before HAVING"),
        (f"{START} AFTER MATCH SKIP FOR ►3 EVENTS PATTERN (A)", "does not count EVENTS"),
        (f"{START} AFTER MATCH SKIP FOR ►INTERVAL '-1' DAY PATTERN (A)", "zero or more"),
        (f"{START} AFTER MATCH SKIP FOR ►3 PATTERN (A)", "add a unit, such as SECONDS"),
        ("MEASURES 1 AS n AFTER MATCH SKIP FOR ►3 PATTERN (A)", "add ORDER BY"),
        ("ORDER BY symbol MEASURES 1 AS n AFTER MATCH SKIP FOR ►0 PATTERN (A)", "is VARCHAR"),
        ("ORDER BY v DESC PATTERN (A) WITHIN 3 EVENTS FROM A BEFORE ►v", "leave DESC out"),
        ("ORDER BY symbol PATTERN (A) WITHIN 3 EVENTS FROM A BEFORE ►v", "order by a timestamp"),
        (f"{SILENCE} BEFORE ►A.ts", "BEFORE sees one row, not the match"),
        (f"{SILENCE} BEFORE ►NEXT(ts)", "BEFORE sees one row and PREV"),
        (f"{SILENCE} BEFORE ►INTERVAL '1' HOUR", "write ts + that"),
        (f"{SILENCE} BEFORE ►v", "compares with ts"),
        (f"{START} PATTERN (A) ►BEFORE ts", "BEFORE follows WITHIN"),
        (f"{SILENCE} FOR ►0 PERIODS", "a number of PERIODS"),
        (f"{SILENCE} FOR ►3 PERIODS CONSUME ALL", "leave CONSUME out"),
        (f"{SILENCE} FOR ►3 PERIODS BEFORE ts", "leave BEFORE out"),
        (f"{SILENCE} FOR ►3 PERIODS UNTIL v > 0", "into the NOT"),
        (f"{START} PATTERN (A B) WITHIN 1 DAY FROM A FOR ►3 PERIODS", "end the pattern with NOT"),
        (f"{START} PATTERN (A NOT A) WITHIN 9 EVENTS FROM A FOR ►3 PERIODS", "needs a duration"),
        (f"{START} PATTERN (A NOT A) WITHIN 1 DAY FROM WHEN v > 0 FOR ►3 PERIODS", "needs FROM"),
        ("MEASURES ►PERIOD_NUMBER() AS n PATTERN (A)", "needs a window with periods"),
        (f"{START} PATTERN (A) HAVING ►PERIOD_NUMBER() > 1", "put it in MEASURES"),
    ],
)
def test_a_refusal_names_its_cause(marked, message):
    assert message in refusal(marked)


WITH_THE_WORDS_AS_NAMES = """
    SELECT having, before, periods FROM for MATCH_RECOGNIZE (
      PARTITION BY period_number ORDER BY before
      MEASURES SUM(DISTINCT having) having, FINAL LAST(before.before) before,
        CASE having WHEN 2 THEN period_number(for) END periods
      AFTER MATCH SKIP TO FIRST for
      PATTERN (before having* for) DEFINE having AS having > before.having, for AS for = 1
      WITHIN 9 FROM before UNTIL before = 2
    ) having"""


def test_a_query_that_has_the_words_as_names_keeps_its_meaning_and_its_snapshots():
    columns = {"before": [0, 1, 2, 3], "having": [1, 2, 2, 4], "for": [0, 0, 1, 1]}
    table = pa.table(columns | {"period_number": [0] * 4})
    functions = {"period_number": spectre.function(lambda x: x + 6, returns=int)}
    query = spectre.compile(WITH_THE_WORDS_AS_NAMES, functions=functions)
    # Both were recorded before the grammar had these words.
    assert query.run(table).to_pydict() == {
        "having": [3, 6],
        "before": [0, 2],
        "periods": [7, None],
    }
    assert identity(compiled_of(query).checked)["query"].startswith("a40a543e26d71fdd")


def held(times, deadlines, before="due"):
    """How many rows the first window holds."""
    table = pa.table({"t": times, "due": deadlines})
    text = f"ORDER BY t MEASURES COUNT(*) AS n PATTERN (A+) WITHIN 9 EVENTS BEFORE {before}"
    return spectre.compile(text).run(table)["n"][0].as_py()


DAYS = [date(2025, 1, day) for day in (1, 2, 3, 4)]
MIDNIGHTS = [datetime(2025, 1, day) for day in (1, 2, 3, 4)]
IN_BERLIN = pa.array(MIDNIGHTS, pa.timestamp("s", "UTC")).cast(pa.timestamp("s", "Europe/Berlin"))
CENTS = pa.array(map(Decimal, ["1.08", "1.09", "1.10", "1.11"]), pa.decimal128(9, 2))


@pytest.mark.parametrize(
    ("times", "deadline", "rows"),
    [
        (DAYS, DAYS[2], 2),
        (pa.array(DAYS, pa.date64()), DAYS[2], 2),
        (DAYS, MIDNIGHTS[2] + timedelta(microseconds=1), 3),
        (pa.array(MIDNIGHTS, pa.timestamp("s")), MIDNIGHTS[2] + timedelta(microseconds=1), 3),
        (pa.array(MIDNIGHTS, pa.timestamp("ns")), DAYS[2], 2),
        (pa.array(MIDNIGHTS, pa.timestamp("ns")), date(9999, 12, 31), 4),
        (IN_BERLIN, MIDNIGHTS[2].replace(tzinfo=timezone.utc), 2),
        (IN_BERLIN, MIDNIGHTS[2] + timedelta(minutes=30), 2),
        (CENTS, 1.1, 2),
        (CENTS, Decimal("1.101"), 3),
        ([-3, -2, -1, 0], -1.5, 2),
        ([-3, -2, -1, 0], Decimal("-1.5"), 2),
        ([0.5, 1.0, 1.5, 2.0], 2, 3),
        ([1, 2, 3, 4], -float("inf"), 1),
        ([1, 2, 3, 4], float("inf"), 4),
        ([1, 2, 3, 4], float("nan"), 4),
        ([1, 2, 3, 4], None, 4),
    ],
)
def test_a_deadline_compares_with_the_time_as_in_a_condition(times, deadline, rows):
    assert held(times, [deadline] * 4) == rows


def test_a_deadline_may_be_text():
    assert held(MIDNIGHTS, [0] * 4, before="'2025-01-03'") == 2


@pytest.mark.parametrize("clause", ["AFTER MATCH SKIP FOR 1 {}", "{} WITHIN 2 EVENTS BEFORE 5"])
def test_a_null_time_is_an_error(clause):
    query = spectre.compile("ORDER BY t MEASURES 1 AS n " + clause.format("PATTERN (A)"))
    table = pa.table({"t": [1, None]})
    for run in (query.run, query.stream(table.schema).push):
        with pytest.raises(spectre.DataError, match="cannot be measured on NULL"):
            run(table)


def test_the_rows_of_a_quiet_period_are_unmatched():
    text = """ORDER BY t MEASURES MATCH_NUMBER() AS m ALL ROWS PER MATCH WITH UNMATCHED ROWS
    AFTER MATCH SKIP FOR 2.5 PATTERN (A)"""
    found = spectre.compile(text).run(pa.table({"t": range(5)}))
    assert found["m"].to_pylist() == [1, None, None, 2, None]


def test_a_file_gives_the_columns_that_only_the_clauses_read():
    text = "ORDER BY t MEASURES 1 AS n PATTERN (A) HAVING SUM(v) > 1 WITHIN 5 BEFORE due"
    assert Needs.of(compiled_of(spectre.compile(text)).checked).required == {"t", "v", "due"}
