"""What an update keeps, drops and refuses."""

import pyarrow as pa
import pytest

import spectre

SCHEMA = pa.schema({"t": pa.int64(), "k": pa.string(), "kind": pa.string(), "v": pa.int64()})


def pair(test="v > 5", *, keys="PARTITION BY k ORDER BY t", within="10", measure="B.t"):
    return (
        f"{keys} MEASURES A.t AS a, {measure} AS b PATTERN (A B) "
        f"DEFINE A AS kind = 'a', B AS kind = 'b' AND {test} SKIP TILL NEXT MATCH "
        f"WITHIN {within} FROM A"
    )


def events(*rows):
    """Each is a time, a kind and a value, and perhaps a key."""
    full = [(t, (*key, "x")[0], kind, v) for t, kind, v, *key in rows]
    return pa.table(list(map(list, zip(*full, strict=True))), schema=SCHEMA)


def pairs(found, name="r"):
    table = found if isinstance(found, pa.Table) else found[name]
    return [tuple(row.values())[-2:] for row in table.select(["a", "b"]).to_pylist()]


def rules(params=None, **texts):
    return spectre.compile_rules(texts, params=params)


def editions(stream):
    return len(stream._core.bound.editions)


@pytest.mark.parametrize("restores", [False, True])
def test_open_windows_end_with_the_values_that_they_began_with(restores):
    stream = rules(r=pair("v > 5")).stream(SCHEMA)
    for time, least in [(0, 50), (1, 500)]:
        stream.push(events((time, "a", 0)))
        retuned = rules(r=pair(f"v > {least}"))
        assert stream.update(retuned).retuned == ("r",)
        stream = retuned.restore(stream.snapshot()) if restores else stream
    assert editions(stream) == 3
    found = stream.push(events((2, "a", 0), (3, "b", 6), (4, "b", 60), (5, "b", 600)))
    assert pairs(found) == [(0, 3), (1, 4), (2, 5)]
    stream.snapshot()
    assert editions(stream) == 1


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        (pair(), "-- Reviewed\n" + pair().lower(), None),
        (pair("v IN (1, 2)"), pair("v IN (2, 1)"), None),
        (pair("v > 5"), pair("v > :five"), None),
        (pair("v > 5"), pair("v > -5000000000"), "retuned"),
        (pair("v > 1.5"), pair("v > -10.25"), "retuned"),
        (pair("v IN (1)"), pair("v IN (1, 2, NULL)"), "retuned"),
        (pair("k IN :none"), pair("k IN :some"), "retuned"),
        (pair("k LIKE 'x%'"), pair("k LIKE '%y'"), "retuned"),
        (pair(measure="B.v + 1"), pair(measure="B.v + 2"), "retuned"),
        (pair("v > 5"), pair("v > 5.5"), "restarted"),
        (pair("v > 5"), pair("v >= 5"), "restarted"),
        (pair("v > PREV(v, 1)"), pair("v > PREV(v, 2)"), "restarted"),
        (pair(within="10"), pair(within="11"), "restarted"),
        (pair(within=":five"), pair(within="6"), "restarted"),
        (pair(measure="1"), pair(measure="5000000000"), "restarted"),
    ],
)
def test_what_counts_as_a_retune(before, after, kind):
    params = {"five": 5, "none": [], "some": ["x", "y"]}
    stream = rules(params, r=before).stream(SCHEMA)
    snapshot = stream.snapshot()
    changes = stream.update(rules(params, r=after))
    assert {name for name, names in vars(changes).items() if names} == {kind} - {None}
    assert rules(params, r=after).restore(snapshot).changes == changes


def test_a_new_rule_sees_the_waiting_events_in_columns_that_no_rule_had_read():
    schema = SCHEMA.append(pa.field("more", pa.struct({"n": pa.int64()})))
    table = events((0, "a", 1), (5, "a", 2), (6, "b", 3), (7, "b", 9))
    table = table.append_column(schema[-1], pa.array([{"n": n} for n in range(4)]))
    stream = rules(old=pair()).stream(schema, lateness=2)
    assert not stream.push(table).matched
    both = {"one": pair("more.n = 2"), "two": pair("more.n = 2", keys="ORDER BY t, v")}
    stream.update(rules(old=pair(), **both))
    found = stream.close()
    assert pairs(found, "old") == [(0, 7), (5, 7)]
    # The event at the watermark was released only where nothing could come before it.
    assert (pairs(found, "one"), pairs(found, "two")) == ([], [(5, 6)])


def test_a_rule_that_starts_afresh_sees_nothing_of_earlier_rows():
    first = "PARTITION BY k ORDER BY t MEASURES A.t AS a, PREV(A.v) AS b PATTERN (^ A)"
    hopping = (
        "ORDER BY t MEASURES A.t AS a, B.t AS b PATTERN (A B) WITHIN 2 EVENTS FROM EVERY 3 EVENTS"
    )
    stream = rules(r=pair()).stream(SCHEMA)
    stream.push(events((0, "a", 1), (1, "a", 2)))
    stream.update(rules(r=pair(), first=first, hopping=hopping))
    found = [stream.push(events((time, "c", 0))) for time in range(2, 8)]
    assert [x for each in found for x in pairs(each, "first")] == [(2, None)]
    assert [x for each in found for x in pairs(each, "hopping")] == [(2, 3), (5, 6)]


