"""Kills, rotations, poison rows and a full disk, mixed. The events are synthetic."""

import json
import os
import random
import resource
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from tests.generators import seeds
from tests.service.running import append, rows_in, start, wait_for

QUERY = """PARTITION BY who ORDER BY t MEASURES A.t AS a, B.t AS b PATTERN (A B)
DEFINE A AS {}(100 / v > 1), B AS v > A.v WITHIN 300 FROM A CONSUME ALL"""
OPTIONS = ["--watch", "in", "-o", "out.jsonl", "--checkpoint", "ck", "--rejects", "bad.jsonl"]
OPTIONS += ["--on-error", "skip", "--lateness", "5"]


class Feed:
    def __init__(self, chance):
        self.chance, self.events, self.bad = chance, [], []
        self.files = 0

    def add(self):
        if self.chance.random() < 0.2 and Path("in/log").exists():
            self.files += 1
            os.rename("in/log", f"in/log.{self.files:04}")
        lines = []
        for t in range(len(self.events), len(self.events) + 300):
            self.events.append(
                {"t": t, "who": self.chance.randrange(40), "v": self.chance.randrange(90)}
            )
            lines.append(json.dumps(self.events[-1]))
        self.bad.append(self.chance.choice(["oops {}", '{{"t": 1{:012}}}']).format(len(self.bad)))
        lines.insert(self.chance.randrange(20, 200), self.bad[-1])
        append("in/log", "\n".join([*lines, ""]))


def rotate(chance, name, number):
    if Path(name).exists() and chance.random() < 0.3:
        os.rename(name, f"{name}.{number}")


@pytest.mark.parametrize("seed", seeds(1))
def test_every_match_comes_once_and_no_event_is_lost(workplace, seed):
    chance = random.Random(seed)
    feed, rotations = Feed(chance), iter(range(1000))
    Path("query.sql").write_text(QUERY.format(""))

    def size():
        return sum(path.stat().st_size for path in Path().glob("out.jsonl*"))

    for turn in range(6):
        before, process = size(), start(*OPTIONS)
        feed.add()
        wait_for(lambda: size() > before or process.poll() is not None)  # noqa: B023
        if is_full := turn % 3 == 1:  # The system refuses to let any file grow past this.
            limit = chance.randrange(2000, 15_000)
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
        for _ in range(chance.randrange(2, 8)):
            feed.add()
            time.sleep(chance.uniform(0, 0.08))
            for name in ("out.jsonl", "bad.jsonl"):
                rotate(chance, name, next(rotations))
        while is_full and process.poll() is None:
            feed.add()
            time.sleep(0.05)
        process.kill()
        assert process.wait() != 0 if is_full else process.wait() == -9, Path("log").read_text()
        os.truncate("log", 0)
        rotate(chance, "out.jsonl", next(rotations))
    assert start(*OPTIONS, "--until-idle", "0").wait() == 0, Path("log").read_text()

    expected = spectre.compile(QUERY.format("TRY")).run(pa.Table.from_pylist(feed.events))
    found, rejects = (rows_in(*Path().glob(f"{name}.jsonl*")) for name in ("out", "bad"))
    assert Counter(map(str, found)) == Counter(map(str, expected.to_pylist()))
    poisoned = [json.loads(x["text"])["t"] for x in rejects if "by zero" in x["reason"]]
    assert sorted(poisoned) == [event["t"] for event in feed.events if event["v"] == 0]
    assert sorted(x["text"] for x in rejects if "by zero" not in x["reason"]) == sorted(feed.bad)
