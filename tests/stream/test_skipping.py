"""`on_error="skip"`: an evaluation that raises counts as NULL, and its event is reported once."""

from collections import Counter

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests import reference
from tests.generators import random_case, seeds
from tests.generators.chance import Chance
from tests.rules.live.feeding import total
from tests.stream.feeding import TICKS, delayed, split

SHARE = "ORDER BY t MEASURES A.t AS a, 100 / A.w AS share PATTERN (A) DEFINE A AS 100 / v > 0"


def events(*rows):
    return pa.table(list(zip(*rows, strict=True)), names=["t", "v", "w"])


def failing_case(seed):
    """The first of its kind in which the rules do reach an error."""
    for attempt in range(100):
        case, reached = (
            random_case(seed * 100 + attempt + 31_000_000, clocked=True, failing=True),
            [],
        )
        try:
            reference.run(case.sql, case.table, case.params, steps=30_000, skipped=reached)
        except reference.BudgetError:
            continue
        if reached:
            return case
    raise AssertionError("the generator makes no errors")


@pytest.mark.parametrize("seed", seeds(60))
def test_any_split_gives_the_reference_result_and_reports_what_it_reaches(seed):
    case, rng, reached = failing_case(seed), Chance(f"skip {seed}"), []
    delay, is_rule, restores = rng.pick(0, 0, 5), rng.maybe(0.4), rng.pick(0, 0.1)
    table = delayed(rng, case.table, delay)
    expected = reference.run(case.sql, table, case.params, skipped=reached)
    query = spectre.compile(case.sql, params=case.params)
    query = spectre.compile_rules({"r": query}) if is_rule else query
    off = rng.pick(None, None, "bulk", "index", "vector")
    rows, strategy = [], rng.pick("auto", "speculative")
    with tuned(few_windows=rng.pick(0, 16), **({off: False} if off else {})):
        lateness = delay * TICKS[case.clock]
        stream = query.stream(table.schema, lateness=lateness, on_error="skip", strategy=strategy)
        for batch in [*split(rng, table), None]:
            found = stream.close() if batch is None else stream.push(batch)
            rows += (found["r"] if is_rule else found).to_pylist()
            stream = query.restore(stream.snapshot()) if rng.maybe(restores) else stream
    assert total(rows) == total(expected), case
    reports = stream.take_skipped().to_pylist()
    counts = Counter(each["event"]["id"] for each in reports)
    assert set(counts.values()) == {1} and counts.keys() >= {row["id"] for row in reached}, case
    assert all(table["id"][x["row"] - 1].as_py() == x["event"]["id"] for x in reports)


def test_a_measure_is_null_and_a_condition_does_not_hold():
    table = events((1, 1, 0), (2, 0, 1), (3, 1, 4))
    stream = spectre.compile(SHARE).stream(table.schema, on_error="skip")
    assert stream.push(table).to_pylist() == [{"a": 1, "share": None}, {"a": 3, "share": 25}]
    assert [tuple(row.values()) for row in stream.take_skipped().to_pylist()] == [
        (1, None, "division by zero in 100 / A.w", {"t": 1, "v": 1, "w": 0}),
        (2, None, "division by zero in 100 / v", {"t": 2, "v": 0, "w": 1}),
    ]
    assert not stream.take_skipped()


def test_a_row_that_the_rules_do_not_reach_is_not_reported():
    query = "ORDER BY t PATTERN (A B) DEFINE A AS w = 1, B AS 1 / v > 0 WITHIN 5 FROM A"
    table = events((1, 0, 0), (2, 1, 1), (3, 0, 0), (4, 1, 0), (5, 0, 0))
    stream = spectre.compile(query).stream(table.schema, on_error="skip")
    assert len(stream.push(table)) == 1 and stream.take_skipped()["row"].to_pylist() == [3]


def test_it_gets_a_stream_past_a_row_that_is_already_in_its_snapshot():
    query, later = spectre.compile(SHARE), events((9, 1, 1))
    stream = query.stream(later.schema, lateness=5)
    stream.push(events((1, 0, 1), (2, 1, 1)))
    with pytest.raises(spectre.DataError, match="row 1: division by zero"):
        query.restore(stream.snapshot()).push(later)
    stream = query.restore(stream.snapshot(), on_error="skip")
    assert stream.push(later)["a"].to_pylist() == [2]
    stream = query.restore(stream.snapshot())
    assert stream.take_skipped()["row"].to_pylist() == [1]
    stream.push(events((10, 0, 1)))
    assert stream.close()["a"].to_pylist() == [9]


def test_a_function_that_raises_is_named_and_an_event_comes_once_among_rules():
    def check(v: int) -> bool:
        return {1: True}[v]

    rule = "ORDER BY t MEASURES A.t AS a PATTERN (A) DEFINE A AS check(v)"
    rules = spectre.compile_rules({"one": rule, "two": rule}, functions={"check": check})
    table = events((1, 7, 0), (2, 1, 0))
    stream = rules.stream(table.schema, on_error="skip")
    assert stream.push(table).matched == ("one", "two") and not stream.suspended
    ((row, name, reason, _),) = map(dict.values, stream.take_skipped().to_pylist())
    assert (row, name in rules.names, reason) == (1, True, "check(7) raised KeyError(7)")


def test_what_it_remembers_of_reported_events_stays_small():
    stream = spectre.compile(SHARE).stream(events((0, 0, 0)).schema, on_error="skip")
    for start in range(0, 20_000, 500):
        stream.push(events(*((t, 0, 0) for t in range(start, start + 500))))
        assert len(stream.take_skipped()) == 500
    assert len(stream.snapshot()) < 20_000


def test_a_query_cannot_be_suspended():
    with pytest.raises(spectre.QueryError, match="one of raise, skip"):
        spectre.compile(SHARE).stream(events((0, 0, 0)).schema, on_error="suspend")
