"""Q1 to Q5 on the real quotes, against figures computed independently."""

import pyarrow.compute as pc
import pytest

from spectre.spark import match_files, match_recognize, stats
from tests.generators import seeds
from tests.spark.simulation import SimulatedCluster


def assert_gives(case, matches, figures):
    assert matches.num_rows == figures.matches == case["matches"]
    assert pc.sum(matches["total"]).as_py() == case["total"]
    assert figures.windows == case["windows"]


@pytest.mark.spark
@pytest.mark.parametrize("turn", seeds(1)[:3])
@pytest.mark.parametrize("number", range(10))
def test_quote_case(spark, quotes_path, quote_cases, number, turn):
    """`make test-spark` runs each case in all three numbers of ranges."""
    case, ranges = quote_cases[number], [1, 4, 16][(number + turn) % 3]
    matches = match_files(spark, quotes_path, case["sql"], ranges=ranges)
    assert_gives(case, matches.toArrow(), stats(matches))
    assert stats(matches).ranges == ranges


@pytest.mark.spark
def test_a_dataframe_of_the_quotes(spark, quotes_path, quote_cases):
    matches = match_recognize(spark.read.parquet(str(quotes_path)), quote_cases[1]["sql"], ranges=4)
    assert_gives(quote_cases[1], matches.toArrow(), stats(matches))


@pytest.mark.parametrize(
    ("number", "passes"),
    [(0, ["speculate"]), (1, ["speculate", "follow the chain of bitmaps", "produce"])],
)
@pytest.mark.parametrize("ranges", [4, 64])
def test_passes_do_not_grow_with_the_ranges(quotes_path, quote_cases, number, passes, ranges):
    """At q = 10 every guess is right, and at q = 40 hardly any."""
    cluster = SimulatedCluster(sends_results=False)
    matches, figures = cluster.match_files(quote_cases[number]["sql"], quotes_path, ranges)
    assert_gives(quote_cases[number], matches, figures)
    assert cluster.titles == passes
    assert figures.ranges_repaired >= ranges // 2 if number else figures.ranges_repaired == 0
