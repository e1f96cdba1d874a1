"""Output files that are rotated, deleted, foreign or full, and checkpoints that are damaged."""

import errno
import os
import pty
import shutil
from pathlib import Path

import pytest

from spectre.service.sinks import appending, file
from tests.service.running import append, rows_in, serving, start, stream

EACH = "ORDER BY t MEASURES t AS t PATTERN (A)"
OPTIONS = ["--watch", "in", "--until-idle", "0", "--checkpoint", "ck", "--keep-open"]


class KilledError(BaseException):
    """Nothing catches it, as nothing would SIGKILL."""


@pytest.fixture(autouse=True)
def query(workplace):
    Path("query.sql").write_text(EACH)


def add(*times):
    append("in/log", "".join(f'{{"t": {t}}}\n' for t in times))


def run(*times, output="out.jsonl", options=(), code=0):
    add(*times)
    return stream(*OPTIONS, "-o", output, *options, code=code).stderr


def times_in(*paths):
    return [row["t"] for row in rows_in(*paths)]


def rename(path):
    os.rename(path, f"{path}.1")


def truncate(path):
    shutil.copy(path, f"{path}.1")
    os.truncate(path, 0)


def move_away(path):
    shutil.copy(path, f"{path}.1")
    os.unlink(path)


ROTATIONS = pytest.mark.parametrize("rotate", [rename, truncate, move_away])


@ROTATIONS
@pytest.mark.parametrize("checkpoint", ["ck", None])
def test_rotation_while_it_runs(rotate, checkpoint):
    add(1, "true")
    with serving(EACH, "in", "out.csv", checkpoint=checkpoint, rejects="bad") as service:
        service.until(lambda: Path("out.csv").exists() and "1" in Path("out.csv").read_text())
        service.until(lambda: rows_in("bad"))
        rotate("out.csv"), rotate("bad")
        add(2, "false")
        service.until(lambda: rows_in("bad"))
    assert [Path(x).read_text() for x in ("out.csv.1", "out.csv")] == ["t\n1\n", "t\n2\n"]
    assert [row["line"] for row in rows_in("bad.1", "bad")] == [2, 4]


@ROTATIONS
def test_rotation_between_runs(rotate):
    run(1, 2)
    rotate("out.jsonl")
    assert not run(3) and times_in("out.jsonl.1", "out.jsonl") == [1, 2, 3]


@pytest.mark.parametrize("rotate", [None, rename, truncate])
@pytest.mark.parametrize("moment", ["before", "noted", "half", "written", "synced"])
def test_a_kill_at_each_step_of_a_delivery(monkeypatch, moment, rotate):
    def die(own, *data):
        if moment in ("half", "written"):
            usual(own, data[0][: 12 if moment == "half" else None])
        raise KilledError

    run(1)
    usual = appending.AppendedFile.append
    owner, step = {
        "before": (file.ExactFileSink, "_deliver"),
        "synced": (appending.AppendedFile, "sync"),
    }.get(moment, (appending.AppendedFile, "append"))
    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(owner, step, die)
        run(2, 3)
    if rotate:
        rotate("out.jsonl")
    said = run(4)
    if rotate is truncate and moment in ("half", "written"):  # Nothing can tell what the copy has.
        assert "may come again" in said and times_in("out.jsonl") == [2, 3, 4]
    else:
        assert times_in("out.jsonl.1", "out.jsonl") == [1, 2, 3, 4]


def test_a_file_of_another_is_refused_and_left_alone():
    Path("out.jsonl").write_text("mine\n")
    assert "out.jsonl: this file has rows that this stream did not write" in run(1, code=4)
    os.rename("out.jsonl", "mine")
    run()
    append("out.jsonl", "mine too\n")
    assert "did not write" in run(2, code=4)
    assert "did not write" in run(output="mine", options=["--format", "jsonl"], code=4)
    assert Path("mine").read_text() == "mine\n"
    assert Path("out.jsonl").read_text() == '{"t":1}\nmine too\n'


def test_another_format_is_refused_until_the_file_is_moved():
    run(1)
    assert "begun with --format jsonl" in run(2, options=["--format", "csv"], code=4)
    rename("out.jsonl")
    run(options=["--format", "csv"])
    assert Path("out.jsonl").read_text() == "t\n2\n"


@pytest.mark.parametrize("options", [[], ["--checkpoint", "other"]])
def test_a_second_stream_is_refused_the_output_and_the_checkpoint(options):
    add(1)
    with serving(EACH, "in", "out.jsonl", checkpoint="ck") as service:
        service.until(lambda: rows_in("out.jsonl"))
        second = stream("--watch", "in", "-o", "out.jsonl", *options, code=4)
        assert "out.jsonl: another spectre stream is writing" in second.stderr
        assert "ck: another spectre stream is using" in run(output="more.csv", code=4)
    assert times_in("out.jsonl") == [1]


def test_a_full_disk_names_the_file_and_loses_nothing(monkeypatch):
    def fill(descriptor, data):
        usual(descriptor, data[:3])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run(1)
    with monkeypatch.context() as patch:
        usual = os.write
        patch.setattr(appending.os, "write", fill)
        assert "error: out.jsonl: cannot be written: No space left" in run(2, code=4)
    assert Path("out.jsonl").read_text() == '{"t":1}\n'
    assert not run(3) and times_in("out.jsonl") == [1, 2, 3]


@pytest.mark.parametrize("was_killed", [False, True])
def test_the_advice_for_a_damaged_checkpoint_works(monkeypatch, was_killed):
    run(1)
    with monkeypatch.context() as patch:
        if was_killed:  # The damaged one has matches that the one before lacks.
            patch.setattr(
                "spectre.service.runtime.Runtime._save_all",
                lambda own: (own._save(), own._checkpointer.wait()),
            )
        run(2)
    append("ck/checkpoint", "x")
    assert "move ck/checkpoint.previous in its place" in run(3, code=4)
    os.rename("ck/checkpoint.previous", "ck/checkpoint")
    assert not run() and times_in("out.jsonl") == [1, 2, 3]


def test_formulas_and_escape_codes_stay_text():
    Path("query.sql").write_text("ORDER BY t MEASURES v AS v PATTERN (A)")
    append("in/log", '{"t": 1, "v": "=1+1"}\n')
    run(output="out.csv", options=["--spreadsheet-safe"])
    append("in/log", '{"t": 2, "v": "\\u001b[2J"}\n')
    run(output="out.csv", options=["--spreadsheet-safe"])
    assert Path("out.csv").read_text() == "\ufeffv\n'=1+1\n\x1b[2J\n"
    screen, terminal = pty.openpty()
    assert start("--watch", "in", "--until-idle", "0", stdout=terminal).wait() == 0
    assert os.read(screen, 100).split() == [b"v", b"=1+1", rb"\x1b[2J"]
    os.close(screen), os.close(terminal)
