"""The public interface of a live stream: progress, late events, memory and failures."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import spectre
from tests.stream.feeding import bag, feed, net

SCHEMA = pa.schema({"ts": pa.timestamp("s"), "who": pa.string(), "kind": pa.string()})
TIMED_OUT = """PARTITION BY who ORDER BY ts MEASURES O.ts AS ordered
PATTERN (O NOT P) DEFINE O AS kind = 'order', P AS kind = 'paid' WITHIN 10 SECONDS FROM O"""
PAIRS = """ORDER BY ts MEASURES A.who AS a, B.who AS b
PATTERN (A B) DEFINE A AS kind = 'a', B AS kind = 'b' WITHIN 1 HOUR FROM A CONSUME ALL"""


def at(second):
    return datetime(2025, 1, 1) + timedelta(seconds=second)


def events(*rows):
    return pa.table([[at(r[0]) for r in rows], [r[1] for r in rows], [r[2] for r in rows]], SCHEMA)


def column(table, name):
    return table[name].to_pylist()


def test_a_time_out_fires_on_a_quiet_key():
    stream = spectre.compile(TIMED_OUT).stream(SCHEMA)
    assert not stream.push(events((0, "ann", "order"), (1, "bob", "order"), (2, "cy", "order")))
    assert not stream.advance(at(9))
    assert column(stream.advance("2025-01-01 00:00:10"), "who") == ["ann"]
    assert column(stream.push(events((11, "cy", "paid"))), "who") == ["bob"]
    assert not stream.close() and not stream.close()
    with pytest.raises(spectre.SpectreError, match="closed"):
        stream.push(events((12, "cy", "paid")))


def test_independent_windows_do_not_wait_for_each_other():
    text = "ORDER BY ts MEASURES A.who AS a PATTERN (A B) DEFINE A AS kind = 'a', B AS who = A.who"
    text += " WITHIN 1 HOUR FROM A"
    batch = events((0, "slow", "a"), (1, "quick", "a"), (2, "quick", "b"))
    assert column(spectre.compile(text).stream(SCHEMA).push(batch), "a") == ["quick"]
    numbered = spectre.compile(text.replace("AS a ", "AS a, MATCH_NUMBER() AS n "))
    assert not numbered.stream(SCHEMA).push(batch)


def test_the_slowest_source_sets_the_watermark_unless_it_is_idle():
    query = spectre.compile(TIMED_OUT)
    stream = query.stream(SCHEMA, sources=["shop", "bank"])
    assert not stream.push(events((0, "ann", "order"), (50, "bob", "order")), source="shop")
    assert stream.watermark is None
    assert not stream.push(events((5, "ann", "paid")), source="bank")
    assert not stream.advance(at(70), source="shop")
    stream = query.restore(stream.snapshot())
    assert stream.watermark == at(5)
    assert column(stream.idle("bank"), "who") == ["bob"]
    stream.push(events((71, "cy", "paid")), source="bank")
    stream.advance(at(90), source="shop")
    assert stream.watermark == at(71)
    with pytest.raises(spectre.QueryError, match="source is one of shop"):
        stream.push(events((99, "cy", "paid")))


def test_a_late_event_refuses_its_batch_and_changes_nothing():
    stream = spectre.compile(PAIRS).stream(SCHEMA, lateness="2 seconds")
    stream.push(events((10, "x", "a")))
    before = stream.snapshot()
    with pytest.raises(spectre.DataError, match=r"row 2, column 'ts'.*watermark, 2025.*00:08"):
        stream.push(events((30, "y", "b"), (7, "z", "b")))
    assert stream.snapshot() == before
    assert column(stream.push(events((8, "z", "b"), (11, "w", "b"), (20, "", ""))), "b") == ["w"]


def test_events_that_are_set_aside_survive_a_snapshot():
    query = spectre.compile(PAIRS)
    stream = query.stream(SCHEMA, late="set_aside")
    stream.push(events((10, "x", "a")))
    assert column(stream.push(events((9, "late", "b"), (11, "y", "b"))), "b") == ["y"]
    stream = query.restore(stream.snapshot())
    assert stream.take_late() == events((9, "late", "b"))
    assert stream.take_late() == SCHEMA.empty_table()


def test_a_repair_follows_consumption_and_changes_only_what_differs():
    stream = spectre.compile(PAIRS).stream(SCHEMA, late="repair", retention="1 minute")
    stream.push(events((0, "a0", "a"), (1, "b0", "b"), (4, "a1", "a"), (5, "b1", "b")))
    stream.push(events((6, "b2", "b"), (7, "a2", "a"), (8, "b3", "b")))
    changes = [tuple(row.values()) for row in stream.push(events((3, "new", "a"))).to_pylist()]
    assert changes == [("a1", "b1", -1), ("new", "b1", 1), ("a1", "b2", 1)]
    stream.advance(at(100))
    assert not stream.push(events((39, "old", "a")))
    assert column(stream.take_late(), "who") == ["old"]


def numbered(first, count, **columns):
    ts = np.arange(first, first + count)
    return pa.table({"ts": ts, **{name: make(ts) for name, make in columns.items()}})


def test_a_repair_stops_where_nothing_differs_any_more():
    text = (
        "ORDER BY ts MEASURES A.ts AS a PATTERN (A B) DEFINE A AS v = 0 WITHIN 5 FROM A CONSUME ALL"
    )
    batches = [numbered(first, 50, v=lambda ts: ts % 4) for first in range(0, 20_000, 50)]
    stream = spectre.compile(text).stream(batches[0].schema, late="repair")
    for batch in batches:
        stream.push(batch)
    assert stream.push(pa.table({"ts": [102], "v": [0]})).to_pylist() == [{"a": 102, "change": 1}]
    assert stream._core.native.stats()["rows_rerun"] <= 250


@pytest.mark.parametrize("options", [{}, {"late": "repair", "retention": 50}])
@pytest.mark.parametrize("window", ["FROM A", "FROM EVERY 5"])
def test_memory_follows_the_open_windows(window, options):
    text = "PARTITION BY who ORDER BY ts MEASURES A.tags AS tags PATTERN (A B{9}) WITHIN 10 "
    query = spectre.compile(text + window)
    columns = {
        "who": lambda ts: pa.array(ts // 3).cast(pa.string()),
        "tags": lambda ts: pa.ListArray.from_arrays(np.arange(len(ts) + 1), ts),
    }
    stream, sizes = query.stream(numbered(0, 1, **columns).schema, **options), []
    for first in range(0, 30_000, 1000):
        stream.push(numbered(first, 1000, **columns))
        sizes.append((stream.memory, len(stream.snapshot())))
    assert max(sizes)[0] < sizes[1][0] * 1.2 and sizes[-1][1] < sizes[1][1] * 1.2
    stream.advance(40_000)
    stream.advance(40_100)
    assert stream.memory == 0


def test_texts_of_open_windows_outlive_the_garbage_around_them():
    query = spectre.compile(
        "PARTITION BY who ORDER BY ts MEASURES A.note AS note PATTERN (A B) "
        "DEFINE A AS who = 0, B AS note = A.note WITHIN 100000 FROM A"
    )
    columns = {"who": lambda ts: ts % 5000, "note": lambda ts: [f"{t % 20000:0400}" for t in ts]}
    batches = [numbered(first, 1000, **columns) for first in range(0, 41_000, 1000)]
    rows = feed(query, query.stream(batches[0].schema, lateness=300), batches)
    assert len(rows) == 5 and rows == query.run(pa.concat_tables(batches)).to_pylist()


def test_a_push_costs_its_own_rows_and_not_the_open_window():
    calls = []

    def is_small(value: int, first: int) -> bool:
        calls.append(value)
        return value < 10**6 + first

    text = "ORDER BY ts MEASURES COUNT(*) AS n PATTERN (A B+) DEFINE B AS is_small(ts, A.ts)"
    stream = spectre.compile(text, functions={"is_small": is_small}).stream(numbered(0, 1).schema)
    for first in range(0, 20_000, 10):
        assert not stream.push(numbered(first, 10))
    assert column(stream.close(), "n") == [20_000] and len(calls) < 4 * 20_000


@pytest.mark.parametrize(
    ("text", "table"),
    [
        (
            "ORDER BY ts MEASURES A.ts AS a, B.ts AS b PATTERN (A B) DEFINE A AS v % 2 = 0, "
            "B AS v = A.v + 1 WITHIN 5000 EVENTS FROM A CONSUME ALL",
            numbered(0, 160_000, v=lambda ts: np.random.default_rng(0).integers(500, size=len(ts))),
        ),
        (
            "PARTITION BY who ORDER BY ts MEASURES A.ts AS a, COUNT(*) AS n PATTERN (A B+ C) "
            "DEFINE B AS v > PREV(v), C AS v < A.v",
            numbered(0, 160_000, who=lambda ts: ts * ts % 997, v=lambda ts: ts**3 % 101),
        ),
    ],
    ids=["one stream", "many keys"],
)
def test_large_pushes_use_several_workers(text, table):
    query = spectre.compile(text)
    stream = query.stream(table.schema, workers=3)
    found = [stream.push(table[:70_000]), stream.push(table[70_000:]), stream.close()]
    expected = query.run(table).sort_by("a")
    assert len(expected) > 1000 and pa.concat_tables(found).sort_by("a") == expected
    assert stream._core.native.stats()["reason"] != "the pushes are small"


@pytest.mark.parametrize("partition", ["", "PARTITION BY who"])
@pytest.mark.parametrize("consume", ["ALL", "NONE"])
def test_an_equality_is_indexed_across_small_pushes(partition, consume):
    query = spectre.compile(
        f"{partition} ORDER BY ts MEASURES A.ts AS a, B.ts AS b PATTERN (A B) DEFINE "
        f"A AS v % 2 = 0, B AS v = A.v + 1 WITHIN 6000 EVENTS FROM A CONSUME {consume}"
    )
    values = np.random.default_rng(1).integers(4000, size=40_000)
    table = numbered(0, len(values), v=lambda _: values, who=lambda ts: ts % 2)
    restores = iter(range(1, 1000))
    batches = table.to_batches(300)
    rows = feed(query, query.stream(table.schema), batches, restores=lambda: next(restores) == 90)
    assert len(rows) > 5000 and bag(rows) == bag(query.run(table).to_pylist())


def test_a_stream_beyond_its_budget_goes_on_from_a_snapshot():
    text = "ORDER BY ts MEASURES COUNT(*) AS n PATTERN (A+)"
    stream = spectre.compile(text, limits={"stream_memory": 100_000}).stream(numbered(0, 1).schema)
    stream.push(numbered(0, 1000))
    with pytest.raises(spectre.LimitError, match="--limit stream_memory=N"):
        stream.push(numbered(1000, 9000))
    roomy = spectre.compile(text).restore(stream.snapshot())
    roomy.push(numbered(1000, 9000))
    assert (column(stream.close(), "n"), column(roomy.close(), "n")) == ([1000], [10_000])


def test_a_failing_evaluation_names_its_event_and_refuses_the_batch():
    query = spectre.compile("ORDER BY ts MEASURES A.ts AS a PATTERN (A) DEFINE A AS 6 / v > 1")
    stream = query.stream(pa.schema({"ts": pa.int64(), "v": pa.int64()}))
    stream.push(pa.table({"ts": [1, 2], "v": [9, 9]}))
    with pytest.raises(spectre.DataError, match=r"row 3: division by zero"):
        stream.push(pa.table({"ts": [5, 4], "v": [0, 1]}))
    assert column(stream.push(pa.table({"ts": [3], "v": [2]})), "a") == [3]


def test_without_a_clock_each_partition_keeps_its_own_order():
    query = spectre.compile("PARTITION BY kind ORDER BY who MEASURES B.who AS b PATTERN (A B)")
    stream = query.stream(SCHEMA)
    assert not stream.push(events((0, "m", "x"), (0, "a", "y")))
    with pytest.raises(spectre.DataError, match=r"row 2.*before an earlier one of its partition"):
        stream.push(events((0, "b", "y"), (0, "b", "x")))
    assert column(stream.push(events((0, "b", "y"))), "b") == ["b"]


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        (PAIRS, {"late": "drop"}, "late is one of error, set_aside, repair"),
        (PAIRS, {"lateness": 5}, "add a unit"),
        (PAIRS, {"lateness": "soon"}, "no length of time"),
        (PAIRS, {"lateness": timedelta(seconds=-1)}, "not negative"),
        (PAIRS, {"lateness": "1 month"}, "fixed length"),
        (PAIRS, {"retention": "1 hour"}, 'is for late="repair"'),
        (PAIRS, {"sources": "shop"}, "list of different names"),
        (PAIRS.replace("AS b\n", "AS change\n"), {"late": "repair"}, "rename"),
        ("MEASURES 1 AS n PATTERN (A)", {"lateness": "1 second"}, "needs a query whose ORDER BY"),
    ],
)
def test_wrong_options_are_refused(text, options, complaint):
    with pytest.raises(spectre.QueryError, match=complaint):
        spectre.compile(text).stream(SCHEMA, **options)


def test_the_class_of_a_stream_has_a_public_name():
    assert isinstance(spectre.compile(TIMED_OUT).stream(SCHEMA), spectre.Stream)


def test_explain_says_what_a_stream_keeps():
    assert "a key is forgotten" in spectre.compile(TIMED_OUT).explain(SCHEMA)
    counting = spectre.compile(TIMED_OUT.replace("O.ts", "MATCH_NUMBER()"))
    assert "for MATCH_NUMBER, every key is kept for good" in counting.explain(SCHEMA)


def test_a_refused_push_packs_its_keys_away_again():
    text = "PARTITION BY who ORDER BY ts MEASURES MATCH_NUMBER() AS n PATTERN (A)"
    table = pa.table({"ts": np.arange(40_000), "who": np.arange(40_000) % 20_000})
    stream = spectre.compile(text, limits={"stream_memory": 1_000_000}).stream(table.schema)
    for batch in table[:20_000].to_batches(500):
        stream.push(batch)
    before = stream.memory
    with pytest.raises(spectre.LimitError):
        stream.push(table[20_000:30_000])
    assert stream.memory <= before
    assert column(stream.push(table[20_000:20_002]), "n") == [2, 2]


def test_a_key_that_is_kept_for_good_costs_a_few_bytes():
    query = spectre.compile(
        "PARTITION BY who ORDER BY ts MEASURES MATCH_NUMBER() AS n, PREV(ts) AS before PATTERN (A)"
    )
    keys = 200_000
    table = pa.table({"ts": np.arange(2 * keys), "who": np.arange(2 * keys) % keys})
    stream = query.stream(table.schema)
    for batch in table[:keys].to_batches(20_000):
        stream.push(batch)
    assert stream.memory < 32 * keys
    restored = query.restore(stream.snapshot())
    assert restored.memory < 32 * keys
    for each in (stream, restored):
        again = each.push(table[keys:]).sort_by("who")
        assert again.to_pydict() == {
            "who": [*range(keys)],
            "n": [2] * keys,
            "before": [*range(keys)],
        }


@pytest.mark.parametrize("options", [{"lateness": 4000}, {"late": "repair"}])
def test_real_delays_of_phones(shared_file, options):
    semicolons = pyarrow.csv.ParseOptions(delimiter=";")
    phones = pyarrow.csv.read_csv(shared_file("data/phones.csv"), parse_options=semicolons)
    phones = phones.rename_columns(["received", "device", "id", "ts"])
    query = spectre.compile(
        """ORDER BY ts, device MEASURES A.device AS a, A.id AS id, LAST(B.ts) AS b
        PATTERN (A B{3}) DEFINE A AS id % 3 = 0, B AS device > A.device
        WITHIN 400 FROM A CONSUME ALL"""
    )
    rows = feed(query, query.stream(phones.schema, **options), phones.to_batches(1))
    expected = bag(query.run(phones).to_pylist())
    assert len(expected) > 1000 and (net if "late" in options else bag)(rows) == expected
    assert len(rows) > len(expected) or "lateness" in options
