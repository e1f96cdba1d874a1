"""Window aggregates against Spark's own `window()`, in one warm session, on the real quotes."""

import pytest
from pyspark.sql import functions as sf

from bench.spark_support import drain
from bench.tables import REAL_QUOTES
from spectre import flow
from spectre.spark import session


@pytest.fixture(scope="module")
def quotes():
    if not REAL_QUOTES.exists():
        pytest.skip(f"needs the real quotes, {REAL_QUOTES}")
    spark = session("local[2]")
    yield spark.read.parquet(str(REAL_QUOTES))
    spark.stop()


def ours(quotes, keys, size, hop):
    windows = flow.source(quotes, time="ts").key_by(*keys).window(flow.hopping(size, hop))
    return windows.aggregate(n=flow.count(), top=flow.max("close"), v=flow.sum("volume")).to_df()


def sparks(quotes, keys, size, hop):
    groups = quotes.groupBy(*keys, sf.window("ts", size, hop))
    windows = groups.agg(sf.count("*").alias("n"), sf.max("close"), sf.sum("volume"))
    return windows.select(*keys, "window.start", "window.end", *windows.columns[-3:])


def digest(frame):
    """The number of rows, and the sum of their hashes."""
    hashes = frame.toDF(*map(str, range(len(frame.columns)))).select(sf.xxhash64("*").alias("h"))
    return hashes.agg(sf.count("*"), sf.sum(sf.col("h").cast("decimal(38,0)"))).first()


# A symbol has one quote a minute, so there a pane of a minute holds one row and saves nothing.
@pytest.mark.parametrize(
    ("keys", "size", "hop", "rounds"),
    [
        pytest.param([], "1 hour", "1 minute", 3, id="hopping_market"),
        pytest.param(["symbol"], "10 hours", "10 minutes", 3, id="hopping_symbols"),
        pytest.param(["symbol"], "1 hour", "1 minute", 5, id="hopping_one_row_a_pane"),
        pytest.param(["symbol"], "10 minutes", "10 minutes", 15, id="tumbling"),
    ],
)
def test_windows(race, record, quotes, keys, size, hop, rounds):
    """The DataFrames are built once; each run plans and executes one."""
    mine, theirs = ours(quotes, keys, size, hop), sparks(quotes, keys, size, hop)
    assert digest(mine) == digest(theirs)
    seconds = race({"flow": lambda: drain(mine), "spark": lambda: drain(theirs)}, rounds=rounds)
    record(**seconds, times_faster=seconds["spark"] / seconds["flow"])
