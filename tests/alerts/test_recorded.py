"""The recorded cases of HAVING, SKIP FOR and BEFORE, live and in ranges.

tests/test_language_cases.py runs them in process.
"""

import os

import pytest

import spectre
from spectre.engine.tuning import tuned
from spectre.spark import match_recognize, stats
from tests.generators.chance import Chance
from tests.spark.simulation import SimulatedCluster, tiny_sizes
from tests.stream.feeding import feed
from tests.test_language_cases import ALERTS, as_recorded, events_of


@pytest.mark.parametrize("number", range(len(ALERTS)))
def test_as_a_stream_with_a_snapshot_after_each_push(number):
    case, size = ALERTS[number], (3, 5, 8)[number % 3]
    events, query = events_of(case), spectre.compile(case["sql"])
    pushes = [events[start : start + size] for start in range(0, len(events), size)]
    with tuned(resident_keys=number % 2 * 1000):
        rows = feed(query, query.stream(events.schema), pushes, restores=lambda: True)
    assert as_recorded(rows) == case["expected"], case["sql"]


@pytest.mark.parametrize("number", range(len(ALERTS)))
def test_in_several_ranges(number):
    case, sizes = ALERTS[number], tiny_sizes(Chance(number))
    found, _ = SimulatedCluster().match(case["sql"], [events_of(case)], 2 + number % 5, sizes)
    assert as_recorded(found.to_pylist()) == case["expected"], case["sql"]


@pytest.mark.spark
@pytest.mark.parametrize("number", range(len(ALERTS)) if os.getenv("SPECTRE_SEEDS") else (0, 2))
def test_on_spark(spark, number):
    case, ranges = ALERTS[number], 2 + number % 3
    found = match_recognize(spark.createDataFrame(events_of(case)), case["sql"], ranges=ranges)
    assert as_recorded(found.toArrow().to_pylist()) == case["expected"], case["sql"]
    if "WITHIN" in case["sql"] and "PARTITION BY" not in case["sql"]:
        assert stats(found).ranges == ranges
