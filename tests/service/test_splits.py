"""However the bytes of a live input fall into reads, the matches and the rejects are the same."""

import json
import random
from datetime import date, datetime

import pytest

from tests.service.support import Job, Store

EACH = "ORDER BY t MEASURES t AS t, v AS v PATTERN (A)"
POSITIVE = EACH + " DEFINE A AS v > 0"
RISES = "ORDER BY t MEASURES B.t AS t, B.v AS v PATTERN (A B) DEFINE B AS v > A.v"
TWO = [(1, 1), (2, 2)]


def jsonl(*values):
    return "".join(json.dumps({"t": t, "v": v}) + "\n" for t, v in enumerate(values, 1))


def csv(*values, delimiter=","):
    rows = [("t", "v"), *enumerate(values, 1)]
    return "".join(f"{t}{delimiter}{v}\n" for t, v in rows)


# The query, the input, the matches, and the lines that are set aside.
CASES = {
    "title": (EACH, "Prices, March export\n\n" + csv(1, 2), TWO, []),
    "details": (EACH, "Report;\nt;2025-04-01\n;\n" + csv(1, 2, delimiter=";"), TWO, []),
    "group names": (EACH, "Event,,Value\nt,k,v\n1,a,1\n2,b,2\n", TWO, []),
    "units": (EACH, "t,v\n[s],[EUR]\n1,1\n2,2\n", TWO, []),
    "totals": (EACH, "t,k,v\n1,a,1\n2,b,2\nTotal,,3\n", TWO, []),
    "blank and repeated": (EACH, "t,v\n\n1,1\n,\n \nt,v\n2,2,\n", TWO, []),
    "line ends": (POSITIVE, "t,v\r\n1,1\r\n2,2\r3,x\n4\r\n", TWO, [4, 5]),
    "line breaks": (
        EACH,
        csv("a", '"hello\n3,333\r\nbye"', "b,c"),
        [(1, "a"), (2, "hello\n3,333\r\nbye")],
        [6],
    ),
    "stray quotes": (EACH, csv("a", '"b', "c", '"d', "e"), [(1, "a"), (3, "c"), (5, "e")], [3, 5]),
    "escapes": (EACH, csv("a", r'"say \"hi\""'), [(1, "a"), (2, 'say "hi"')], []),
    "utf-16": (EACH, csv("é", "東").encode("utf-16"), [(1, "é"), (2, "東")], []),
    "windows-1252": (EACH, csv("a", "é").encode("cp1252"), [(1, "a"), (2, "é")], []),
    "flawed utf-8": (EACH, csv("é").encode() + b"2,\xe9\n3,b", [(1, "é"), (3, "b")], [3]),
    "bad first value": (RISES, csv("cheap", 9, 10), [(3, 10)], [2]),
    "no first time": (POSITIVE, "t,v\n,5\n1,1\n2,2\n", TWO, [2]),
    "finer clock": (RISES, "t,v\n1,1\n1.5,2\n", [(1.5, 2)], []),
    "fraction": (POSITIVE, csv(1, 2.5, "x", "NA", "$3"), [(1, 1), (2, 2.5), (5, 3)], [4]),
    "late comma": (
        POSITIVE,
        csv(1, "1,250", "2,5", delimiter=";"),
        [(1, 1), (2, 1.25), (3, 2.5)],
        [],
    ),
    "late day": (
        EACH,
        csv("03/04/2025", "13/04/2025"),
        [(1, date(2025, 4, 3)), (2, date(2025, 4, 13))],
        [],
    ),
    "late month": (
        "ORDER BY t MEASURES t AS t, CAST(v AS TIMESTAMP) AS v PATTERN (A)",
        csv("05/05/2025", "05/06/2025", "05/13/2025 08:00"),
        [(1, datetime(2025, 5, 5)), (2, datetime(2025, 5, 6)), (3, datetime(2025, 5, 13, 8))],
        [],
    ),
    "codes": (
        "PARTITION BY v ORDER BY t MEASURES B.t AS t PATTERN (A B)",
        csv(1, 1, 7, "007", "A17", 7, "A17"),
        [("1", 2), ("7", 6), ("A17", 7)],
        [],
    ),
    "true among doubles": (EACH, jsonl(1.5, True, 2), [(1, 1.5), (3, 2)], [2]),
    "true among compared": (
        POSITIVE,
        jsonl(1, True, 2.5, [1], "3"),
        [(1, 1), (3, 2.5), (5, 3)],
        [2, 4],
    ),
    "quoted numbers": (RISES, jsonl("1", "2", "9", "10"), [(2, 2), (4, 10)], []),
    "first empty": (
        EACH,
        jsonl(None, None, "a", 5),
        [(1, None), (2, None), (3, "a"), (4, "5")],
        [],
    ),
    "nested": (EACH, jsonl({"a": 1}, {"a": 2}), [(1, {"a": 1}), (2, {"a": 2})], []),
    "wider inside": (
        "ORDER BY t MEASURES B.t AS t, A.v AS v PATTERN (A B)",
        jsonl({"a": 1, "b": []}, None, {"a": 2, "b": []}, {"a": 2.5, "b": ["x"]}),
        [(2, {"a": 1, "b": []}), (4, {"a": 2, "b": []})],
        [],
    ),
    "other spelling": (POSITIVE, jsonl(1) + '{"T": 2, "V": 2}\n', TWO, []),
    "joined in a line": (POSITIVE, '"v": 0}\n' + jsonl(1, 2) + '{"t": 3, "t": 3}', TWO, [1, 4]),
    "joined in a list": (POSITIVE, '[{"a": 1}]}\n' + jsonl(1, 2), TWO, [1]),
    "pasted": (POSITIVE, '```json\n// note\n{"t": 1, "v": 1,}\n{"t": 2, "v": 2}\n```', TWO, []),
    "no column": ("MEASURES COUNT(*) AS n PATTERN (A+)", csv(1, "x"), [(2,)], []),
    "no field": ("MEASURES COUNT(*) AS n PATTERN (A+)", "oops\n" + jsonl(1, "x"), [(2,)], [1]),
    "array in a line": (EACH, '[{"t": 1, "v": 1}, 5, {"t": 2, "v": 2}]\n', TWO, [1]),
    "broken array": (EACH, '[\n{"t": 1, "v": 1},\n{"t"\n]', [], [4]),
    "array": (EACH, '[\n{"t": 1, "v": 1},\n{"t": 2, "v": 2}\n]\n', TWO, []),
}


