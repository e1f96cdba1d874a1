"""Makes the checkpoints of `spectre stream` that test_command.py resumes. The events are synthetic.

With the release whose format is to be kept first on the path:

    python tests/stored/make_command.py tests/stored/command/v1

A checkpoint names its output files in full, and knows its inputs by inode and time. In a fixture,
placeholders stand for these.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from spectre.cli import spectre as command

FOLDER = "<folder>"
STATUS = re.compile(rb'("[^"]+")(: \{"(?:name|reader)".*?"status": )\[\d+, (\d+), \d+\]')


class Case(NamedTuple):
    query: str
    options: list[str]
    output: str
    before: list[dict[str, str]]
    """For each run up to the checkpoint, what is added to the watched files."""
    after: dict[str, str]


def _json_lines(*events):
    names = ("at", "who", "price", "remark")
    return "".join(json.dumps(dict(zip(names, event, strict=True))) + "\n" for event in events)


CASES = {
    # Only the first lines tell that the day comes first, and that 1,250 is no thousand.
    "csv": Case(
        """PARTITION BY shop ORDER BY at MEASURES A.at AS low, B.at AS high, B.unit_price AS price
        PATTERN (A B) DEFINE B AS unit_price > A.unit_price WITHIN 5 DAYS FROM A CONSUME ALL""",
        ["--lateness", "1 hour"],
        "out.csv",
        [
            {
                "a.csv": "At;Shop;Unit Price\n"
                "30/03/2025 08:00;007;1,5\n"
                "30/03/2025 09:00;012;1.200,25\n"
                "30/03/2025 10:00;007;2,75\n"
                "30/03/2025 11:00;007;cheap\n"
                "31/03/2025 08:00;007;1,125\n"
            },
            {
                "b.csv": "Shop;At;Unit Price\n"
                "012;29/03/2025 08:00;9\n"
                "130;01/04/2025 08:00;4\n"
                "007;01/04/2025 08:30;1,2"
            },
        ],
        {
            "b.csv": "50\n130;01/04/2025 08:15;4,5\n130;01/04/2025\n012;02/04/2025 08:00;1.300\n",
            "c.csv": "At;Shop;Unit Price\n03/04/2025 08:00;007;3\n04/04/2025 08:00;007;3,001\n",
        },
    ),
    # The price widens from an integer to a double, and the remark from nothing to text.
    "jsonl": Case(
        """PARTITION BY who ORDER BY at MEASURES A.at AS low, B.price AS price, A.remark AS remark
        PATTERN (A B) DEFINE B AS price > A.price WITHIN 1 MINUTE FROM A CONSUME ALL""",
        [],
        "out.jsonl",
        [
            {"log": _json_lines((1741080600, "x", 1, None), (1741080601, "x", 2, None))},
            {"log": _json_lines((1741080602, "y", 3, None), (1741080603, "x", 2.5, None))},
            {"log": _json_lines((1741080604, "z", 7, "12")) + "[1]\n"},
        ],
        {
            "log": _json_lines(
                (1741080605, "y", 3.5, None), (1741080606, "x", 4, "b"), (1741080607, "z", 8, None)
            )
        },
    ),
}


def add(files):
    Path("in").mkdir(exist_ok=True)
    for name, text in files.items():
        with open(f"in/{name}", "a") as file:
            file.write(text)


def run(case, *options):
    """In the current folder, until the watched files have been read."""
    Path("query.sql").write_text(case.query)
    words = ["stream", "query.sql", "--watch", "in", "--until-idle", "0", "--checkpoint", "state"]
    words += ["-o", case.output, *case.options, *options]
    result = CliRunner().invoke(command, words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr


def rewrite_checkpoint(folder, new_folder, status_of):
    """Gives it other paths, inodes and times, and the checksum that goes with them."""

    def with_status(found):
        inode, modified = status_of(f"in/{json.loads(found[1])}")
        return found[1] + found[2] + json.dumps([inode, int(found[3]), modified]).encode()

    path = Path("state/checkpoint")
    _, state, snapshot = path.read_bytes().split(b"\n", 2)
    state = STATUS.sub(with_status, state.replace(folder.encode(), new_folder.encode()))
    body = state + b"\n" + snapshot
    path.write_bytes(hashlib.sha256(body).hexdigest().encode() + b"\n" + body)


def make(case, target):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for files in case.before:
            add(files)
            run(case, "--keep-open")
        names = sorted(os.listdir("in"))
        rewrite_checkpoint(os.getcwd(), FOLDER, lambda path: (names.index(Path(path).name), 0))
        shutil.copytree("state", target / "state")
        shutil.copy(case.output, target)


if __name__ == "__main__":
    for name, case in CASES.items():
        make(case, Path(sys.argv[1], name).resolve())
