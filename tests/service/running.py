"""`spectre stream` in the current folder: in this process, as a thread, or as a process."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import spectre
from spectre.cli import spectre as command
from spectre.service.background import in_background
from tests.conftest import ROOT
from tests.older import cli_runner


def stream(*options, code=0, query="query.sql"):
    result = cli_runner().invoke(command, ["stream", query, *options], catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def start(*options, query="query.sql", **more):
    """It writes what it says to the file `log`."""
    words = [sys.executable, "-m", "spectre", "stream", query, *options]
    with open("log", "ab") as log:
        return subprocess.Popen(
            words, stderr=log, env={**os.environ, "PYTHONPATH": str(ROOT)}, **more
        )


class Serving:
    def __init__(self, *arguments, **options):
        self.stop = threading.Event()
        self.ended = in_background(lambda: spectre.serve(*arguments, stop=self.stop, **options))

    def until(self, condition):
        wait_for(lambda: condition() or (self.ended.done() and (self.ended.result() or 1 / 0)))


@contextmanager
def serving(*arguments, **options):
    service = Serving(*arguments, **options)
    try:
        yield service
    finally:
        service.stop.set()
        service.ended.result(120)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.01)


def append(path, text):
    with open(path, "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def rows_in(*paths):
    texts = (Path(path).read_text() for path in paths if Path(path).exists())
    return [json.loads(x) for text in texts for x in text.splitlines(True) if x.endswith("\n")]