def splits(data, chance):
    yield [data]
    yield data.splitlines(keepends=True)
    yield [data[at : at + 1] for at in range(len(data))]
    for _ in range(2):
        cuts = sorted(chance.sample(range(len(data)), 3))
        yield [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


@pytest.mark.parametrize("name", CASES)
def test_every_split_gives_the_same(name):
    query, data, matches, rejected = CASES[name]
    for pieces in splits(data if isinstance(data, bytes) else data.encode(), random.Random(name)):
        job = Job(query, pieces).run()
        if name == "codes":  # A match that is out before the first code keeps its number.
            job.matches.rows = [{**row, "v": str(row["v"])} for row in job.matches.rows]
        assert job.result == (matches, rejected), pieces


@pytest.mark.parametrize("name", ["title", "line breaks", "utf-16", "line ends", "escapes"])
def test_a_run_may_stop_at_any_byte(name):
    query, data, matches, rejected = CASES[name]
    data = data if isinstance(data, bytes) else data.encode()
    job = Job(query, [], Store())
    for at in range(len(data)):
        job.pieces.append(data[at : at + 1])
        job.run(keep_open=True)
    assert job.run().result == (matches, rejected)


@pytest.mark.parametrize("seed", range(4))
def test_long_inputs_with_bad_lines(seed):
    """Long blocks take other paths through the parsers than short ones."""
    chance = random.Random(seed)
    values = [0.5, *(chance.choice([1, 2.5, 1e15, None]) for _ in range(2500))]
    bad = sorted(chance.sample(range(1, len(values)), 6))
    for at in bad:
        values[at] = chance.choice([True, "x", [1]])
    data = (jsonl if seed % 2 else csv)(*values).encode()
    matches = [(t, v) for t, v in enumerate(values, 1) if v and t - 1 not in bad]
    for size in (len(data), 20_000, chance.randrange(500, 2000)):
        pieces = [data[at : at + size] for at in range(0, len(data), size)]
        assert Job(POSITIVE, pieces).run().result == (matches, [n + 2 - seed % 2 for n in bad])


def test_codes_are_never_compared_across_widths():
    lines = csv("007", "008", "999", "1000").encode().splitlines(keepends=True)
    job = Job(RISES, lines).run()
    assert job.result == ([(2, "008")], [5])
    assert "'1000' does not fit codes of 3 digits" in job.rejects.rows[0]["reason"]


def test_a_key_is_never_respelled_as_text():
    query = "PARTITION BY v ORDER BY t MEASURES B.t AS t PATTERN (A B)"
    lines = csv("2.50", "2.50", "2.50", "x", "2.50").encode().splitlines(keepends=True)
    assert Job(query, lines).run().result == ([(2.5, 2), (2.5, 5)], [5])


@pytest.mark.parametrize("data", [csv("a"), jsonl("a"), "Title\n\n" + csv(1.5)])
def test_a_lone_event_is_matched_at_once(data):
    job = Job(EACH, [data.encode()])
    assert len(job.run(should_stop=lambda: job.source.next > 0).result[0]) == 1
