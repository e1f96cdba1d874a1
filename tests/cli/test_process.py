"""What only a real process shows: signals, pipes and terminals."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENDLESS = ["generate", "rand", "--events", str(10**12)]


def start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "spectre", *arguments],
        stdout=stdout,
        stderr=stderr,
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("format_", ["csv", "parquet", "arrow"])
def test_a_closed_pipe_ends_quietly(format_):
    with start(*ENDLESS, "-o", "-", "--format", format_) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("number", "message"), [(signal.SIGINT, b"error: interrupted\n"), (signal.SIGTERM, b"")]
)
def test_a_signal_leaves_no_file_and_no_traceback(number, message):
    with start(*ENDLESS, "-o", "out.parquet") as process:
        while not any(path.stat().st_size for path in Path().glob(".*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (message, 128 + number)
    assert sorted(os.listdir()) == ["data.csv", "query.sql"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_one_line():
    with open("/dev/full", "wb") as full, start("run", "query.sql", "data.csv", stdout=full) as run:
        assert (run.stderr.read(), run.wait()) == (b"error: No space left on device\n", 1)


def test_a_terminal_gets_a_table():
    screen, terminal = pty.openpty()
    with start("run", "query.sql", "data.csv", stdout=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # This is how Linux reports the end of a terminal's output.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert shown.splitlines() == [b"a   b", b"--  --", b"01  02", b"(1 row)"]


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    with start(
        *ENDLESS, "-o", os.devnull, stderr=terminal, TQDM_NCOLS="100", TQDM_NROWS="9"
    ) as run:
        os.close(terminal)
        shown = os.read(screen, 4096)
        run.kill()
    os.close(screen)
    assert b"Generating synthetic quotes" in shown


def test_text_survives_an_ascii_locale():
    Path("é.csv").write_text("k\nü\n", "utf-8")
    Path("query.sql").write_text(
        "MEASURES k AS k PATTERN (A) DEFINE A AS k = :k AND k = 'ü'", "utf-8"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with start("run", "query.sql", "é.csv", "-p", "k=ü", **locale) as process:
        assert process.communicate() == ("k\nü\n".encode(), b"")
