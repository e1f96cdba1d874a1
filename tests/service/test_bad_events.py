"""Poison rows, bad clocks, the memory limit and quiet times, in the command and in `serve`."""

import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import spectre
from tests.service.running import append, rows_in, serving, stream

OPTIONS = ["--watch", "in", "--until-idle", "0", "--checkpoint", "ck", "-o", "out.jsonl"]
EACH = "ORDER BY t MEASURES v AS v PATTERN (A)"
pytestmark = pytest.mark.usefixtures("workplace")


def run(*events, options=(), code=0, closes=False):
    append("in/log", "".join(json.dumps({"t": t, "v": v, "more": 1}) + "\n" for t, v in events))
    return stream(*OPTIONS, *["--keep-open"] * (not closes), *options, code=code).stderr


def found():
    return [row["v"] for row in rows_in("out.jsonl")]


def rejects():
    return [(row["line"], row["reason"].split(":")[0]) for row in rows_in("ck/rejects.jsonl")]


@pytest.mark.parametrize(
    "query",
    [
        f"PARTITION BY 0 / v {EACH}",
        f"SELECT * FROM (SELECT * FROM e WHERE 9 / v > 0) MATCH_RECOGNIZE ({EACH})",
    ],
)
def test_an_event_on_which_a_key_or_a_where_fails_is_set_aside(query):
    Path("query.sql").write_text(query)
    run((1, 1), (2, 0), (3, 2), closes=True)
    assert found() == [1, 2] and [line for line, _ in rejects()] == [2]


@pytest.mark.parametrize(
    ("condition", "poison"),
    [("100 / v > 0", 0), ("CAST(v AS TINYINT) > 0", 300), ("v * v > 0", 2**40)],
)
def test_the_advice_for_a_poison_row_in_the_checkpoint_works(condition, poison):
    Path("query.sql").write_text(f"{EACH} DEFINE A AS {condition}")
    late = ["--lateness", "5"]
    run((1, 1), (7, poison), (8, 2), options=late)
    for _ in range(2):
        said = run((20, 3), options=late, code=4)
        assert "error: in/log, line 2: " in said and "add --on-error skip" in said
    assert "in/log, line 2: " in run(options=[*late, "--on-error", "skip"])
    run(options=late, closes=True)
    assert found() == [1, 2, 3, 3] and [line for line, _ in rejects()] == [2]


def test_a_failure_keeps_the_matches_before_it():
    Path("query.sql").write_text(f"{EACH} DEFINE A AS 100 / v > 0")
    append("in/a", "".join(f'{{"t": {t}, "v": 1}}\n' for t in range(30)))
    assert "in/log, line 1: division" in run((30, 0), code=4)
    assert len(found()) == 30
    run((31, 1), options=["--on-error", "skip"])
    assert len(found()) == 31


@pytest.mark.parametrize(
    "times",
    [
        [
            "2025-03-07 10:00:00",
            "2099-01-01 00:00:00",
            "2025-03-07 10:00:01",
            "2025-03-10 08:00:00",
        ],
        [1741341600, 4070908800, 1741341601, 1741600000],
        [1741341600000, 4070908800000, 1741341601000, 1741600000000],
    ],
)
def test_a_bad_clock_is_set_aside_by_default_and_a_weekend_is_not(times):
    Path("query.sql").write_text(EACH)
    for number, time in enumerate(times):
        run((time, number))
    assert found() == [0, 2, 3]
    if isinstance(times[0], int):  # Without a calendar, it takes ten events to tell.
        run(*((times[-1] + at, 4) for at in range(10)))
    (reject,) = rows_in("ck/rejects.jsonl")
    assert rejects() == [(2, "it is too far ahead")] and json.loads(reject["text"])["more"]


def test_the_guard_can_be_tightened_or_switched_off():
    Path("query.sql").write_text(EACH)
    events = [(0, 0), (500, 1), *((t, 2) for t in range(1, 11)), (10**12, 3)]
    run(*events, options=["--max-ahead", "100"])
    assert rejects() == [(2, "it is too far ahead")] and found()[-1] == 2
    run((10**12, 4), options=["--max-ahead", "off"])
    assert found()[-2:] == [3, 4]


def test_a_time_that_no_window_can_be_measured_on_is_set_aside():
    Path("query.sql").write_text(f"{EACH} WITHIN 2 FROM EVERY 1")
    run((0.5, 1), (1e300, 2), options=["--max-ahead", "off"], closes=True)
    assert set(found()) == {1} and [line for line, _ in rejects()] == [2]


@pytest.mark.parametrize(
    ("before", "after"),
    [(["--lateness", "9000"], ["--lateness", "10"]), ([], ["--retention", "10"])],
)
def test_the_advice_at_the_memory_limit_works(before, after):
    Path("query.sql").write_text(EACH)
    common = ["--limit", "stream_memory=100000", *(["--late", "repair"] if not before else [])]
    for start in range(0, 10_000, 500):
        events = [(t, t) for t in range(start, start + 500)]
        append("in/log", "".join(f'{{"t": {t}, "v": {v}}}\n' for t, v in events))
        try:
            run(options=common + before)
        except AssertionError as failure:
            assert f"a shorter {after[0]} would free some" in str(failure)
            break
    run((start + 500, -1), options=common + after, closes=True)
    assert 0 < start < 9000 and found() == [*range(start + 500), -1]


def test_a_time_out_fires_on_a_quiet_stream():
    unpaid = "ORDER BY t MEASURES O.v AS v PATTERN (O NOT P) DEFINE O AS v > 0, P AS v < 0"
    now, tables = datetime.now(timezone.utc) - timedelta(days=3), []
    append("in/log", json.dumps({"t": now.isoformat(), "v": 1}) + "\n")
    with serving(
        f"{unpaid} WITHIN 0.3 SECONDS FROM O", "in", tables.append, idle="0.1 seconds"
    ) as service:
        service.until(lambda: tables)
    assert tables[0].to_pylist() == [{"v": 1}]


def test_idle_needs_times():
    append("in/log", '{"t": 1, "v": 1}\n')
    with pytest.raises(spectre.QueryError, match="--idle needs a query whose ORDER BY"):
        spectre.serve(EACH, "in", print, idle="1 second", until_idle=0)
    with pytest.raises(spectre.QueryError, match="idle is a duration"):
        spectre.serve(EACH, "in", print, idle=5)
