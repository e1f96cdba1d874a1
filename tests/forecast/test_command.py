"""`spectre forecast`, on synthetic events and on real loan applications."""

import re

import pyarrow.parquet as pq
import pytest

from spectre.cli import spectre as command
from tests.forecast.test_truth import DEFINE, HEAD, events
from tests.older import cli_runner

LOANS = 'PARTITION BY "case" ORDER BY ts MEASURES A.ts AS opened'
APPROVED = f"""{LOANS} PATTERN (A B C)
DEFINE A AS activity = 'A_SUBMITTED', B AS activity = 'A_ACCEPTED', C AS activity = 'A_APPROVED'
WITHIN 30 DAYS FROM A UNTIL activity IN ('A_DECLINED', 'A_CANCELLED')"""
UNANSWERED = f"""{LOANS} PATTERN (A NOT B)
DEFINE A AS activity = 'A_FINALIZED', B AS activity = 'O_SENT_BACK' WITHIN 14 DAYS FROM A"""
CANCELLED = f"""{LOANS} PATTERN (A B C)
DEFINE A AS activity = 'A_PREACCEPTED', B AS activity = 'O_SENT', C AS activity = 'O_CANCELLED'
WITHIN 21 DAYS FROM A UNTIL activity IN ('A_DECLINED', 'A_APPROVED')"""


@pytest.fixture
def forecast(tmp_path):
    def run(text, data, *options, code=0):
        (tmp_path / "query.sql").write_text(text)
        words = ["forecast", tmp_path / "query.sql", data, *options]
        result = cli_runner().invoke(command, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result.stderr if code else result.stdout

    return run


def figure(report, name):
    return float(re.search(rf"^{name}: +([-\d.]+)", report, re.MULTILINE)[1])


@pytest.mark.parametrize(
    ("text", "options", "skill"),
    [
        (APPROVED, [], 0.12),
        (APPROVED, ["--learn", "activity"], 0.17),
        (UNANSWERED, [], 0.08),
        (UNANSWERED, ["--learn", "activity"], 0.08),
        (CANCELLED, ["--learn", "activity"], 0.03),
    ],
    ids=range(5),
)
def test_real_loans(forecast, shared_file, text, options, skill):
    report = forecast(text, shared_file("data/loans.parquet"), "--every", "1 day", *options)
    assert figure(report, "skill") >= skill
    assert figure(report, "calibration error") <= 0.05


def test_an_unordered_history_and_its_diagram(forecast, tmp_path):
    table = events(30_000, [0.1, 0.06, 0])
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(table.sort_by("kind"), tmp_path / "b.parquet")
    text = f"{HEAD} PATTERN (A B) {DEFINE} WITHIN 4000 FROM A"
    report = forecast(text, tmp_path / "a.parquet", "--plot", tmp_path / "curve.png")
    assert forecast(text, tmp_path / "b.parquet") == report
    assert figure(report, "skill") > 0.1
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("rest", "options", "code", "message"),
    [
        ("ORDER BY t DESC", [], 3, "ascending"),
        ("ORDER BY t", ["--learn", "kynd"], 3, "names no column"),
        ("ORDER BY t", ["--every", "1 day"], 3, "bare number"),
        ("ORDER BY t", ["--every", "5000"], 4, "see --every"),
        ("ORDER BY t", [], 4, "no forecast to score"),
    ],
)
def test_refusals(forecast, tmp_path, rest, options, code, message):
    pq.write_table(events(40, [0.1, 0.06, 0]), tmp_path / "a.parquet")
    text = f"{rest} MEASURES A.t AS opened PATTERN (A B) {DEFINE} WITHIN 9 EVENTS FROM A"
    assert message in forecast(text, tmp_path / "a.parquet", *options, code=code)


@pytest.mark.parametrize(
    ("rows", "message"), [(0, "no events to replay"), (40, "no window is open")]
)
def test_a_history_without_a_start(forecast, tmp_path, rows, message):
    pq.write_table(events(rows, [0, 0.06, 0]), tmp_path / "a.parquet")
    text = f"{HEAD} PATTERN (A B) {DEFINE} WITHIN 9 FROM A"
    assert message in forecast(text, tmp_path / "a.parquet", code=4)
