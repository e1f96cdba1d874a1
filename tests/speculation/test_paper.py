import json

import pyarrow.parquet as pq
import pytest

from spectre.cli import spectre
from spectre.paper import experiments, queries
from spectre.synthetic import LEADERS
from tests.older import cli_runner
from tests.speculation.support import shipped


def bench(*arguments):
    return cli_runner().invoke(spectre, ["bench", "paper", *map(str, arguments)])


def test_it_writes_labelled_points_and_plots(quotes, tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "QUICK", experiments.Effort(2, 4000, 1000))
    monkeypatch.setattr(experiments, "PAPER_SIZES", (40, 80))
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
    assert len(list((tmp_path / "out").glob("*.png"))) == 5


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
    assert queries.q2(5, 500).run(quotes) == shipped("q2", low=5, high=500).run(quotes)
