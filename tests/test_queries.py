"""Runs each file in queries/ with the command in its own comment.

The matches in the small samples are worked out from the language's rules. Those in the quotes come
from plain loops, one a query.
"""

import csv
import re
import shlex
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.cli import spectre as command
from spectre.synthetic import LEADERS
from tests.older import cli_runner

ROOT = Path(__file__).parent.parent

# Times are on 2025-01-06, and dates in January 2025.
IN_SAMPLES = {
    "qe": ["09:30:00 09:30:30", "09:30:00 09:30:50", "09:30:20 09:31:10"],
    "paid_or_timed_out": [
        "0041 10:00:00 10:05:00",
        "0042 10:02:00 -",
        "0043 10:10:00 -",  # Paid after exactly 30 minutes, and a window is half-open.
        "0044 10:15:00 10:44:00",
        "0045 10:50:00 -",
    ],
    "timed_out": ["0042 10:02:00", "0043 10:10:00", "0045 10:50:00"],
    "failed_logins": ["acct-1 08:00:00 7 08:01:10", "acct-4 08:02:20 5 08:03:35"],
    "reconciliation": [
        "K1 books 120.0 N2",
        "K2 books 120.0 N3",
        "K4 books 310.25 -",
        "N1 bank 75.5 K3",
        "N4 bank 120.0 -",
        "N5 bank 310.25 -",
    ],
    "snoop_chronicle": ["a1 b1", "a2 b2", "a3 b3"],
    "snoop_continuous": ["a1 b1", "a2 b1", "a3 b3"],
    "snoop_cumulative": ["a1 a2 b1", "a3 a3 b3"],
    "snoop_recent": ["a2 b1", "a2 b2", "a3 b3"],
    "v_shape": ["ACME 06 21.0 10", "ACME 10 21.2 16", "INIT 07 47.5 10", "INIT 10 42.0 15"],
    "double_bottom": ["ACME 06 21.0 21.2 16"],
    "funnel": ["v1 12:00:00 12:07:00 12:12:00", "v3 12:33:00 12:40:00 12:45:00"],
    "sessions": [
        "v1 1 12:00:00 12:12:00 6",
        "v1 2 14:00:00 14:00:00 1",
        "v2 1 12:01:00 12:05:00 2",
        "v2 2 13:20:00 13:20:00 1",
        "v3 1 12:03:00 12:45:00 5",
    ],
    "rework": ["2 11:14:00 2 17:14:00", "3 11:21:00 1 14:21:00"],
}


def rises(quote):
    return quote.close > quote.open


def falls(quote):
    return quote.close < quote.open


def followers(leaders, q, leads, follows, *, of_any=False):
    def find(quotes):
        consumed = set()
        for start, leader in enumerate(quotes):
            if leader.symbol in leaders and leads(leader) and start not in consumed:
                found = [
                    at
                    for at, quote in enumerate(quotes[start + 1 : start + 8_000], start + 1)
                    if (of_any or quote.symbol not in leaders)
                    and at not in consumed
                    and follows(quote, leader)
                ][:q]
                if len(found) == q:
                    consumed.update(found)
                    yield leader.ts, leader.symbol, quotes[found[-1]].ts

    return find


def first_in_each_window(quotes, size, hop, search):
    consumed = set()
    for start in range(0, len(quotes), hop):
        visible = [at for at in range(start, len(quotes))[:size] if at not in consumed]
        if bound := search(visible):
            consumed.update(bound)
            yield quotes[min(bound)].ts, quotes[max(bound)].ts, len(bound)


def swings(quotes):
    def search(visible):
        wanted, bound = list("l" + "bhbl" * 3), []
        for at in visible:
            price = quotes[at].close
            zone = "l" if price < 12 else "h" if price > 300 else "b" if 12 < price < 300 else ""
            if zone == wanted[0]:
                bound.append(at)
                wanted.pop(0)
                if not wanted:
                    return bound
            elif zone == "b" and bound:
                bound.append(at)
        return None

    return first_in_each_window(quotes, 8_000, 1_000, search)