def test_a_repair_uses_the_values_of_its_window_and_stops_at_a_fresh_start():
    stream = rules(r=pair("v > 5")).stream(SCHEMA, late="repair")
    stream.push(events((3, "c", 0)))
    later = rules(r=pair("v > 50"), new=pair("v > 5"))
    stream.update(later)
    stream.push(events((6, "b", 6), (7, "b", 60)))
    found = later.restore(stream.snapshot()).push(events((1, "a", 0), (4, "a", 0)))
    assert (pairs(found), pairs(found, "new")) == ([(1, 6), (4, 7)], [(4, 6)])


def test_a_removed_rule_frees_what_it_held():
    stream = rules(r=pair(), long=pair(within="1000000")).stream(SCHEMA)
    stream.push(events(*[(time, "a", 0, f"k{time % 50}") for time in range(2000)]))
    stream.advance(3000)
    held = stream.memory
    assert stream.update(rules(r=pair())).removed == ("long",)
    assert stream.memory < held / 10
    stream.advance(3001)
    assert stream.memory == 0
    assert list(stream.close()) == ["r"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"r": pair("w > 1"), "s": pair("u > 1")}, r"(?s)rule 'r'.*w.*rule 's'.*u"),
        ({"r": pair(), "s": pair(keys="ORDER BY v")}, "rule 's'.*has ORDER BY v, and the stream"),
        ({}, "at least one rule"),
    ],
)
def test_a_faulty_update_changes_nothing(texts, message):
    stream = rules(r=pair()).stream(SCHEMA)
    stream.push(events((0, "a", 0)))
    with pytest.raises(spectre.QueryError, match=message):
        stream.update(rules(**texts))
    with pytest.raises(spectre.QueryError, match="not a dict"):
        stream.update(texts)
    assert pairs(stream.push(events((1, "b", 6)))) == [(0, 1)]


def test_rules_without_a_watermark():
    def by(keys, test="v > 5"):
        return pair(test, keys=keys, within="9 EVENTS")

    stream = rules(r=by("PARTITION BY k"), s=by("")).stream(SCHEMA)
    stream.push(events((9, "a", 0)))
    stream.update(rules(r=by("PARTITION BY k", "v > 50"), s=by("")))
    found = stream.push(events((8, "a", 0), (7, "b", 6, "y"), (6, "b", 6)))
    assert (pairs(found), pairs(found, "s")) == ([(9, 6)], [(9, 7), (8, 7)])
    with pytest.raises(spectre.QueryError, match="late for only some"):
        rules(r=by("PARTITION BY k ORDER BY t DESC"), s=by("ORDER BY t DESC")).stream(SCHEMA)


def test_sources_and_late_events_are_as_for_a_query():
    stream = rules(r=pair()).stream(SCHEMA, sources=["p", "q"], late="set_aside")
    assert not stream.push(events((5, "a", 0), (6, "b", 6)), source="p").matched
    assert pairs(stream.idle("q")) == [(5, 6)]
    stream.push(events((1, "a", 0)), source="q")
    wider = SCHEMA.append(pa.field("new", pa.string()))
    late = rules(r=pair()).restore(stream.snapshot(), schema=wider).take_late()
    assert late.to_pylist() == [{"t": 1, "k": "x", "kind": "a", "v": 0, "new": None}]


@pytest.mark.parametrize("late", ["error", "repair"])
def test_a_query_is_retuned_from_its_snapshot_only_when_asked(late):
    def query(least):
        text = pair("v > :least", measure="MATCH_NUMBER()") + " CONSUME ALL"
        return spectre.compile(text, params={"least": least})

    stream = query(5).stream(SCHEMA, late=late)
    assert pairs(stream.push(events((0, "a", 0), (1, "b", 6), (2, "a", 0)))) == [(0, 1)]
    for least in (50, 500):
        with pytest.raises(spectre.DataError, match=r"other (parameters|values).*retune"):
            query(least).restore(stream.snapshot())
        stream = query(least).restore(stream.snapshot(), retune=True)
    stream = query(500).restore(stream.snapshot())
    found = stream.push(events((3, "a", 0), (4, "b", 6), (5, "b", 60), (6, "b", 600)))
    assert pairs(found) == [(2, 2), (3, 3)] and found.schema == stream.output_schema
    with pytest.raises(spectre.DataError, match="another query; a retune changes only values"):
        query(0.5).restore(stream.snapshot(), retune=True)
    with pytest.raises(spectre.DataError, match="of one query"):
        rules(r=pair()).restore(stream.snapshot())
    with pytest.raises(spectre.DataError, match="of a rule set"):
        query(5).restore(rules(r=pair()).stream(SCHEMA).snapshot())
