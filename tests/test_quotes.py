"""Q1 to Q5 on the real quotes, against figures computed independently."""

import json

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.engine.tuning import tuned


@pytest.fixture(scope="module")
def quotes(shared_file):
    return pq.read_table(shared_file("data/quotes.parquet"))


@pytest.fixture(scope="module")
def cases(shared_file):
    return [json.loads(line) for line in shared_file("cases/quotes.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("number", range(10))
@pytest.mark.parametrize(
    ("strategy", "workers"),
    [("sequential", 1), ("auto", 2), ("speculative", 1), ("speculative", 2), ("speculative", 8)],
)
def test_quote_case(quotes, cases, number, strategy, workers):
    case = cases[number]
    with tuned(oversubscribe=True):
        query = spectre.compile(case["sql"])
        matches, stats = query.profile(quotes, strategy=strategy, workers=workers)
    assert matches.num_rows == stats.matches == case["matches"]
    assert pc.sum(matches["total"]).as_py() == case["total"]
    assert stats.windows == case["windows"]


def test_forced_speculation_on_q5_drops_versions_and_rolls_back(quotes, cases):
    query = spectre.compile(next(case["sql"] for case in cases if case["name"] == "q5"))
    with tuned(oversubscribe=True):
        matches, stats = query.profile(quotes, strategy="speculative", workers=8)
    assert stats.versions_dropped > 0
    assert stats.rollbacks > 0
    assert matches == query.run(quotes, strategy="sequential")
