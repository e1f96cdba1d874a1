"""The examples against plain Python, on synthetic events. `make test-flow` streams them too."""

import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pyarrow as pa
import pytest

from examples.flow.ad_views import views_per_campaign
from examples.flow.alerts import alerts_per_hour
from spectre import flow
from tests.flow.running import IS_LONG_RUN, add_file, bag, collect, read_stream

pytestmark = pytest.mark.spark
START = datetime(2025, 1, 6)


def at(seconds):
    return START + timedelta(seconds=seconds)


def run(session, folder, mode, graph, names, rows):
    """A stream is restarted from its checkpoint halfway."""
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        add_file(folder / "in", pa.table(list(zip(*half, strict=True)), names=names))
        if mode == "restarted":
            collect(graph(read_stream(session, folder / "in")), folder)
    batch = session.read.parquet(str(folder / "in"))
    frame = batch if mode == "batch" else read_stream(session, folder / "in")
    return bag(collect(graph(frame), folder))


@pytest.mark.parametrize("mode", ["restarted"] if IS_LONG_RUN else ["batch"])
def test_ticks_to_alerts_per_hour(session, tmp_path, mode):
    chance, highs, alerts = random.Random(0), defaultdict(float), Counter()
    ticks = [(20 * (n ^ 7), chance.choice("ABC"), chance.random()) for n in range(800)]
    for second, symbol, close in ticks:
        highs[symbol, second // 300] = max(highs[symbol, second // 300], close)
    for symbol in "ABC":
        bars = sorted((bar, high) for (own, bar), high in highs.items() if own == symbol)
        while len(bars) > 2:
            rises = bars[0][1] < bars[1][1] < bars[2][1]
            alerts[bars[2][0] // 12] += rises
            del bars[: 3 if rises else 1]
    rows = [(at(second), *rest) for second, *rest in [*ticks, (99_999, "Z", 0.0)]]
    found = run(session, tmp_path, mode, alerts_per_hour, ["ts", "symbol", "close"], rows)
    assert len(+alerts) > 3
    assert found == bag((at(3600 * h), at(3600 * h + 3600), n) for h, n in (+alerts).items())


@pytest.mark.parametrize("mode", ["stream"] if IS_LONG_RUN else ["batch"])
def test_ad_views_per_campaign(session, tmp_path, mode):
    chance, views = random.Random(0), Counter()
    events = [((n ^ 15) / 10, chance.choice(["view", "click"]), n * n % 23) for n in range(640)]
    for second, kind, ad in events:
        views.update((ad // 5, int(second) - back) for back in range(10) if kind == "view")
    campaigns = session.sql("SELECT id AS ad_id, id DIV 5 AS campaign_id FROM range(23)")
    rows = [(at(second), *rest) for second, *rest in [*events, (999, "click", 0)]]
    names = ["event_time", "event_type", "ad_id"]
    found = run(session, tmp_path, mode, lambda x: views_per_campaign(x, campaigns), names, rows)
    assert found == bag((who, at(s), at(s + 10), n) for (who, s), n in views.items())


@pytest.mark.skipif(not IS_LONG_RUN, reason="make test-flow runs it")
def test_a_match_that_is_settled_too_late_fails_the_query(session, tmp_path):
    def graph(frame):
        query = "ORDER BY t MEASURES A.t AS t PATTERN (A B)"
        return flow.source(frame, time="t").sort().match(query, time="t", lateness=3).to_df()

    with pytest.raises(Exception, match="the match at 10 was settled too late"):
        run(session, tmp_path, "stream", graph, ["t"], [(10,), (50,), (60,), (70,)])
