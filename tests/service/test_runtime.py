"""The runtime as a library, with the test's own source, sink and store."""

import json
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from spectre.errors import DataError
from spectre.files.live import types
from spectre.service.checkpoints import taking
from tests.service.support import Job, Log, Store, Table

RISES = """PARTITION BY who ORDER BY t MEASURES B.t AS t, B.v AS v
PATTERN (A B) DEFINE B AS v > A.v WITHIN 20 FROM A CONSUME ALL"""


class CrashError(Exception):
    pass


@pytest.fixture(autouse=True)
def checkpoint_after_every_read(monkeypatch):
    monkeypatch.setattr(taking.Checkpointer, "seconds_until_due", lambda own: own.wait() or 0)


def events(chance):
    lines = [f"{t};{chance.choice('xyz')};{chance.randrange(90)},5\n" for t in range(200)]
    lines[50] = "50;x;cheap\n"
    data = ("t;who;v\n" + "".join(lines)).encode()
    return [data[at : at + 100] for at in range(0, len(data), 100)]


@pytest.mark.parametrize(
    ("part", "step"),
    [(Table, "write"), (Table, "prepare"), (Store, "write"), (Table, "commit"), (Log, "commit")],
)
def test_each_row_is_committed_once_wherever_a_run_crashes(monkeypatch, part, step):
    chance = random.Random(step)
    pieces = events(chance)
    expected = Job(RISES, pieces).run()
    job, usual, crashes = Job(RISES, pieces, Store()), getattr(part, step), []

    def crash_at_times(*arguments):
        if chance.random() < 0.15:
            crashes.append(list(job.matches.rows[: job.matches.visible]))
            raise CrashError
        return usual(*arguments)

    monkeypatch.setattr(part, step, crash_at_times)
    while not (job.store.checkpoint and job.store.checkpoint.is_closed):
        with suppress(CrashError):
            job.run()
        stored = job.store.checkpoint and job.store.checkpoint.sources["log"]
        assert job.source.committed <= (stored["log"]["next"] if stored else 0)
    assert job.matches.rows == expected.matches.rows and job.result[1] == [52]
    assert crashes and all(seen == job.matches.rows[: len(seen)] for seen in crashes)


def test_a_source_and_a_sink_hear_of_a_checkpoint():
    job = Job(RISES, events(random.Random(0)), Store()).run(keep_open=True)
    assert job.source.committed == len(job.pieces)
    assert job.matches.visible == len(job.matches.rows) > 0


def test_no_checkpoint_passes_a_record_that_waits():
    query = "ORDER BY t MEASURES t AS t, day AS day PATTERN (A)"
    job = Job(query, [b"t,day\n1,05/05/2025\n", b"2,05/06/2025\n", b"3,13/06/2025\n"], Store())
    positions, write = [0], job.store.write
    job.store.write = lambda x: (
        positions.extend(y["next"] for y in x.sources["log"].values()),
        write(x),
    )
    job.run()
    assert sorted(set(positions)) == [0, 1, 3]


def test_a_checkpoint_has_the_types_and_infers_nothing(monkeypatch):
    query = "ORDER BY t MEASURES t AS t, day AS day, v AS v PATTERN (A)"
    job = Job(query, [b"t;day;v\n1;13/04/2025;1,5\n"], Store()).run(keep_open=True)
    columns = json.loads(json.dumps(job.store.checkpoint.operator["columns"]))
    spellings = [(column["family"], column["styles"]) for column in columns]
    assert spellings[1:] == [("timestamp", ["dmy"]), ("number", [","])]
    monkeypatch.delattr(types, "find_columns")
    job.pieces.append(b"2;01/05/2025;1,250\n")
    assert tuple(map(str, job.run().result[0][1])) == ("2", "2025-05-01", "1.25")


def test_a_later_run_can_settle_a_style_but_not_change_a_type():
    query = "ORDER BY t MEASURES t AS t, v AS v PATTERN (A)"
    first = Job(query, [b"t;v\n1;1\n", b"2;1,250\n"], Store()).run(keep_open=True)
    assert "ambiguous: pass --decimal point or --decimal comma" in first.rejects.rows[0]["reason"]
    pieces = [*first.pieces, b"3;1,250\n"]
    with pytest.raises(DataError, match=r"memory, column 'v': .* as int64, and --type cannot"):
        Job(query, pieces, first.store, types={"v": "text"}).run()
    assert Job(query, pieces, first.store, decimal=",").run().result[0] == [(3, 1.25)]


def test_it_knows_nothing_of_the_command_line():
    code = """from spectre.service import assembly
from spectre.service.kafka import sink, source
import sys; print([name for name in sys.modules if name.startswith(("click", "spectre.cli"))])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
