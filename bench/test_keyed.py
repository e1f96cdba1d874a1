"""Event logs with string keys, beside the engines that users would pick for them.

Each peer has the rows in its own memory and runs warm, on all cores. Its result must equal ours.
"""

import statistics
import subprocess
import sys
from functools import lru_cache, partial

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import spectre
from bench import tables
from bench.workloads import FUNNEL, funnel

ROWS = 20_000_000
LOGS = {
    "10k": (10_000, "plain"),
    "2m": (2_000_000, "plain"),
    "shuffled": (2_000_000, "shuffled"),
    "uuid": (2_000_000, "uuid"),
    "skewed": (2_000_000, "skewed"),
}
STEPS = "action = 'view', action = 'cart', action = 'buy'"
USED = "WHERE action IN ('view', 'cart', 'buy') GROUP BY visitor"


@lru_cache(1)
def log_of(name):
    """The events, and a window in which the usual visitor has two."""
    users, shape = LOGS[name]
    return tables.named_clicks(users, ROWS, shape), 2 * users


@pytest.fixture(scope="module", params=LOGS)
def log(request):
    return log_of(request.param)


@pytest.fixture(scope="module")
def clickhouse(log):
    """Runs a statement on the log, in a Memory table whose columns are not nullable."""
    session = pytest.importorskip("chdb.session").Session()
    given = log[0]  # noqa: F841  (ClickHouse finds it by its name.)
    session.query("CREATE TABLE events (ts UInt32, visitor String, action String) ENGINE = Memory")
    session.query("INSERT INTO events SELECT ts, visitor, action FROM Python(given)")
    yield lambda text: session.query(text, "ArrowTable")
    session.query("DROP TABLE events")
    session.close()


def beside(peer, ours, race, record, rounds=5):
    seconds = race({"ours": ours, "peer": peer}, rounds)
    record(
        million_a_second=ROWS / seconds["ours"] / 1e6,
        peer=ROWS / seconds["peer"] / 1e6,
        times_faster=seconds["peer"] / seconds["ours"],
    )


def visitors_in(table):
    return sorted(pc.unique(table["visitor"]).to_pylist())


@pytest.mark.parametrize("policy", ["CONSUME ALL", "CONSUME NONE"])
def test_window_funnel(log, clickhouse, policy, race, record):
    """It names the visitors who get through. We give each passage, or one for each view."""
    events, window = log
    ours = partial(spectre.compile(funnel(f"WITHIN {window} FROM v {policy}")).run, events)
    text = f"SELECT visitor FROM events {USED} HAVING windowFunnel({window - 1})(ts, {STEPS}) = 3"
    beside(partial(clickhouse, text), ours, race, record)
    record(matches=len(found := ours()))
    assert visitors_in(found) == visitors_in(clickhouse(text))


def test_sequence_count(log, clickhouse, race, record):
    query = spectre.compile(funnel("SKIP TILL NEXT MATCH"))

    def ours():
        return query.run(log[0]).group_by("visitor").aggregate([([], "count_all")])

    count = f"toInt64(sequenceCount('(?1).*(?2).*(?3)')(ts, {STEPS}))"
    text = f"SELECT visitor, {count} AS n FROM events {USED} HAVING n > 0"
    beside(partial(clickhouse, text), ours, race, record)
    assert ours().sort_by("visitor").columns == clickhouse(text).sort_by("visitor").columns


def test_sessions(log, race, record):
    events, gap = log
    query = spectre.compile(
        f"""PARTITION BY visitor ORDER BY ts MEASURES FIRST(ts) AS opened, LAST(ts) AS closed
        PATTERN (arrival more*) DEFINE more AS ts - PREV(ts) <= {gap}"""
    )
    frame, ts = pl.from_arrow(events).lazy(), pl.col("ts")
    is_in_order = pl.from_arrow(events["ts"]).is_sorted()
    session = (ts.diff() > gap).fill_null(False).cum_sum().over("visitor")
    peer = (
        (frame if is_in_order else frame.sort("ts"))
        .with_columns(session=session)
        .group_by("visitor", "session")
        .agg(opened=ts.min(), closed=ts.max())
        .select("visitor", "opened", "closed")
    )
    beside(peer.collect, partial(query.run, events), race, record, rounds=2)
    assert pl.from_arrow(query.run(events)).sort("opened").equals(peer.collect().sort("opened"))


