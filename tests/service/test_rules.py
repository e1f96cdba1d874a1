"""`spectre stream` with a folder of rules: reloading, checkpoints under other rules, suspension."""

import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from spectre.cli import spectre as command
from spectre.service import reloading
from tests.conftest import ROOT
from tests.older import cli_runner


def pair(second="v > 5", rest=""):
    return f"""PARTITION BY who ORDER BY t MEASURES A.t AS a, B.t AS b PATTERN (A B)
        DEFINE A AS v = 0, B AS {second} WITHIN 100 FROM A {rest}"""


def event(t, v, who="x", **more):
    return json.dumps({"t": t, "who": who, "v": v, **more}) + "\n"


def write(**rules):
    for name, text in rules.items():
        path = Path("rules", f"{name}.sql")
        path.unlink() if text is None else path.write_text(text)


def alerts(lines):
    return [(row["rule"], *json.loads(row["match"]).values()) for row in csv.DictReader(lines)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("rules", "in"):
        Path(name).mkdir()


def stream(*lines, options=(), query="rules", code=0):
    """One more run from the checkpoint. Gives what it says."""
    with open("in/events", "a") as file:
        file.writelines(lines)
    words = ["stream", query, "--watch", "in", "--until-idle", "0", "-o", "out.csv", *options]
    result = cli_runner().invoke(command, [*words, "--checkpoint", "state", "--keep-open"])
    assert result.exit_code == code, (result.stderr, result.exception)
    return result.stderr


def written():
    return alerts(Path("out.csv").read_text().splitlines())


def test_a_running_process_reloads_and_outlives_a_faulty_edit(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    write(big=pair())
    words = [sys.executable, "-m", "spectre", "stream", "rules", "--reload", "--format", "jsonl"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, text=True, **pipes) as process:

        def alert_after(*lines):
            print(*lines, sep="", end="", file=process.stdin, flush=True)
            row = json.loads(process.stdout.readline())
            return row["rule"], *json.loads(row["match"]).values()

        def hear(start):
            return next(line for line in process.stderr if line.startswith(start))

        assert alert_after(event(1, 0, "y"), event(2, 0), event(3, 6)) == ("big", "x", 2, 3)
        write(big=pair("v > 8"))
        assert hear("note: reloaded") == "note: reloaded the rules: retuned big\n"
        # The window of y is older than the new threshold.
        assert alert_after(event(4, 0), event(5, 6), event(6, 6, "y")) == ("big", "y", 1, 6)
        write(big=pair("v >"))
        assert "the old ones go on: rule 'big': line 2" in hear("warning")
        write(big=pair("w > 8"))
        assert "'w'" in hear("warning").lower()
        process.send_signal(signal.SIGHUP)
        hear("warning: the rules were not reloaded")
        assert alert_after(event(7, 9)) == ("big", "x", 4, 7)
        process.send_signal(signal.SIGUSR1)
        assert hear("big").split()[1] == "3"
        process.stdin.close()
        assert process.wait() == 0


def test_a_checkpoint_goes_on_under_other_rules():
    write(same=pair(), tuned=pair(), gone=pair(), other=pair())
    stream(event(1, 0), event(2, 1))
    write(tuned=pair("v > 7"), gone=None, other=pair("v >= 6"), new=pair("v > 6"))
    said = stream(event(3, 0), event(4, 6), event(5, 8))
    assert "added new; removed gone; retuned tuned; restarted other\n" in said
    assert sorted(written()) == [
        *[("new", "x", 3, 5), ("other", "x", 3, 4), ("same", "x", 1, 4)],
        *[("same", "x", 3, 4), ("tuned", "x", 1, 4), ("tuned", "x", 3, 5)],
    ]
    assert stream() == ""


@pytest.mark.parametrize("is_json", [True, False])
def test_a_new_rule_may_read_a_column_that_no_rule_read_before(is_json):
    def line(t, v, fee):
        return event(t, v, fee=fee) if is_json else f"{t},x,{v},{'' if fee is None else fee}\n"

    write(big=pair())
    stream("" if is_json else "t,who,v,fee\n", line(1, 0, None), line(2, 1, 3), line(3, 1, None))
    write(typo=pair("fe > 2"))
    assert "rule 'typo'" in stream(code=3)
    write(typo=None, dear=pair("fee > 9"))
    assert "'fee' is read from now on" in stream(line(4, 0, 1), line(5, 1, 10.5), line(6, 7, 2))
    assert sorted(written()) == [("big", "x", 1, 6), ("big", "x", 4, 6), ("dear", "x", 4, 5)]


def test_a_rule_that_fails_is_suspended_until_it_is_edited():
    write(bad=pair("10 / (v - 3) > 0"), good=pair())
    said = stream(event(1, 0), event(2, 3), event(3, 6), options=["--stats"])
    assert "warning: suspended bad until it is edited: " in said and "zero" in said
    assert said.endswith("warning: still suspended: bad\n")
    assert "suspended bad" in stream(event(4, 0), event(5, 6))
    write(bad=pair("v > 3"))
    assert "suspended" not in stream(event(6, 0), event(7, 4))
    assert written() == [("good", "x", 1, 3), ("good", "x", 4, 5), ("bad", "x", 6, 7)]


def test_or_else_it_stops_the_stream():
    write(bad=pair("10 / (v - 3) > 0"), good=pair())
    said = stream(event(1, 0), event(2, 3), options=["--on-error", "raise"], code=4)
    assert "rule 'bad'" in said


def test_one_query_is_retuned_only_when_asked_to():
    write(one=pair("v > :least"))
    stream(event(1, 0), query="rules/one.sql", options=["-pleast=5"])
    later = event(2, 0), event(3, 6), event(4, 8)
    assert "--retune" in stream(*later, query="rules/one.sql", options=["-pleast=7"], code=4)
    stream(query="rules/one.sql", options=["-pleast=7", "--retune"])
    assert Path("out.csv").read_text() == "who,a,b\nx,1,3\nx,2,4\n"
    assert "one query" in stream(options=["-pleast=7"], code=4)


def test_files_are_read_again_once_they_have_stopped_changing(monkeypatch):
    monkeypatch.setattr(reloading, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(reloading, "_WORK_PER_LOOK", 0)
    watch = reloading.Reloading(lambda: ["rules/a.sql"])
    looks = []
    for edit in ({}, {"a": "half"}, {"a": "the whole"}, {}, {}, {"a": None}, {}):
        write(**edit)
        looks.append(watch.is_due())
    assert looks == [False, False, False, True, False, False, True]
    watch.request()
    assert [watch.is_due(), watch.is_due()] == [True, False]
