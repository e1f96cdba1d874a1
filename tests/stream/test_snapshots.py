"""Snapshots: every version stays readable, and a wrong one is refused with its cause.

`python -m tests.stream.test_snapshots` writes the fixtures of a query, if they are new. Version 2
is that of rule sets, and tests/rules/live has its fixtures.
"""

import hashlib
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from spectre.stream.snapshots import VERSION
from tests.stream.feeding import bag, net

FIXTURES = Path(__file__).parent / "snapshots"
# These two, and the synthetic events, are part of the fixtures, and must never change.
QUERIES = {
    "each": """PARTITION BY who ORDER BY ts, id
        MEASURES MATCH_NUMBER() AS n, A.id AS a, B.tags AS tags, PREV(A.kind) AS before
        PATTERN (A EACH B) DEFINE A AS kind IN :kinds, B AS kind = 'b' SKIP TILL NEXT MATCH
        WITHIN 20 SECONDS FROM A CONSUME (B)""",
    "hopping": """ORDER BY pos MEASURES A.id AS a, B.id AS b
        PATTERN (A B) DEFINE A AS kind IN :kinds, B AS kind = 'b' AND who = A.who
        WITHIN 6 FROM EVERY 0.25 LIMIT 2 PER WINDOW""",
}
OPTIONS = {
    "each": {"lateness": "3 seconds", "late": "repair", "retention": "30 seconds"},
    "hopping": {"lateness": 5, "late": "set_aside"},
}
IDS = [n ^ 7 for n in range(160)]
EVENTS = pa.table(
    {
        "id": IDS,
        "ts": pa.array(IDS, pa.timestamp("s")),
        "pos": [n / 2 - 45 for n in IDS],
        "who": pa.array(["xyz"[n % 3] for n in IDS]).dictionary_encode(),
        "kind": ["abcb"[n * n % 7 % 4] for n in IDS],
        "tags": [[n] for n in IDS],
    }
)


def compiled(name, kinds=("a", "c")):
    return spectre.compile(QUERIES[name], params={"kinds": kinds})


def begun(name):
    stream = compiled(name).stream(EVENTS.schema, **OPTIONS[name])
    rows = [row for batch in EVENTS[:83].to_batches(1) for row in stream.push(batch).to_pylist()]
    return stream, rows


@pytest.mark.parametrize("name", QUERIES)
def test_a_stored_snapshot_goes_on_to_the_batch_result(name):
    stream = compiled(name).restore((FIXTURES / f"{name}.v1").read_bytes())
    rows = begun(name)[1] + stream.push(EVENTS[83:]).to_pylist() + stream.close().to_pylist()
    expected = bag(compiled(name).run(EVENTS).to_pylist())
    assert len(expected) > 20 and (net if name == "each" else bag)(rows) == expected


def test_every_damage_is_noticed():
    whole, query = begun("each")[0].snapshot(), compiled("each")
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises(spectre.DataError, match=r"no snapshot|cut short|too long|damaged"):
                query.restore(damaged)
    with pytest.raises(spectre.DataError, match="bytes, not a str"):
        query.restore("state.bin")


def test_a_later_version_is_named():
    whole = bytearray(begun("each")[0].snapshot()[:-32])
    whole[8] = VERSION + 1
    with pytest.raises(spectre.DataError, match=f"format version {VERSION + 1}"):
        compiled("each").restore(whole + hashlib.sha256(whole).digest())


def test_another_query_or_schema_is_refused():
    whole = begun("each")[0].snapshot()
    with pytest.raises(spectre.DataError, match="another query"):
        compiled("hopping").restore(whole)
    with pytest.raises(spectre.DataError, match="other parameters"):
        compiled("each", ["a"]).restore(whole)
    other = EVENTS.schema.set(0, pa.field("id", pa.int32()))
    with pytest.raises(spectre.DataError, match=r"'id'.*another schema.*was int64, and is int32"):
        compiled("each").restore(whole, schema=other)
    respelled = "-- the same\n" + " ".join(QUERIES["each"].replace("PATTERN", "pattern").split())
    assert spectre.compile(respelled, params={"kinds": {"c", "a"}}).restore(whole).memory > 0


def test_a_closed_stream_stays_closed():
    stream = begun("hopping")[0]
    assert stream.close()
    restored = compiled("hopping").restore(stream.snapshot())
    assert not restored.close()
    with pytest.raises(spectre.SpectreError, match="closed"):
        restored.advance(1000)


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    for each in QUERIES:
        with (FIXTURES / f"{each}.v1").open("xb") as file:
            file.write(begun(each)[0].snapshot())