def test_duckdb(log, race, record):
    database = duckdb.connect()
    text = f"SELECT * FROM events MATCH_RECOGNIZE ({FUNNEL})"
    try:
        database.extract_statements(text)
    except duckdb.ParserException:
        pytest.skip(f"DuckDB {duckdb.__version__} has no MATCH_RECOGNIZE")
    database.from_arrow(log[0]).create("events")
    ours = partial(spectre.compile(FUNNEL).run, log[0])
    beside(lambda: pa.table(database.sql(text)), ours, race, record)
    assert (
        ours().sort_by("opened").columns == pa.table(database.sql(text)).sort_by("opened").columns
    )


@pytest.mark.parametrize("name", LOGS)
def test_ten_times_the_rows(name, race, record):
    """Of the same keys."""
    events, window = log_of(name)
    query = spectre.compile(funnel(f"WITHIN {window} FROM v CONSUME ALL"))
    runs = {rows: partial(query.run, events[:rows]) for rows in (ROWS, ROWS // 10)}
    seconds = race(runs, rounds=7)
    record(times_the_time=seconds[ROWS] / seconds[ROWS // 10])


TIME_A_RUN = """
import sys, time, pyarrow.parquet as pq, spectre
from spectre.cli import spectre as command
way, query, small, path, out = sys.argv[1:]
for each in (small, path):
    started = time.perf_counter()
    if way == "command":
        command.main(["run", query, each, "-o", out], standalone_mode=False)
    else:
        pq.write_table(spectre.compile(open(query).read()).run(pq.read_table(each)), out)
print(time.perf_counter() - started)
"""


@pytest.mark.parametrize("millions", [10, 100])
def test_the_command(millions, race, record, tmp_path):
    """Each run has a new process, which a small file starts up. Both sides write their matches."""
    log_of.cache_clear()
    files = [tmp_path / x for x in ("funnel.sql", "small.parquet", "clicks.parquet", "out.parquet")]
    files[0].write_text(funnel("WITHIN 1000000 FROM v CONSUME ALL"))
    pq.write_table(tables.named_clicks(10, 1000), files[1])
    pq.write_table(tables.named_clicks(500_000, millions * 1_000_000), files[2])
    laps = {"command": [], "library": []}

    def run(way):
        laps[way].append(
            float(subprocess.check_output([sys.executable, "-c", TIME_A_RUN, way, *files]))
        )

    race({way: partial(run, way) for way in laps}, rounds=5 if millions < 100 else 3)
    seconds = {way: statistics.median(own[1:]) for way, own in laps.items()}
    record(**seconds, times_the_library=seconds["command"] / seconds["library"])


MEASURE_MEMORY = """
import re, sys, pyarrow as pa, spectre
def kilobytes(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
events, query = pa.ipc.open_file(pa.OSFile(sys.argv[1])).read_all(), spectre.compile(sys.argv[2])
query.run(events[:1000])
before = kilobytes("VmRSS")
query.run(events)
print((kilobytes("VmHWM") - before) * 1024 / events.nbytes)
"""


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("form", ["with_gaps", "contiguous"])
def test_memory(name, form, benchmark, record, tmp_path):
    events, window = log_of(name)
    text = FUNNEL if form == "contiguous" else funnel(f"WITHIN {window} FROM v CONSUME ALL")
    with pa.ipc.new_file(path := tmp_path / "events.arrow", events.schema) as writer:
        writer.write_table(events)
    command = [sys.executable, "-c", MEASURE_MEMORY, path, text]
    record(times_the_columns=float(benchmark.pedantic(subprocess.check_output, [command])))
    path.unlink()
