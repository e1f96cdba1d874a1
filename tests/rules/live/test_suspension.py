"""One bad rule does not stop the others, and the costly one can be found."""

import pytest

import spectre
from tests.rules.live.test_updates import SCHEMA, events, pair, pairs

DIVIDING = pair("10 / v > 0")


def test_by_default_an_error_names_its_rule_and_refuses_the_batch():
    stream = spectre.compile_rules({"r": pair(), "bad": DIVIDING}).stream(SCHEMA)
    with pytest.raises(spectre.DataError, match=r"row 2: division by zero.*in rule 'bad'"):
        stream.push(events((0, "a", 0), (1, "b", 0), (2, "b", 6)))
    assert not stream.suspended
    assert pairs(stream.push(events((0, "a", 0), (2, "b", 6))), "bad") == [(0, 2)]
    with pytest.raises(spectre.QueryError, match="on_error is one of raise, "):
        spectre.compile_rules({"r": pair()}).stream(SCHEMA, on_error="ignore")


def test_a_rule_is_suspended_with_its_share_group_until_it_changes():
    def compiled(bad):
        texts = {"r": pair(), "peer": pair(), "bad": bad}
        return spectre.compile_rules(texts, shared=[["peer", "bad"]])

    stream = compiled(DIVIDING).stream(SCHEMA, on_error="suspend")
    assert stream.push(events((0, "a", 0), (1, "b", 0), (2, "b", 6))).matched == ("r",)
    stream = compiled(DIVIDING).restore(stream.snapshot())
    assert not stream.update(compiled(DIVIDING))
    assert list(stream.suspended) == ["peer", "bad"]
    assert "rule 'bad': division by zero" in str(stream.suspended["peer"])
    assert stream.push(events((3, "a", 0), (4, "b", 6))).matched == ("r",)
    assert stream.update(compiled(pair("20 / v > 0"))).restarted == ("peer", "bad")
    assert stream.push(events((5, "a", 0), (6, "b", 6))).matched == ("r", "peer", "bad")
    assert not stream.suspended


@pytest.mark.parametrize("vectorized", [None, "numpy"])
def test_a_function_that_raises_is_the_cause(vectorized):
    def check(value):
        if 0 in (value if vectorized else [value]):
            raise KeyError("no such value")
        return value > 5

    functions = {"check": spectre.function(check, returns=bool, vectorized=vectorized)}
    rules = spectre.compile_rules({"r": pair(), "bad": pair("check(v)")}, functions=functions)
    batch = events((0, "a", 1), (1, "b", 0), (2, "b", 6))
    with pytest.raises(KeyError):
        rules.stream(SCHEMA).push(batch)
    stream = rules.stream(SCHEMA, on_error="suspend")
    assert pairs(stream.push(batch)) == [(0, 2)]
    assert isinstance(stream.suspended["bad"].__cause__, KeyError)


def test_a_search_past_its_limit_runs_again_under_a_higher_one():
    text = "ORDER BY t MEASURES COUNT(*) AS n PATTERN ((A | B)+ C) DEFINE C AS SUM(A.v) = -1"

    def compiled(steps):
        return spectre.compile_rules({"r": pair(), "slow": text}, limits={"search_steps": steps})

    stream = compiled(1000).stream(SCHEMA, on_error="suspend")
    stream.push(events(*[(time, "a", 2**time) for time in range(24)]))
    stream.close()
    assert stream.suspended["slow"].limit == "search_steps"
    assert list(compiled(1000).restore(stream.snapshot()).suspended) == ["slow"]
    assert compiled(2000).restore(stream.snapshot()).changes.restarted == ("slow",)


def flood(stream):
    return [
        stream.push(
            events(*[(time, "a", 0) for time in range(start, start + 99)], (start + 99, "b", 6))
        )
        for start in range(0, 3000, 100)
    ]


@pytest.mark.parametrize("has_own_limit", [False, True])
def test_the_rule_that_holds_too_much_is_suspended(has_own_limit):
    limits = {"stream_memory": 60_000}
    hoarding = spectre.compile(pair("v > 99", within="1000000"), limits=limits)
    rules = spectre.compile_rules(
        {"r": pair(), "hoarding": hoarding}, limits=None if has_own_limit else limits
    )
    with pytest.raises(spectre.LimitError, match="stream_memory"):
        flood(rules.stream(SCHEMA))
    stream = rules.stream(SCHEMA, on_error="suspend")
    assert [len(found["r"]) for found in flood(stream)] == [9] * 30
    assert list(stream.suspended) == ["hoarding"] and stream.memory < 60_000


def test_no_rule_is_blamed_for_the_events_that_wait():
    rules = spectre.compile_rules({"r": pair()}, limits={"stream_memory": 60_000})
    stream = rules.stream(SCHEMA, lateness=10**6, on_error="suspend")
    with pytest.raises(spectre.LimitError, match="shorter window or lateness"):
        flood(stream)
    assert not stream.suspended


def test_statistics_show_the_costly_rule_and_an_idle_one_costs_nothing():
    idle = pair().replace("'a'", "'never'")
    texts = {"r": pair(), "asleep": pair("v > 99", within="1000000"), "idle": idle}
    stream = spectre.compile_rules(texts).stream(SCHEMA)
    flood(stream)
    stats = {row.pop("rule"): row for row in stream.stats().to_pylist()}
    assert stats["r"]["matches"] == 270 and stats["r"]["evaluations"] >= 30
    assert stats["r"]["seconds"] > 0
    assert (stats["asleep"]["open_keys"], stats["asleep"]["evaluations"]) == (1, 0)
    assert 0.9 * stream.memory < stats["asleep"]["memory"] <= stream.memory
    assert not any(stats["idle"].values())
