"""Forecasts for each rule of a set, on synthetic streams."""

import random

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binom, poisson

import spectre
from tests.forecast.test_truth import (
    DEFINE,
    HEAD,
    KEYS,
    LENGTH,
    chance_in_a_queue,
    counted,
    events,
)
from tests.generators import seeds
from tests.reference.comparison import ERROR
from tests.rules.live.feeding import assert_gives, feed, parts_of
from tests.rules.live.test_properties import drawn, with_caches
from tests.stream.feeding import bag
from tests.test_accelerators import MEASURES, contiguous, having, table_of, timed, with_gaps

TABLE = events(40_000, [0.1, 0.06, 0.04])


def places(table):
    return bag(table.drop_columns("probability").to_pylist())


@pytest.mark.parametrize("seed", seeds(20))
def test_a_rule_has_the_open_windows_of_its_query(seed):
    """Most of a rule's windows sleep, and no matcher has seen them."""
    rng = random.Random(seed)
    keys, table = ["PARTITION BY part", "PARTITION BY name", ""], table_of(rng, 600)
    queries = {
        each.__name__: spectre.compile(f"{rng.choice(keys)} ORDER BY id {MEASURES} {each(rng)}")
        for each in (with_gaps, contiguous, timed, having)
    }
    options = {"on_error": "skip", "forecast": ["kind"]}
    rules = spectre.compile_rules(queries).stream(table.schema, **options)
    alone = {name: query.stream(table.schema, **options) for name, query in queries.items()}
    for batch in table.to_batches(rng.choice([7, 150])):
        rules.push(batch)
        forecasts = rules.forecast()
        for name, stream in alone.items():
            stream.push(batch)
            assert places(forecasts[name]) == places(stream.forecast()), name


@pytest.mark.parametrize("seed", seeds(8))
def test_forecasts_change_no_match_under_updates_and_restores(seed, monkeypatch):
    case, expected, rng = drawn(31, seed, updates=seed % 3 * 2)
    if ERROR in expected.values():
        return
    push = spectre.RuleStream.push
    monkeypatch.setattr(spectre.RuleStream, "push", lambda x, y: (push(x, y), x.forecast())[0])
    with with_caches(rng):
        fed = feed(case, rng, parts_of(case), forecast=True, restores=rng.pick(0, 0.1))
    assert_gives(case, expected, fed.rows)


def test_each_rule_has_its_own_probabilities():
    truths = {
        "pair": ("A B", lambda left: binom.sf(0, left, 0.06)),
        "absence": ("A NOT B", lambda left: binom.cdf(0, left, 0.06)),
    }
    table = events(300_000, [0.1, 0.06, 0.04])
    rules = spectre.compile_rules({name: counted(x) for name, (x, _) in truths.items()})
    stream = rules.stream(table.schema, forecast=True)
    for batch in table.to_batches(5000):
        stream.push(batch)
    for name, rows in stream.forecast().items():
        left = LENGTH - 1 - (len(table) - 1 - rows["opened"].to_numpy()) // KEYS
        assert np.abs(rows["probability"].to_numpy() - truths[name][1](left)).mean() < 0.03


def test_an_earlier_window_of_another_rule_takes_the_row():
    def rule(kind):
        define = f"DEFINE A AS kind = {kind}, B AS kind = 1"
        return f"{HEAD} PATTERN (A B) {define} WITHIN {LENGTH} EVENTS FROM A CONSUME ALL"

    table, errors = events(400_000, [0.05, 0.08, 0.05]), []
    rules = spectre.compile_rules({"r": rule(0), "s": rule(2)}, shared=[["r", "s"]])
    stream = rules.stream(table.schema, forecast=True)
    for end in range(10_000, 400_001, 10_000):
        stream.push(table[end - 10_000 : end])
        if end > 300_000:
            rows = pa.concat_tables(stream.forecast().values()).sort_by("opened").to_pandas()
            left = LENGTH - 1 - (end - 1 - rows["opened"]) // KEYS
            truth = left.groupby(rows["k"]).transform(lambda x: chance_in_a_queue(list(x), 0.08))
            errors += list(rows["probability"] - truth)
    assert np.abs(errors).mean() < 0.03


