"""Ten times the paper's data, a million keys, and a hot key: `make scale`. All is synthetic."""

import threading
from collections import Counter
from contextlib import contextmanager, suppress

import psutil
import pytest

import spectre
from bench.spark_support import drain, query, quotes_file
from spectre.spark import match_files, match_recognize, session, stats

KEYED = """PARTITION BY k ORDER BY id MEASURES A.id AS a, B.id AS b, MATCH_NUMBER() AS m
PATTERN (A B) DEFINE A AS v < 2, B AS v = A.v + 8 WITHIN 50 EVENTS FROM A CONSUME ALL"""


@pytest.fixture(scope="module")
def spark():
    warm = session("local[2]", conf={"spark.driver.memory": "2g"})
    drain(match_files(warm, quotes_file(24), query("q1", 640)))
    yield warm
    warm.stop()


@contextmanager
def peak_megabytes():
    """Of the driver's Python, the JVM, and the largest Python worker; resident, and sampled."""
    peaks, done, driver = Counter(), threading.Event(), psutil.Process()

    def watch():
        while not done.wait(0.2):
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.Error):
                    is_jvm = process.name() == "java"
                    kind = "driver" if process is driver else "jvm" if is_jvm else "worker"
                    peaks[kind] = max(peaks[kind], process.memory_info().rss >> 20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


@pytest.mark.parametrize("q", [40, 640])
def test_ten_times_the_quotes(compare, spark, q):
    def on(millions):
        path = quotes_file(millions)
        return lambda: drain(match_files(spark, path, query("q1", q)))

    run_small, run_large = on(24), on(240)
    with peak_megabytes() as small:
        run_small()
    with peak_megabytes() as large:
        compare({"large": run_large, "small": run_small}, rounds=3)
    print(f"peak MB at 24M: {dict(small)}, at 240M: {dict(large)}")
    assert large["worker"] < 1024
    assert large["driver"] < small["driver"] + 100


def test_an_unbounded_window_streams_in_bounded_memory(spark):
    rises = "ORDER BY ts MEASURES COUNT(*) AS n PATTERN (A{12,}) DEFINE A AS close > open"
    with peak_megabytes() as peaks:
        figures = stats(match_files(spark, quotes_file(240), rises))
    print(f"\n{figures.events} events in {figures.seconds:.1f} s; peak MB: {dict(peaks)}")
    assert figures.matches > 0
    assert peaks["worker"] < 1024


@pytest.mark.parametrize(
    ("key", "is_hot"),
    [("id % 1000000", False), ("if(abs(hash(id, 1)) % 10 < 9, -1, id % 999)", True)],
)
def test_keys(spark, key, is_hot):
    frame = spark.range(10_000_000).selectExpr(
        "id", f"concat('key ', {key}) AS k", "abs(hash(id)) % 10 AS v"
    )
    with peak_megabytes() as peaks:
        matches = match_recognize(frame, KEYED)
    figures = stats(matches)
    print(f"\n{figures.seconds:.1f} s, {figures.buckets} buckets, {figures.ranges} ranges, {peaks}")
    expected = spectre.compile(KEYED).run(frame.toArrow())
    assert matches.toArrow().sort_by("a").to_pydict() == expected.sort_by("a").to_pydict()
    assert (figures.ranges > 1) == is_hot
    assert peaks["worker"] < 1024
