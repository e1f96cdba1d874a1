"""Checkpoints of `spectre stream`, in every format that was released, go on where they stopped."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.stored.make_command import CASES, FOLDER, add, rewrite_checkpoint, run

STORED = Path(__file__).parent / "command"
MATCHES = {
    "csv": [
        "Shop,low,high,price",
        "007,2025-03-30 08:00:00,2025-03-30 10:00:00,2.75",
        "007,2025-03-31 08:00:00,2025-04-01 08:30:00,1.25",
        "007,2025-04-03 08:00:00,2025-04-04 08:00:00,3.001",
        "012,2025-03-30 09:00:00,2025-04-02 08:00:00,1300.0",
        "130,2025-04-01 08:00:00,2025-04-01 08:15:00,4.5",
    ],
    "jsonl": [
        {"who": "x", "low": "2025-03-04 09:30:00", "price": 2, "remark": None},
        {"who": "x", "low": "2025-03-04 09:30:03", "price": 4, "remark": None},
        {"who": "y", "low": "2025-03-04 09:30:02", "price": 3.5, "remark": None},
        {"who": "z", "low": "2025-03-04 09:30:04", "price": 8, "remark": "12"},
    ],
}
REJECTS = {"csv": [("in/a.csv", 5), ("in/b.csv", 2), ("in/b.csv", 6)], "jsonl": [("in/log", 6)]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_result(name):
    lines = Path(CASES[name].output).read_text().splitlines()
    found = [lines[0], *sorted(lines[1:])] if name == "csv" else map(json.loads, sorted(lines))
    assert list(found) == MATCHES[name]
    rejects = map(json.loads, Path("state/rejects.jsonl").read_text().splitlines())
    assert [(each["source"], each["line"]) for each in rejects] == REJECTS[name]


@pytest.mark.parametrize("name", CASES)
def test_the_result_without_a_stored_checkpoint(name):
    case = CASES[name]
    for files in [*case.before, case.after]:
        add(files)
    run(case)
    check_result(name)


@pytest.mark.parametrize("inputs", ["in place", "copied"])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("version", sorted(os.listdir(STORED)))
def test_a_stored_checkpoint_gives_the_same(version, name, inputs):
    def status_of(path):
        status = os.stat(path)
        return status.st_ino + (inputs == "copied") * 10**9, status.st_mtime_ns

    case = CASES[name]
    shutil.copytree(STORED / version / name, ".", dirs_exist_ok=True)
    for files in case.before:
        add(files)
    rewrite_checkpoint(FOLDER, os.getcwd(), status_of)
    if version == "v1":
        with open(case.output, "a") as output:
            output.write("what a killed run wrote after its last checkpoint")
    run(case, "--keep-open")
    add(case.after)
    run(case)
    check_result(name)
