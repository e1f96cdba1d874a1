"""Windows that wait side by side: when their matches come, and what they cost meanwhile."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators import seeds
from tests.generators.alerts import random_events, random_rule
from tests.generators.chance import Chance
from tests.stream.feeding import bag, batch_rows, delayed, feed, net, split

PAIR = "A AS kind = 'a', B AS kind = 'b' AND id = A.id"


def rule(pattern="A B", define=PAIR, *, head="", tail="CONSUME ALL", size=60):
    return spectre.compile(
        f"""ORDER BY t MEASURES FIRST(t) AS opened, LAST(t) AS closed {head}
        PATTERN ({pattern}) DEFINE {define} WITHIN {size} FROM A {tail}"""
    )


def events(*rows):
    return pa.table(list(zip(*rows, strict=True)), names=["t", "kind", "id", "v"][: len(rows[0])])


def alerts(query, table, **options):
    """Each match as (opened, closed, the time of the push that gave it, or None for the close)."""
    stream = query.stream(table.schema, **options)
    outputs = [(stream.push(event), event["t"][0].as_py()) for event in table.to_batches(1)]
    return [
        (row["opened"], row["closed"], time)
        for output, time in [*outputs, (stream.close(), None)]
        for row in output.to_pylist()
    ]


@pytest.fixture(params=[0, 16], ids=["agenda", "few"])
def any_agenda(request):
    with tuned(few_windows=request.param):
        yield


@pytest.mark.parametrize("late", ["error", "repair"])
def test_a_match_does_not_wait_for_the_window_of_another_id(any_agenda, late):
    table = events((0, "a", 1), (1, "a", 2), (2, "b", 2), (30, "c", 0), (60, "c", 0))
    assert alerts(rule(), table, late=late) == [(1, 2, 2)]


def test_a_match_passes_a_window_whose_other_test_its_rows_fail(any_agenda):
    query = rule(define=PAIR + " AND v > 2 * A.v")
    table = events((0, "a", 1, 50), (1, "a", 1, 5), (2, "b", 1, 20), (3, "b", 1, 200))
    assert alerts(query, table) == [(1, 2, 2), (0, 3, 3)]


def test_a_match_waits_for_a_window_that_holds_one_of_its_rows(any_agenda):
    query = rule("A B C", PAIR + ", C AS kind = 'c' AND v > A.v")
    start = [(0, "a", 1, 50), (1, "a", 1, 5), (2, "b", 1, 0), (3, "c", 1, 20)]
    assert alerts(query, events(*start, (60, "d", 0, 0))) == [(1, 3, 60)]
    assert alerts(query, events(*start, (9, "c", 1, 99))) == [(0, 9, 9)]


def test_a_match_passes_a_window_that_has_its_own_row_for_that_variable(any_agenda):
    query = rule("A B C", PAIR + ", C AS kind = 'c' AND v > A.v")
    rows = [(0, "a", 1, 50), (1, "b", 1, 0), (2, "a", 1, 5), (3, "b", 1, 0), (4, "c", 1, 20)]
    assert alerts(query, events(*rows)) == [(2, 4, 4)]


def test_a_match_waits_for_a_window_that_may_backtrack_to_its_row(any_agenda):
    define = PAIR + " AND v = A.v, C AS kind = 'c', D AS kind = 'd' AND id = A.id"
    rows = [(0, "a", 1, 7), (1, "b", 1, 7), (2, "a", 1, 0), (3, "d", 1, 0), (60, "e", 0, 0)]
    assert alerts(rule("A (B C | D)", define), events(*rows)) == [(0, 3, 60)]


def test_a_tie_holds_through_a_middle_variable(any_agenda):
    query = rule("A B+ C", PAIR + ", C AS kind = 'c' AND id = B.id")
    rows = [(0, "a", 1), (1, "b", 1), (2, "a", 2), (3, "b", 2), (4, "c", 2)]
    assert alerts(query, events(*rows)) == [(2, 4, 4)]


def test_a_match_waits_for_a_window_that_may_skip_its_start():
    query = rule(head="AFTER MATCH SKIP PAST LAST ROW")
    assert alerts(query, events((0, "a", 1), (1, "a", 2), (2, "b", 2))) == [(1, 2, None)]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (rule(tail=""), "windows do not wait for each other"),
        (rule(), "waits only for earlier windows with the same id"),
        (rule(define=PAIR + " AND v > A.v"), "only while an earlier window may yet use one"),
        (rule(define="B AS v > A.v"), '"repair", a match waits for all earlier windows'),
        (rule("A B C", "C AS v > B.v"), "C; an equality with the first row"),
        (rule(define="B AS v > 0"), "no condition tells their rows from its own"),
        (rule(head=", MATCH_NUMBER() AS n"), "since its MATCH_NUMBER"),
        (rule(head="AFTER MATCH SKIP PAST LAST ROW"), "may skip its start"),
    ],
)
def test_explain_says_what_a_match_waits_for(query, words):
    assert words in query.explain(events((0, "a", 1, 1)).schema)


def test_a_window_that_is_held_back_does_not_raise(any_agenda):
    query = rule("A B C", PAIR + ", C AS kind = 'c' AND 10 / A.v = v")
    table = events((0, "a", 1, 5), (1, "a", 1, 0), (2, "b", 1, 0), (3, "c", 1, 7), (4, "c", 1, 2))
    assert alerts(query, table) == [(0, 4, 4)]


def test_a_row_without_an_id_raises_at_once_where_the_batch_does(any_agenda):
    query = rule(define=PAIR + " AND 10 / (v - A.v) > 0", tail="", size=10**6)
    table = events(*[(t, "a", t, 3) for t in range(600)], (600, "b", None, 3))
    stream = query.stream(table.schema)
    stream.push(table[:300]), stream.push(table[300:600])
    for run in (query.run, lambda table: stream.push(table[600:])):
        with pytest.raises(spectre.DataError, match="zero"):
            run(table)


@pytest.mark.parametrize("seed", seeds(120))
def test_no_match_comes_too_early(seed):
    """Whatever follows a prefix, all that came out on it is in the batch result."""
    rng = Chance(f"early {seed}")
    is_long = seed % 8 == 0  # So that indexes are used.
    text = random_rule(rng, longest=1500 if is_long else 60)
    query, prefix = spectre.compile(text), random_events(rng, 900 if is_long else 90)
    wholes = [pa.concat_tables([prefix, random_events(rng, n, after=prefix)]) for n in (3, 40, 99)]
    results = [batch_rows(query, whole) for whole in [prefix, *wholes]]
    with tuned(few_windows=rng.pick(0, 0, 2, 16)):
        stream, rows = query.stream(prefix.schema), []
        try:
            for batch in split(rng, prefix):
                rows += stream.push(batch).to_pylist()
                stream = query.restore(stream.snapshot()) if rng.maybe(0.02) else stream
        except spectre.DataError:
            assert results == [None] * 4, text
            return
        assert all(bag(rows) <= bag(each) for each in results if each is not None), text
        rest = split(rng, wholes[-1][len(prefix) :])
        if results[-1] is None:
            with pytest.raises(spectre.DataError):
                feed(query, stream, rest)
        else:
            assert bag(rows + feed(query, stream, rest)) == bag(results[-1]), text


@pytest.mark.parametrize("seed", seeds(40))
def test_a_tied_sequence_comes_with_the_call_that_releases_its_last_row(seed):
    rng = Chance(f"on time {seed}")
    names, key = "ABCD"[: rng.randint(2, 4)], rng.pick("id", "name")
    define = ["A AS kind IN ('a', 'd')"] + [
        f"{name} AS kind IN ('{name.lower()}', '{rng.choice('abcd')}') "
        f"AND {key} = {rng.choice(names[:place])}.{key}" + rng.pick("", "", " AND v * 2 < 17")
        for place, name in enumerate(names[1:], 1)
    ]
    text = f"""{rng.pick("", "PARTITION BY k")} ORDER BY t MEASURES A.n AS a, LAST(n) AS n, t AS t
        PATTERN ({" ".join(names)}) DEFINE {", ".join(define)}
        WITHIN {rng.pick("15", "80", "40 EVENTS")} FROM A
        CONSUME {rng.pick("ALL", "ALL", "(B)", f"(A {names[-1]})")}"""
    query, table, lateness = spectre.compile(text), random_events(rng, 250), rng.pick(0, 0, 3)
    expected, rows = query.run(table).to_pylist(), []
    with tuned(few_windows=rng.pick(0, 16)):
        stream = query.stream(table.schema, lateness=lateness)
        for batch in filter(len, split(rng, table)):
            rows += stream.push(batch).to_pylist()
            pushed = batch["n"][-1].as_py()
            released = [r for r in expected if r["n"] <= pushed and r["t"] <= stream.watermark]
            assert bag(rows) == bag(released), text
            stream = query.restore(stream.snapshot()) if rng.maybe(0.03) else stream


@pytest.mark.parametrize("seed", seeds(40))
def test_an_agenda_delays_no_match_and_no_error(seed):
    rng = Chance(f"agenda {seed}")
    text = random_rule(rng).partition("CONSUME")[0]
    query, batches = spectre.compile(text), split(rng, random_events(rng, 200))

    def outputs():
        stream = query.stream(batches[0].schema)
        with suppress(spectre.DataError):
            for batch in batches:
                yield stream.push(batch).to_pylist()

    with tuned(index=False, lookahead=False):
        expected = list(outputs())
    with tuned(few_windows=0):
        assert list(outputs()) == expected, text


@pytest.mark.parametrize("seed", seeds(30))
def test_repair_takes_back_matches_that_came_before_their_turn(seed):
    rng = Chance(f"overtaken {seed}")
    text = random_rule(rng)
    query, table = spectre.compile(text), random_events(rng, 150)
    table = delayed(rng, table.append_column("tick", table["t"]), rng.pick(3, 30))
    with tuned(few_windows=rng.pick(0, 16)):
        stream = query.stream(table.schema, late="repair")
        try:
            changes = feed(query, stream, split(rng, table), restores=lambda: rng.maybe(0.03))
        except spectre.DataError:
            assert "10 /" in text
            return
    assert net(changes) == bag(query.run(table).to_pylist()), text


@pytest.mark.parametrize("seed", seeds(8))
def test_the_windows_of_a_contiguous_run_wait_together_for_its_end(seed):
    rng = Chance(f"run {seed}")
    pattern = rng.pick("A+ B", "A{3,} B?", "A+ B* C")
    query = rule(pattern, "A AS kind = 'a', B AS v > 2 CONTIGUOUS", tail="", size=rng.pick(9, 999))
    table = events(*[(t, rng.choices("ab", [40, 1])[0], 0, rng.randrange(9)) for t in range(300)])

    with tuned(lookahead=False):
        expected = alerts(query, table)
    with tuned(few_windows=rng.pick(0, 16)):
        assert alerts(query, table) == expected != []


def test_a_refused_push_leaves_the_windows_of_a_hot_key_as_they_were():
    query = rule(define=PAIR + " AND 10 / v > A.v", size=10**6)
    opening = events(*[(t, "a", t, 0) for t in range(100)])
    stream = query.stream(opening.schema)
    stream.push(opening)
    closing = [(100 + t, "b", 99 - t, 1) for t in range(100)]
    with pytest.raises(spectre.DataError, match="zero"):
        stream.push(events(*closing[10:], (200, "b", 95, 0)))
    assert len(stream.push(events(*closing))) == 100


@pytest.mark.parametrize("tail", ["", "CONSUME ALL"])
@pytest.mark.parametrize("pattern", ["A B", "A+ B", "A+ NOT C B", "(A C?)+ B", "A{2,} B"])
def test_a_waiting_event_holds_under_200_bytes_beside_its_row(pattern, tail):
    define = "A AS kind = 0, B AS kind = 1" + (", C AS kind = 2" if "C" in pattern else "")
    define += " CONTIGUOUS" if "{" in pattern else ""
    rows = 20_000
    table = pa.table({"t": np.arange(rows), "kind": np.zeros(rows, np.int64)})
    stream = rule(pattern, define, tail=tail, size=10**9).stream(table.schema)
    for batch in table.to_batches(rows // 20):
        assert len(stream.push(batch)) == 0
    assert 24 < stream.memory / rows < 24 + 200
