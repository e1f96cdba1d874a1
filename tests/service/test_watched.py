"""A watched folder whose files are half written, truncated, overlong, moved or many."""

import os
import shutil
import time
from pathlib import Path

import pytest

import spectre
from spectre.files.needs import Needs
from spectre.files.options import ReadOptions
from spectre.files.text.reader import Setup
from spectre.service.sources import listing
from spectre.service.sources.folder import Folder
from tests.service.running import append, rows_in, serving, stream

EACH = "ORDER BY t MEASURES v AS v PATTERN (A)"


@pytest.fixture(autouse=True)
def query(workplace):
    Path("query.sql").write_text(EACH)


def run(*options):
    words = ["--watch", "in", "--until-idle", "0", "--checkpoint", "ck", "--keep-open"]
    return [int(each) for each in stream(*words, *options).stdout.split()[1:]]


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_a_line_without_its_end_waits_although_a_later_file_exists():
    (
        append("in/a.csv", "t,v\n1,1\n2,12"),
        append("in/b.csv", "t,v\n3,3\n4,4"),
        append("in/c.csv", ""),
    )
    age("in/a.csv", 5), age("in/b.csv", 60)
    assert run() == [1]
    append("in/a.csv", "345\n")
    assert run() == [12345, 3, 4]


def test_a_whole_json_object_need_not_wait_so_long():
    append("in/a", '{"t": 1, "v": 1}'), append("in/b", '{"t": 2, "v": 2}\n')
    age("in/a", 2)
    assert run() == [1, 2]


def test_a_file_that_is_copied_and_truncated_goes_on_in_its_copy():
    append("in/log", "t,v\n1,1\n2,2\n")
    assert run() == [1, 2]
    append("in/log", "3,3\n")
    shutil.copy("in/log", "in/log.1")
    Path("in/log").write_text("t,v\n4,4\n")
    assert run() == [3, 4] and run() == []


@pytest.mark.parametrize("names", [("log.2", "log.1", "log"), ("log-01-09", "log-01-10", "log")])
def test_logs_that_were_rotated_while_it_was_down_are_read_oldest_first(names):
    for t, name in enumerate(names):
        append(f"in/{name}", f"t,v\n{t},{t}\n")
        age(f"in/{name}", 100 - t)
    assert run() == [0, 1, 2]


@pytest.mark.parametrize("header", ["t,v\r", "t,v\r\r\n", "\rt,v\n", 't,"a\rb",v\n'])
def test_a_header_with_a_bare_carriage_return(header):
    append("in/a.csv", header + ("1,0,1\n2,0,2\n" if '"' in header else "1,1\n2,2\n"))
    assert run() == [1, 2]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("size", [150, 5_000_000])
def test_a_line_that_is_too_long_is_set_aside(is_first, size):
    lines = ['{"t": 1, "v": 1}\n', "x" * size]
    append("in/log", lines[1] if is_first else "".join(lines))
    found = run("--longest-line", "100")
    append("in/log", "y" * 200 + "\r\n" + lines[0] * is_first + '{"t": 2, "v": 2}\n[]\n')
    assert found + run("--longest-line", "100") == [1, 2]
    long, other = rows_in("ck/rejects.jsonl")
    assert (long["line"], other["line"], long["text"][:3]) == (2 - is_first, 4, "xxx")
    assert "longer than 100 bytes" in long["reason"]


@pytest.mark.parametrize("how", [os.rename, shutil.copy])
def test_a_file_that_leaves_and_comes_back_is_read_once(how):
    append("in/a.csv", "t,v\n1,1\n")
    assert run() == [1]
    os.rename("in/a.csv", "away")
    assert run() == []
    append("away", "2,2\n")
    how("away", "in/a.csv")
    assert run() == [2] and not rows_in("ck/rejects.jsonl")


def test_a_folder_that_is_deleted_is_waited_for(caplog):
    append("in/a.csv", "t,v\n1,1\n")
    found = []
    with serving(EACH, "in", found.append) as service:
        service.until(lambda: found)
        shutil.rmtree("in")
        service.until(lambda: "in: No such file or directory; waiting" in caplog.text)
        os.mkdir("in")
        append("in/a.csv", "t,v\n2,2\n")
        service.until(lambda: len(found) == 2)
    assert [table["v"].to_pylist() for table in found] == [[1], [2]]


def test_many_files_are_each_looked_at_a_few_times(monkeypatch):
    for number in range(1000):
        append(f"in/{number:04}.jsonl", f'{{"t": {number}, "v": {number}}}\n')
    looks, usual, found = [], listing._is_input, []
    monkeypatch.setattr(listing, "_is_input", lambda entry: looks.append(1) or usual(entry))
    spectre.serve(EACH, "in", found.append, until_idle=0, checkpoint="ck")
    assert [v for table in found for v in table["v"].to_pylist()] == list(range(1000))
    assert len(looks) <= 10_000


def test_an_idle_folder_is_looked_at_only_as_often_as_that_is_cheap(monkeypatch):
    append("in/a.jsonl", '{"t": 1}\n')
    folder, looks = Folder("in", Setup(ReadOptions(), Needs(), print, 100), print), []
    while not (delivery := folder.read(0)).is_exhausted or delivery.records:
        pass
    folder._look_seconds, folder._looked = 1, time.monotonic() - 10
    monkeypatch.setattr(folder, "_look", lambda: looks.append(1))
    assert not folder.read(0).records and not looks
    append("in/a.jsonl", '{"t": 2}\n')
    folder.read(0)
    assert looks
