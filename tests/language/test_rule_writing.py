"""Filtered and ordered aggregates, quantiles, computed keys, addresses, distances, long lists."""

import datetime as dt
import ipaddress
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import spectre
from tests.language.support import evaluate

SALES = pa.table({"t": [1, 2, 3, 4], "v": [10, 40, None, 20], "kind": ["a", "b", "a", "a"]})


def rows(text, table, **options):
    return [tuple(row.values()) for row in spectre.compile(text, **options).run(table).to_pylist()]


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("SUM(v) FILTER (WHERE kind = 'a')", 30),
        ("COUNT(*) FILTER (WHERE kind = 'a')", 3),
        ("ARRAY_AGG(v) FILTER (WHERE kind = 'a')", [10, None, 20]),
        ("ARRAY_AGG(t ORDER BY v DESC NULLS LAST)", [2, 4, 1, 3]),
        ("LISTAGG(kind, '') WITHIN GROUP (ORDER BY t DESC)", "aaba"),
        ("MEDIAN(v)", 20),
        ("PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY v)", 15),
        ("PERCENTILE_DISC(0.25) WITHIN GROUP (ORDER BY v)", 10),
        ("CONCAT_WS('', ARRAY_AGG(CLASSIFIER()))", "AAAA"),
    ],
)
def test_aggregates(measure, expected):
    assert rows(f"ORDER BY t MEASURES {measure} AS m PATTERN (A+)", SALES) == [(expected,)]


def test_a_measure_names_an_earlier_one_unless_a_column_has_that_name():
    text = "MEASURES FIRST(temp) AS lo, LAST(temp) AS hi, hi - lo AS rise PATTERN (A+)"
    assert rows(text, pa.table({"temp": [12, 35, 41]})) == [(12, 41, 29)]
    assert rows(text, pa.table({"temp": [12, 35, 41], "lo": [0, 0, 1]})) == [(12, 41, 40)]


def test_keys_are_computed_or_nested():
    users = [{"name": name} for name in ("Al", "Bo", "al", "AL")]
    events = pa.table({"user": users, "t": [1, 2, 3, 4]})
    text = """PARTITION BY LOWER(user.name) AS who ORDER BY -t
        MEASURES ARRAY_AGG(t) AS ts PATTERN (A+)"""
    assert sorted(rows(text, events)) == [("al", [4, 3, 1]), ("bo", [2])]


def test_a_stream_has_computed_keys():
    events = pa.table({"e": [{"at": at, "k": at % 2} for at in range(8)]})
    query = spectre.compile("PARTITION BY e.k ORDER BY e.at MEASURES B.e.at AS b PATTERN (A B)")
    stream = query.stream(events.schema)
    first = stream.push(events[:5])
    stream = query.restore(stream.snapshot())
    found = pa.concat_tables([first, stream.push(events[5:]), stream.close()]).sort_by("b")
    assert found.to_pydict() == {"e.k": [0, 1, 0, 1], "b": [2, 3, 6, 7]}


def test_addresses_within_networks():
    chance = random.Random(0)
    texts = [f"10.{chance.randrange(4)}.{chance.randrange(256)}.1" for _ in range(200)]
    texts += ["2001:db8::1", "2001:db9::1"]
    blocks = ["10.1.0.0/16", "10.1.4.0/24", "10.2.128.0/17", "2001:db8::/32"]
    inside = [
        any(ipaddress.ip_address(x) in ipaddress.ip_network(y) for y in blocks) for x in texts
    ]
    found = evaluate("IP_IN_CIDR(ip, :blocks)", {"blocks": blocks}, ip=[*texts, None])
    assert found.to_pylist() == [*inside, None]
    as_trino = evaluate("CONTAINS('10.1.0.0/16', CAST(ip AS IPADDRESS))", ip=texts[:200])
    assert as_trino.to_pylist() == [text.startswith("10.1.") for text in texts[:200]]
    with pytest.raises(spectre.QueryError, match="0/40"):
        evaluate("IP_IN_CIDR(ip, '10.1.0.0/40')", ip=texts)


def test_the_distance_from_the_equator_to_a_pole():
    (km,) = evaluate("GREAT_CIRCLE_DISTANCE(0, 0, lat, 0)", lat=[90.0]).to_pylist()
    assert km == pytest.approx(6371.01 * np.pi / 2)


@pytest.mark.parametrize("kind", [int, str, float])
@pytest.mark.parametrize("with_null", [False, True])
def test_a_long_in_list(kind, with_null):
    listed = [*map(kind, range(0, 10_000, 2)), *[None] * with_null]
    found = evaluate("v IN :listed", {"listed": listed}, v=[kind(4), kind(5), None])
    assert found.to_pylist() == [True, None if with_null else False, None]


