"""Statements in the style of each dialect's users. On TICKER, all of them find the same two Vs."""

import datetime as dt

import pyarrow as pa
import pytest

import spectre

PRICES = [12, 17, 15, 11, 14, 19, 19, 16, 20, 20]
TICKER = pa.table(
    {
        "symbol": ["ACME"] * len(PRICES),
        "tstamp": [dt.datetime(2011, 4, 1 + day) for day in range(len(PRICES))],
        "price": PRICES,
    }
)
STATEMENTS = {
    "trino": """
        SELECT m.bottom, m.days FROM memory.default."ticker" AS t MATCH_RECOGNIZE (
          PARTITION BY symbol ORDER BY tstamp
          MEASURES array_min(array_agg(U.price)) AS bottom,
                   date_diff('day', START.tstamp, FINAL LAST(UP.tstamp)) AS days
          ONE ROW PER MATCH AFTER MATCH SKIP PAST LAST ROW
          PATTERN (START DOWN+ UP+) SUBSET U = (DOWN, UP)
          DEFINE DOWN AS price < PREV(price) AND tstamp > from_iso8601_date('2011-01-01'),
                 UP AS price > PREV(price)
        ) AS m""",
    "snowflake": """
        select bottom, days from markets.public.ticker match_recognize(
          partition by symbol order by tstamp
          measures match_number as n, min(price)::number(10, 0) as bottom,
                   datediff(day, first(tstamp), last(tstamp)) as days // whole days
          one row per match after match skip to last row_up
          pattern(row_before row_down+ row_up+)
          define row_down as iff(div0(price, lag(price)) < 1, true, false),
                 row_up as price > lag(price) and dayname(tstamp) ilike '%'
        );""",
    "oracle": """
        SELECT MR.bottom, MR.days FROM Ticker MATCH_RECOGNIZE (
          PARTITION BY symbol ORDER BY tstamp
          MEASURES NVL(LAST(DOWN.price), 0) bottom,
                   EXTRACT(DAY FROM LAST(UP.tstamp) - STRT.tstamp) days
          AFTER MATCH SKIP TO UP
          PATTERN (STRT DOWN{1,} UP+)
          DEFINE STRT AS TRUNC(tstamp) >= TO_DATE('01-APR-2011', 'DD-MON-YYYY'),
                 DOWN AS DOWN.price < PREV(DOWN.price),
                 UP AS UP.price > PREV(UP.price) AND TO_CHAR(tstamp, 'YYYY') ^= '2012'
        ) MR""",
    "flink": """
        SELECT T.bottom, T.days FROM `Ticker` MATCH_RECOGNIZE (
          PARTITION BY symbol ORDER BY tstamp
          MEASURES LAST(D.price) AS bottom, TIMESTAMPDIFF(DAY, S.tstamp, LAST(U.tstamp)) AS days,
                   MATCH_ROWTIME() AS rowtime
          ONE ROW PER MATCH AFTER MATCH SKIP TO LAST E
          PATTERN (S D+ U+ E) WITHIN INTERVAL '30' DAY
          DEFINE D AS (LAST(D.price, 1) IS NULL AND D.price < S.price)
                   OR D.price < LAST(D.price, 1),
                 U AS U.price > COALESCE(LAST(U.price, 1), LAST(D.price)),
                 E AS E.price <= LAST(U.price) AND DATE_FORMAT(tstamp, 'yyyy-MM') = '2011-04'
        ) AS T""",
}


@pytest.mark.parametrize("dialect", STATEMENTS)
def test_a_pasted_statement_runs(dialect):
    found = spectre.compile(STATEMENTS[dialect]).run(TICKER)
    assert found.to_pydict() == {"bottom": [11, 16], "days": [4, 2]}


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        ("SELECT", "mr ORDER BY mr.n", "ORDER"),
        ("SELECT", "LIMIT 5", "LIMIT"),
        ("SELECT DISTINCT", "", "DISTINCT"),
        ("WITH t AS (SELECT 1) SELECT", "", "WITH"),
    ],
)
def test_more_around_the_clause_is_pointed_at(before, after, word):
    text = f"{before} n FROM t MATCH_RECOGNIZE (MEASURES 1 AS n PATTERN (A)) {after}"
    with pytest.raises(spectre.QueryError, match=f"(outer|no) {word}") as caught:
        spectre.compile(text)
    assert caught.value.column == text.index(word) + 1
