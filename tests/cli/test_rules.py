"""`spectre run` and `spectre explain` with a folder of rules."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.cli.conftest import RISES

DEAR = "ORDER BY ts MEASURES id AS id PATTERN (A) DEFINE A AS unit_price > :least AND id IN :ids"


@pytest.fixture(autouse=True)
def rules(folder):
    Path("rules").mkdir()
    Path("rules/rise.sql").write_text(RISES.replace("price", "unit_price"))
    Path("rules/dear.sql").write_text(DEAR)
    Path("rules/rules.toml").write_text('[params]\nleast = 11\nids = ["02", "03"]')
    Path("data.csv").write_text(
        "ts;id;Unit Price\n1741080600;01;9,5\n1741080630;02;10,5\n1741080690;03;11,5\n"
    )


def combined(result):
    lines = map(json.loads, result.stdout.splitlines())
    return [(line["rule"], json.loads(line["match"])) for line in lines]


def test_the_input_is_fitted_to_all_rules_and_options_go_before_the_settings(cli):
    words = "run", "rules", "data.csv", "--format", "jsonl"
    rise = ("rise", {"a": "01", "b": "02"})
    assert combined(cli(*words)) == [("dear", {"id": "03"}), rise]
    assert combined(cli(*words, "-pleast=0", "-pids=01")) == [("dear", {"id": "01"}), rise]
    assert combined(cli(*words, "--as-of", "2025-03-04 09:31:00")) == [rise]
    assert "no parameter :lest" in cli(*words, "-plest=0", code=3).stderr


def test_a_folder_gets_a_file_for_each_rule_and_a_terminal_a_table(cli):
    cli("run", "rules", "data.csv", "-o", "out/", "--format", "parquet", "-pleast=99")
    assert pq.read_table("out/rise.parquet").to_pylist() == [{"a": "01", "b": "02"}]
    assert pq.read_table("out/dear.parquet").shape == (0, 1)
    shown = cli("run", "rules", "data.csv", "--format", "table", "-pleast=99").stdout
    assert shown == "rise\na   b\n--  --\n01  02\n(1 row)\n\n(1 of 2 rules matched)\n"


def test_no_input_is_overwritten(cli):
    Path("data.csv").rename("rise.csv")
    assert "is an input too" in cli("run", "rules", "rise.csv", "-o", ".", code=4).stderr
    words = "run", "rules", "rise.csv", "-o", "rules/dear.sql", "--format", "csv"
    assert "is an input too" in cli(*words, code=4).stderr


def test_all_rules_that_do_not_fit_the_input_are_named(cli):
    Path("data.csv").write_text("ts,id\n2025-03-04 09:30:00,01\n")
    said = cli("run", "rules", "data.csv", code=3).stderr
    assert "rule 'dear': line 1" in said and "rule 'rise': line 2" in said


def test_explain_and_statistics_name_the_rules(cli):
    shown = cli("explain", "rules", "data.csv").stdout
    assert "dear" in shown and "rise" in shown and "Input: 3 rows" in shown
    said = cli("run", "rules", "data.csv", "--stats").stderr
    assert {"dear", "rise", "events:"} <= {line.split()[0] for line in said.splitlines()}
