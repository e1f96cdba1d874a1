import json

import pyarrow.parquet as pq
import pytest

from spectre.cli import spectre
from spectre.engine.tuning import Simulation
from spectre.paper import experiments, queries
from spectre.paper.report import blind_bound
from spectre.paper.runs import run_as_in_paper
from spectre.synthetic import LEADERS
from tests.older import cli_runner
from tests.speculation.support import shipped


def bench(*arguments):
    return cli_runner().invoke(spectre, ["bench", "paper", *map(str, arguments)])


def test_it_writes_labelled_points_and_plots(quotes, tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "QUICK", experiments.Effort(2, 4000, 1000))
    monkeypatch.setattr(experiments, "PAPER_SIZES", (40, 80))
    monkeypatch.setattr(experiments, "TAILS", (0.1, 0.0))
    monkeypatch.setattr("spectre.engine.execution.count_workers", lambda _: 2)
    names = ["TS", "Symbol", "Open", "Close", "Volume"]
    pq.write_table(quotes[:20_000].rename_columns(names), tmp_path / "mine.parquet")
    result = bench(tmp_path / "mine.parquet", "--quick", "-o", tmp_path / "out")
    assert result.exit_code == 0, result.stderr
    assert "on mine.parquet" in result.stdout
    points = json.loads((tmp_path / "out/results.json").read_text())["points"]
    sources = {(p["workers"], p["source"]) for p in points if p["series"] == "Q1 q=80"}
    assert sources == {(1, "measured"), (2, "measured")} | {
        (k, "simulated") for k in (1, 2, 4, 8, 16, 32)
    }
    assert all(0 < p["figures"]["scaling"]["p0"] <= p["figures"]["scaling"]["p100"] for p in points)
    assert len(list((tmp_path / "out").glob("*.png"))) == 8


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (["ts", "symbol", "close"], [], "no column open"),
        (None, ["--leaders", "NONE"], "rise 0 times"),
    ],
)
def test_unfit_quotes_are_refused(quotes, tmp_path, columns, options, cause):
    pq.write_table(quotes.select(columns or quotes.column_names), tmp_path / "mine.parquet")
    result = bench(tmp_path / "mine.parquet", "-o", tmp_path, *options)
    assert result.exit_code == 4
    assert cause in result.stderr


def test_its_queries_are_the_shipped_ones(quotes):
    assert queries.q1(240, LEADERS).run(quotes) == shipped("q1", q=240).run(quotes).drop("leader")
    assert queries.q1_any(240, LEADERS).run(quotes) == shipped("q1_any", q=240).run(quotes).drop(
        "leader"
    )
    assert queries.q2(5, 500).run(quotes) == shipped("q2", low=5, high=500).run(quotes)


def test_the_bound_without_foresight():
    assert blind_bound(0.5, 8) == 1 + 2 / 2 + 4 / 4 + 1 / 8
    assert blind_bound(1, 16) == blind_bound(0, 16) == 16


@pytest.mark.parametrize("query", [queries.q1(930, LEADERS), queries.q1_any(3500, LEADERS)])
def test_foresight_beats_the_chain_and_changes_no_match(quotes, query):
    alone, chain = (run_as_in_paper(query, quotes, k, Simulation()) for k in (1, 16))
    sighted = run_as_in_paper(query, quotes, 16, Simulation(), foresight=True)
    assert sighted.counters["matches"] == alone.counters["matches"] > 0
    assert sighted.seconds < min(0.9 * chain.seconds, alone.seconds / 13)


def test_a_window_that_has_lost_its_first_row_costs_as_much_as_any(quotes):
    ours, theirs = (
        run_as_in_paper(form(640, LEADERS), quotes, 1, Simulation())
        for form in (queries.q1, queries.q1_any)
    )
    assert theirs.counters["groups_created"] < ours.counters["groups_created"] / 2
    assert theirs.seconds == pytest.approx(ours.seconds, rel=0.02)
