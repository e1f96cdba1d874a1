"""`spectre stream`, as a process, and `spectre run` on inputs that pass through in batches."""

import json
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.cli import spectre as command
from tests.conftest import ROOT
from tests.older import cli_runner

RISES = """PARTITION BY who ORDER BY ts MEASURES A.ts AS a, B.price AS price
PATTERN (A B) DEFINE B AS price > A.price WITHIN 50 FROM A CONSUME ALL"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("query.sql").write_text(RISES)


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    started = []

    def start_process(*options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [sys.executable, "-m", "spectre", "stream", "query.sql", *options]
        started.append(subprocess.Popen(words, text=True, **pipes))
        return started[-1]

    yield start_process
    for process in started:
        process.kill()
        with process:
            pass


def stream(*options, code=0, lines=None):
    """In this process, with the lines in a file of a watched folder."""
    Path("in").mkdir(exist_ok=True)
    if lines is not None:
        with open("in/events", "ab") as file:
            file.write(lines if isinstance(lines, bytes) else lines.encode())
    words = ["stream", "query.sql", "--watch", "in", "--until-idle", "0", *options]
    result = cli_runner().invoke(command, words, catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def say(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def test_matches_are_flushed_as_they_come_and_types_widen(start):
    process = start("--format", "jsonl")
    say(process, '{"ts": 1, "who": "x", "price": 1}\n{"ts": 2, "who": "x", "price": 2}\n')
    assert json.loads(process.stdout.readline()) == {"who": "x", "a": 1, "price": 2}
    say(process, '{"ts": 3, "who": "x", "price": 2}\n{"ts": 4, "who": "x", "price": 2.5}\n')
    assert json.loads(process.stdout.readline()) == {"who": "x", "a": 3, "price": 2.5}
    say(process, "x" * (1 << 20) + "x")
    assert process.wait() == 4
    assert "standard input, line 5: this line is longer than" in process.stderr.read()


def test_a_port_takes_several_senders_and_survives_a_bad_one(start):
    process = start("--listen", "0", "--longest-line", "100", "--checkpoint", "state")
    host, port = process.stderr.readline().split()[-1].split(":")
    assert host == "127.0.0.1"
    with socket.create_connection((host, port)) as first:
        first.sendall(b"ts,who,price\n1,x,5\n")
        assert process.stdout.readline() == "who,a,price\n"
        with socket.create_connection((host, port)) as endless:
            endless.sendall(b"y" * 200)
            assert "line 1: this line is longer than 100 bytes" in process.stderr.readline()
        with socket.create_connection((host, port)) as second:
            second.sendall(b"price,ts,who\n6,2,x")
        assert process.stdout.readline() == "x,1,6\n"
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 128 + signal.SIGTERM and Path("state/checkpoint").exists()


def test_a_fast_sender_is_slowed(start):
    """Nobody reads the matches, so the command must soon stop reading events."""
    process = start("--listen", "0")
    with socket.create_connection(process.stderr.readline().split()[-1].split(":"), 2) as sender:
        sender.sendall(b"ts,who,price\n")
        with pytest.raises(TimeoutError):
            for _ in range(200):
                sender.sendall((b"1," + b"x" * 500 + b",1\n1," + b"x" * 500 + b",2\n") * 1000)


def test_bad_lines_are_numbered_and_set_aside():
    good = "".join(f"{ts},x,5\n" for ts in range(2, 30))
    bad = b'1,x\n30,x,cheap\n31,"x,1\n,x,7\n32,\xff,1\n'
    result = stream("--rejects", "bad", lines=b"ts,who,price\n" + bad + good.encode() + b"33,x,6")
    assert result.stdout == "who,a,price\nx,2,6\n"
    rejects = [json.loads(line) for line in Path("bad").read_text().splitlines()]
    assert [each["line"] for each in rejects] == [2, 3, 4, 5, 6]
    assert rejects[1]["text"] == "30,x,cheap"
    for line, cause in enumerate(["2 fields", "'cheap'", "quotes", "no ts", "not utf-8"], 2):
        assert cause in result.stderr.partition(f"in/events, line {line}")[2].splitlines()[0]


@pytest.mark.parametrize(
    ("policy", "code", "output"),
    [("set_aside", 0, ""), ("error", 4, ""), ("repair", 0, "x,5,3,-1\nx,4,2,1\n")],
)
def test_a_late_line_in_a_later_run(policy, code, output):
    options = ["--checkpoint", "state", "--keep-open", "--late", policy]
    assert "x,5,3" in stream(*options, lines="ts,who,price\n5,x,2\n6,x,3\n").stdout
    result = stream(*options, code=code, lines="4,x,1\n")
    assert result.stdout.partition("\n")[2] == output
    assert ("line 4: it is late" in result.stderr) == (policy != "repair")


def test_a_field_that_comes_late_can_be_declared():
    first = '{"ts": 1, "who": "x"}\n'
    assert "--type NAME=TYPE declares" in stream(code=3, lines=first).stderr
    options = ["--type", "price=float", "--checkpoint", "state"]
    stream(*options, "--keep-open")
    more = '{"ts": 2, "who": "x", "price": 1}\n[1]\n{"ts": 3, "who": "x", "price": 1.5}\n'
    result = stream(*options, lines=more)
    assert result.stdout.endswith("x,2,1.5\n") and "line 3: each line must hold" in result.stderr


@pytest.mark.parametrize("start", ["oops", '{"ts": 0, "wh', 'o": "x", "price": 0}'])
def test_a_feed_may_be_joined_in_the_middle_of_a_line(start):
    events = [json.dumps({"ts": n, "who": "x", "price": n}) for n in (1, 2)]
    result = stream(lines="\n".join([start, *events]))
    assert result.stdout.endswith("x,1,2\n") and "line 1: it" in result.stderr


@pytest.mark.parametrize("head", ["ts,who,price ,ok ", "sep=,\nts, who, price, ok"])
def test_a_header_as_people_type_it(head):
    Path("query.sql").write_text(RISES.replace("> A.price", "> A.price AND ok"))
    result = stream(lines=f"{head}\n1,x,1,false\n2,x,2,true\n")
    assert result.stdout.endswith("x,1,2\n") and "set aside" not in result.stderr


def test_lines_may_end_in_a_carriage_return_alone():
    assert stream(lines="ts,who,price\r1,x,1\r2,x,2\r").stdout == "who,a,price\nx,1,2\n"


@pytest.mark.parametrize(
    "head", ["Prices, March, export\n\n", "Exported:,2025-04-01,\nBy:,me,\n,,\n", "Event,,Item\n"]
)
def test_what_is_above_the_header_is_skipped_as_in_a_run(head):
    result = stream(lines=f'{head}ts,who,price\n1,"x\n3,y,3\nz",1\n2,"x\n3,y,3\nz",2\n')
    run = cli_runner().invoke(command, ["run", "query.sql", "in/events"])
    assert result.stdout == run.stdout == 'who,a,price\n"x\n3,y,3\nz",1,2\n'
    assert result.stderr == run.stderr and "as the header" in run.stderr


def test_serial_dates_get_the_advice_of_a_run_and_it_works():
    Path("query.sql").write_text(RISES.replace("50", "1 HOUR"))
    result = stream(lines="ts,who,price\n45727.5,x,1\n45727.52,x,2\n", code=3)
    assert result.stderr.endswith(
        cli_runner().invoke(command, ["run", "query.sql", "in/events"]).stderr
    )
    assert "in/events, line 2, column 'ts'" in result.stderr
    assert "x,2025-03-11 12:00:00,2" in stream("--type", "ts=spreadsheet-days").stdout


def test_later_files_may_differ_as_in_a_run():
    Path("in").mkdir()
    Path("in/1.csv").write_text("ts,who,price\n1,x,1\n")
    Path("in/2.csv").write_text("Price;WHO;TS\n2;x;2\n3;x;3\n", "utf-16")
    Path("in/3.jsonl").write_text('{"ts": 4, "Who": "x", "PRICE": 4}\n')
    Path("in/4.csv").write_text("ts,price\n5,5\n6,6\n")
    run = cli_runner().invoke(command, ["run", "query.sql", "in"])
    Path("in/0.png").write_bytes(bytes(range(256)) * 4)
    result = stream()
    assert sorted(result.stdout.split()) == sorted(run.stdout.split())
    assert result.stdout == "who,a,price\nx,1,2\nx,3,4\n,5,6\n"
    assert run.stderr in result.stderr and "0.png: left out" in result.stderr


def test_a_line_that_is_nested_too_deeply_is_named():
    deep = '{"ts": 2, "x": ' + "[" * 900 + "]" * 900 + "}"
    events = [json.dumps({"ts": n, "who": "x", "price": n}) for n in (1, 3)]
    result = stream(lines="\n".join([events[0], deep, events[1]]))
    assert result.stdout.endswith("x,1,3\n") and "line 2: it is nested more" in result.stderr


def test_a_stream_has_one_format():
    result = stream(lines='ts,who,price\n1,x,1\n{"ts": 2}\n')
    assert "line 3: it is JSON, and this stream began as CSV" in result.stderr


def test_files_are_followed_when_they_are_rotated_replaced_or_copied():
    def write(name, *times, mode="w"):
        with open(name, mode) as file:
            file.write("ts,who,price\n" * (mode == "w") + "".join(f"{t},x,{t}\n" for t in times))

    def matches():
        result = stream("--checkpoint", "state", "--keep-open")
        assert not result.stderr
        return result.stdout.splitlines()[1:]

    Path("in").mkdir()
    write("in/log", 10, 11)
    assert matches() == ["x,10,11"]
    write("in/log", 12, mode="a")
    Path("in/log").rename("in/log.1")
    write("in/log", 13, 14, 15)
    assert matches() == ["x,12,13", "x,14,15"]
    write("new", 16, 17, 18)  # Of the same size.
    Path("new").rename("in/log")
    assert matches() == ["x,16,17"]
    write("new", 16, 17, 18, 19)
    Path("new").rename("in/log")
    assert matches() == ["x,18,19"]
    write("in/log", 20, 21, 22, 23, 24)  # In its place.
    assert matches() == ["x,20,21", "x,22,23"]
    write("in/log", 25)
    write("in/log", 26, mode="a")
    assert matches() == ["x,24,25"]


def test_a_checkpoint_is_refused_where_it_does_not_belong():
    options = ["--checkpoint", "state", "-o", "out.csv"]
    stream(*options, lines="ts,who,price\n1,x,1\n2,x,2\n")
    stream(*options)
    assert Path("out.csv").read_text() == "who,a,price\nx,1,2\n"
    assert "cannot be switched" in stream(*options, "--late", "repair", code=4).stderr
    assert "input has ended" in stream(*options, code=4, lines="3,x,3\n").stderr
    Path("out.csv").write_text("who,a,price\n")
    assert "rows are missing" in stream(*options, code=4).stderr
    Path("query.sql").write_text(RISES.replace("50", "60"))
    assert "another query" in stream(*options, code=4).stderr
    Path("state/checkpoint").write_bytes(Path("state/checkpoint").read_bytes()[:-1])
    assert "damaged" in stream(*options, code=4).stderr
    assert "read as an input" in stream("-o", "in/out.csv", code=4).stderr


def walks(rows):
    chance = np.random.default_rng(0)
    who, price = chance.integers(7, size=rows), chance.integers(100, size=rows)
    return pa.table({"ts": np.arange(rows), "who": who, "price": price})


def ordered(table):
    return table.sort_by([(name, "ascending") for name in table.column_names])


def test_each_match_is_written_once_across_five_kills(start):
    table, chance = walks(120_000), random.Random(1)
    options = ["--watch", "in", "-o", "out.csv", "--checkpoint", "state"]
    parts = iter(enumerate(table.to_batches(2000)))
    Path("in").mkdir()

    def add_file():
        number, part = next(parts)
        pyarrow.csv.write_csv(part, "next.csv")
        Path("next.csv").rename(f"in/{number:03}.csv")

    def has_written(size_before):
        return Path("out.csv").exists() and Path("out.csv").stat().st_size > size_before

    for _ in range(5):
        size = Path("out.csv").stat().st_size if Path("out.csv").exists() else 0
        process = start(*options)
        add_file()
        while not has_written(size):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        for _ in range(chance.randrange(1, 11)):
            add_file()
            time.sleep(chance.uniform(0, 0.12))
        process.kill()
        process.wait()
    for number, part in parts:
        pyarrow.csv.write_csv(part, f"in/{number:03}.csv")
    assert start(*options, "--until-idle", "0").wait() == 0
    assert ordered(pyarrow.csv.read_csv("out.csv")) == ordered(spectre.compile(RISES).run(table))


@pytest.mark.parametrize("layout", ["by time", "by key", "shuffled"])
@pytest.mark.parametrize("fails", [False, True])
def test_run_passes_ordered_files_through_in_batches(monkeypatch, layout, fails):
    """In the shuffled files, the division fails only until the last rows are in their places."""
    monkeypatch.setattr(sys.modules["spectre.cli.commands.run"], "_LEAST_ROWS_IN_BATCHES", 1)
    monkeypatch.setattr("spectre.files.in_batches._SMALL_BYTES", 0)
    table = walks(3000)
    if fails:
        Path("query.sql").write_text(
            "PARTITION BY who ORDER BY ts MEASURES 1 / (B.ts - A.ts - 1001) AS n PATTERN (A B)"
        )
        table = pa.table({"ts": [0, 2000, 2001, 3002, 3003, 2500], "who": [0] * 6})
        table = table if layout == "shuffled" else table[:5]
    elif layout != "by time":
        table = table.sort_by("who" if layout == "by key" else "price")
    pq.write_table(table, "in.parquet", row_group_size=2 if fails else 500)
    result = cli_runner().invoke(
        command, ["run", "query.sql", "in.parquet"], catch_exceptions=False
    )
    assert ("read whole" in result.stderr) == (layout == "shuffled")
    if fails and layout != "shuffled":
        assert (result.exit_code, result.stdout) == (4, "")
        assert "in.parquet, row 3: division by zero" in result.stderr
        return
    expected = spectre.compile(Path("query.sql").read_text()).run(table)
    assert ordered(pyarrow.csv.read_csv(pa.py_buffer(result.stdout_bytes))) == ordered(expected)


def test_run_reads_the_input_whole_if_it_is_small_or_has_many_keys(monkeypatch):
    module = sys.modules["spectre.cli.commands.run"]
    monkeypatch.setattr(module, "_LEAST_ROWS_IN_BATCHES", 1)
    whole_runs, match = [], module._match
    monkeypatch.setattr(module, "_match", lambda *args: whole_runs.append(1) or match(*args))
    Path("query.sql").write_text("PARTITION BY who ORDER BY ts MEASURES B.ts AS b PATTERN (A B)")
    for keys, small, is_whole in [(10, 0, False), (1500, 0, True), (10, 1 << 20, True)]:
        monkeypatch.setattr("spectre.files.in_batches._SMALL_BYTES", small)
        whole_runs.clear()
        table = pa.table({"ts": range(3000), "who": np.arange(3000) % keys})
        pq.write_table(table, "in.parquet", row_group_size=100)
        result = cli_runner().invoke(command, ["run", "query.sql", "in.parquet"])
        assert (result.stdout.count("\n"), bool(whole_runs)) == (1501, is_whole)