def test_an_ordered_dictionary_is_compared_in_its_order():
    order = ["low", "medium", "high"]
    levels = pd.DataFrame({"level": pd.Categorical([*order, "low"], order, ordered=True)})
    text = "MEASURES COUNT(*) AS n, MAX(level) AS m PATTERN (A B+) DEFINE B AS level > PREV(level)"
    assert rows(text, levels) == [(3, "high")]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("HOUR(TIMESTAMP '2038-07-01 12:00:00 UTC' AT TIME ZONE 'America/New_York')", 8),
        ("HOUR(at AT TIME ZONE 'America/New_York')", 8),
        ("day + CAST(clock AS TIME)", dt.datetime(2025, 5, 1, 8)),
        ("DATE '2025-05-02' - day + 1", 2),
        ("MONTHS_BETWEEN(DATE '1997-02-28', DATE '1996-10-30')", 3.93548387),
        ("MONTHS_BETWEEN(DATE '2025-07-01', day)", 2),
    ],
)
def test_times(expression, expected):
    at = [dt.datetime(2038, 7, 1, 12, tzinfo=dt.timezone.utc)]
    found = evaluate(expression, at=at, day=[dt.date(2025, 5, 1)], clock=["08:00:00"])
    assert found.to_pylist() == [expected]


def test_a_window_shorter_than_a_day_on_dates_is_warned_of():
    days = pa.table({"day": [dt.date(2025, 5, 1)] * 2, "clock": ["08:00:00", "17:30:00"]})
    text = "ORDER BY {} MEASURES COUNT(*) AS n PATTERN (A B) WITHIN 5 MINUTES FROM A"
    query = spectre.compile(text.format("day, clock"))
    assert "whole day" in str(query.explain(days.schema))
    with pytest.warns(UserWarning, match="whole day"):
        query.run(days)
    assert rows(text.format("day + CAST(clock AS TIME)"), days) == []


def test_running_first_reads_ahead_as_in_trino_and_is_warned_of():
    text = """MEASURES RUNNING FIRST(HIGH.temp) AS first ALL ROWS PER MATCH
        PATTERN (LOW HIGH+) DEFINE HIGH AS temp > 30"""
    query, temps = spectre.compile(text), pa.table({"temp": [12, 35, 41]})
    assert query.run(temps)["first"].to_pylist() == [35, 35, 35]
    assert "DuckDB" in str(query.explain(temps.schema))


def test_a_greedy_quantifier_gives_a_row_back():
    text = """MEASURES COUNT(*) AS n PATTERN (FALL{2,} LOW)
        DEFINE FALL AS LAST(FALL.v, 1) IS NULL OR v < LAST(FALL.v, 1), LOW AS v < FIRST(FALL.v)"""
    assert rows(text, pa.table({"v": [9, 7, 4, 11]})) == [(3,)]


def test_a_slow_regular_expression_can_be_interrupted():
    script = """
import pyarrow as pa, random, signal, spectre
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
texts = pa.table({"s": ["".join(random.choices("ab", k=5000))] * 5000})
query = spectre.compile(
    "MEASURES 1 AS one PATTERN (A) DEFINE A AS REGEXP_LIKE(s, '(a|b)*a(a|b){200}c')")
print(flush=True)
query.run(texts)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("wrong", "advice", "followed"),
    [
        ("MEASURES v AS w, PATTERN (A)", "remove the comma", "MEASURES v AS w PATTERN (A)"),
        *(
            (
                f"MEASURES v AS w PATTERN (A) DEFINE A AS day < {now}",
                "parameter",
                "MEASURES v AS w PATTERN (A) DEFINE A AS day < :now",
            )
            for now in ("CURRENT_DATE", "CURRENT_TIMESTAMP", "NOW()")
        ),
    ],
)
def test_advice_works_when_it_is_followed(wrong, advice, followed):
    table = pa.table({"v": [2], "day": [dt.date(2025, 5, 1)]})
    with pytest.raises(spectre.QueryError, match=advice):
        rows(wrong, table)
    assert rows(followed, table, params={"now": dt.date(2026, 1, 1)})[0][-1] == 2


def test_a_key_may_have_a_dot_in_its_name():
    table = pa.table({"node.id": [1], "v": [2]})
    assert rows("PARTITION BY node.id MEASURES v AS w PATTERN (A)", table) == [(1, 2)]
