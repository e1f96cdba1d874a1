"""Generated queries on real Spark, against a run in one process. `make test-spark` runs more.

tests/spark/test_protocol.py has many more cases, without Spark.
"""

from dataclasses import replace

import pytest

import spectre
from spectre.spark import job as jobs
from spectre.spark import match_recognize, stats
from tests.generators import random_case, seeds
from tests.generators.chance import Chance
from tests.spark.simulation import assert_same, outcome, tiny_sizes

pytestmark = pytest.mark.spark

FEATURES = [
    "SKIP PAST LAST ROW", "SKIP TO NEXT ROW", "SKIP TO FIRST", "SKIP TO LAST",
    "WITH UNMATCHED ROWS", "MATCH_NUMBER", "CONSUME ALL", "PARTITION BY", "NEXT(", "EVERY",
]  # fmt: skip
RANGES = [2, 5, 1, 3, 64, 4, 7, 3, 2, 9, 16, 33, 48]


def case_with(feature, first_seed, *, tie_free):
    """The first that has the feature, and some matches."""
    for seed in range(first_seed, first_seed + 1000):
        partitioned = feature == "PARTITION BY"
        case = random_case(
            seed, plain_layout=True, windowed=True, tie_free=tie_free, partitioned=partitioned
        )
        if feature in case.sql and len(case.table) >= max(RANGES):
            query = spectre.compile(case.sql, params=case.params)
            found = outcome(lambda: query.profile(case.table))  # noqa: B023
            if isinstance(found, tuple) and found[1].matches > 2:
                return case, query
    raise LookupError(feature)


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("seed", seeds(1))
def test_any_number_of_ranges_gives_the_result_of_one_process(spark, monkeypatch, feature, seed):
    number = seed * len(FEATURES) + FEATURES.index(feature)
    ranges, is_shuffled = RANGES[number % len(RANGES)], (number + seed) % 2 == 1
    case, query = case_with(feature, 6_000_000 + 1000 * number, tie_free=is_shuffled)
    monkeypatch.setattr(
        jobs, "SIZES", replace(tiny_sizes(Chance(number)), task_rows=1000, segment=1000)
    )
    frame = spark.createDataFrame(case.table)
    expected = query.run(frame.toArrow())
    matches = match_recognize(frame.repartition(3) if is_shuffled else frame, query, ranges=ranges)
    assert_same(matches.toArrow(), expected, case.partition_by)
    assert case.partition_by or stats(matches).ranges == ranges