def symbol_sets(quotes):
    def search(visible):
        bound = {}
        for at in visible:
            if quotes[at].symbol in (("S001", "S002") if bound else ("S000",)):
                bound.setdefault(quotes[at].symbol, at)
        return list(bound.values()) if len(bound) == 3 else None

    return (match[:2] for match in first_in_each_window(quotes, 1_000, 100, search))


IN_QUOTES = {
    "q1": followers(LEADERS, 40, rises, lambda quote, _: rises(quote)),
    "q1_any": followers(LEADERS, 40, rises, lambda quote, _: rises(quote), of_any=True),
    "q1_falling": followers(("AAPL", "MSFT"), 40, falls, lambda quote, _: falls(quote)),
    "q2": swings,
    "q3": symbol_sets,
    "q4": followers(
        LEADERS, 20, rises, lambda a, b: rises(a) and abs(a.close - b.close) < 0.02 * b.close
    ),
    "q5": followers(LEADERS, 40, rises, lambda a, b: a.close / a.open > b.close / b.open),
}


@pytest.fixture(autouse=True)
def in_root(monkeypatch):
    monkeypatch.chdir(ROOT)


def text_of(name):
    return Path(f"queries/{name}.sql").read_text()


def arguments_of(name):
    return shlex.split(re.search(rf"-- +spectre (run queries/{name}\.sql .*)", text_of(name))[1])


def run(*arguments):
    result = cli_runner().invoke(command, arguments, catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return result


def rows_of(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_every_query_has_an_expectation():
    assert {path.stem for path in Path("queries").glob("*.sql")} == {*IN_SAMPLES, *IN_QUOTES}
    assert tuple(Path("queries/leaders.txt").read_text().split()) == LEADERS


@pytest.mark.parametrize("name", IN_SAMPLES)
def test_matches_in_the_samples(name):
    _, *rows = csv.reader(run(*arguments_of(name)).stdout.splitlines())
    short = [[re.sub("2025-01-(06 )?", "", cell) or "-" for cell in row] for row in rows]
    assert sorted(map(" ".join, short)) == IN_SAMPLES[name]


@pytest.mark.parametrize("name", IN_QUOTES)
def test_matches_in_the_quotes(name):
    arguments = arguments_of(name)
    quotes = list(pq.read_table(arguments[2]).to_pandas().itertuples())
    expected = list(IN_QUOTES[name](quotes))
    assert len(expected) > 3
    output = run(*arguments, "--format", "arrow").stdout_bytes
    assert rows_of(pa.ipc.open_file(output).read_all()) == expected


def test_qe_has_five_matches_without_consumption(tmp_path):
    query = tmp_path / "qe.sql"
    query.write_text(text_of("qe").replace("CONSUME (B)", ""))
    output = run("run", str(query), "datasets/causes.csv").stdout
    assert output.replace("2025-01-06 09:", "").split() == [
        "cause,effect",
        *["30:00,30:30", "30:00,30:50"],
        *["30:20,30:30", "30:20,30:50", "30:20,31:10"],
    ]


@pytest.mark.parametrize("activity", ["W_Completeren aanvraag", "W_Valideren aanvraag"])
def test_rework_in_real_loans_agrees_with_a_regular_expression(shared_file, activity):
    loans = pq.read_table(shared_file("data/loans.parquet"))
    cases = defaultdict(list)
    for event in loans.to_pandas().sort_values("ts", kind="stable").itertuples():
        cases[event.case].append(event)
    letters = {"START": "s", "COMPLETE": "c", "SCHEDULE": "x"}
    expected = []
    for case, events in cases.items():
        trace = "".join(letters[e.lifecycle] if e.activity == activity else "o" for e in events)
        for found in re.finditer("c(o*so*c)+", trace):
            first, last = events[found.start()], events[found.end() - 1]
            expected.append((case, first.ts, found[0].count("s"), last.ts))
    assert len(expected) > 1_000
    matches = spectre.compile(text_of("rework"), params={"activity": activity}).run(loans)
    assert sorted(rows_of(matches)) == sorted(expected)