def test_windows_that_close_asleep_count_as_soon_as_those_that_match():
    """A key with a long window is not woken when its short ones close."""
    draws, keys = np.random.default_rng(3), 20_000
    opened = np.sort(draws.uniform(0, 1000, keys))
    delays = draws.exponential(10, keys)
    is_answered = delays < 10
    table = pa.table(
        {
            "t": np.r_[opened, (opened + delays)[is_answered]],
            "k": np.r_[np.arange(keys), np.flatnonzero(is_answered)],
            "kind": np.r_[np.zeros(keys, int), np.ones(is_answered.sum(), int)],
        }
    ).sort_by("t")
    texts = {
        "short": f"{HEAD} PATTERN (A B) {DEFINE} WITHIN 10 FROM A",
        "long": f"{HEAD} PATTERN (A B B) {DEFINE} WITHIN 5000 FROM A",
    }
    stream = spectre.compile_rules(texts).stream(table.schema, forecast=True)
    for batch in table[:30_000].to_batches(50):
        stream.push(batch)
    found = stream.forecast()
    left = found["short"]["opened"].to_numpy() + 10 - stream.watermark
    assert np.abs(found["short"]["probability"].to_numpy() - poisson.sf(0, left / 10)).mean() < 0.03
    assert found["long"]["probability"].null_count == len(found["long"]) > 0


def test_what_a_rule_has_learned_outlasts_snapshots_and_retunes_but_no_restart():
    def rules(**changed):
        same = dict.fromkeys(["kept", "retuned", "restarted", "removed"], counted("A B"))
        return spectre.compile_rules({x: query for x, query in (same | changed).items() if query})

    stream = rules().stream(TABLE.schema, forecast=True)
    stream.push(TABLE[:30_000])
    before, restored = stream.forecast(), rules().restore(stream.snapshot()).forecast()
    assert all(bag(restored[x].to_pylist()) == bag(before[x].to_pylist()) for x in before)
    other = f"{HEAD} PATTERN (A B) DEFINE A AS kind = 0, B AS kind = 2 WITHIN 24 EVENTS FROM A"
    computed = other.replace("kind = 2", "CAST(kind AS VARCHAR) LIKE '1%'")
    changed = rules(retuned=other, restarted=counted("A B B"), removed=None, added=computed)
    restored = changed.restore(stream.snapshot())
    assert stream.update(changed).retuned == ("retuned",)
    for each in (stream, restored):
        each.push(TABLE[30_000:30_400])
        found = each.forecast()
        assert {x: rows["probability"].null_count == len(rows) for x, rows in found.items()} == {
            "kept": False,
            "retuned": False,
            "restarted": True,
            "added": True,
        }
        assert each.forecast(0.01).matched == ("kept", "retuned")


def test_a_suspended_rule_has_no_forecasts():
    failing = f"{HEAD} PATTERN (A B) DEFINE B AS 1 / (t - 500) > 5 WITHIN 9 EVENTS FROM A"
    rules = spectre.compile_rules({"good": counted("A B"), "bad": failing})
    stream = rules.stream(TABLE.schema, forecast=True, on_error="suspend")
    stream.push(TABLE[:400])
    assert stream.forecast().matched == ("good", "bad")
    stream.push(TABLE[400:800])
    assert stream.forecast().matched == ("good",) and list(stream.suspended) == ["bad"]
    assert stream.forecast()["bad"].schema.names == ["k", "opened", "variable", "probability"]


def test_refusals():
    rules = spectre.compile_rules({"r": counted("A B")})
    with pytest.raises(spectre.QueryError, match="forecast=True"):
        rules.stream(TABLE.schema).forecast()
    with pytest.raises(spectre.QueryError, match="names no column"):
        rules.stream(TABLE.schema, forecast=["nothing"])
