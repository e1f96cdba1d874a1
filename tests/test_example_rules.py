"""The rules in queries/rules. Their expected files are judged by the reference and by the notes."""

import csv
import json
from pathlib import Path

import pyarrow.csv
import pytest

from spectre.cli import spectre as command
from spectre.rules.folder import read_settings
from tests import reference
from tests.older import cli_runner

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "queries/rules"
RULES = {path.stem: path.read_text() for path in sorted(FOLDER.glob("*.sql"))}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def spectre(*arguments):
    result = cli_runner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stdout + result.stderr
    return result.stdout


def test_each_passes_its_example():
    assert len(RULES) >= 20
    assert spectre("test", FOLDER, "--require-examples").endswith(f"\n{len(RULES)} passed\n")


@pytest.mark.parametrize("name", RULES)
def test_the_hits_are_expected_and_the_near_misses_are_not(name):
    events = rows_of(FOLDER / f"{name}.events.csv")
    key = list(events[0])[1]
    stories = {row[key]: row["note"].partition(":")[0] for row in events if row["note"]}
    assert set(stories.values()) == {"hit", "near miss"}
    hits = {each for each, story in stories.items() if story == "hit"}
    assert {row[key] for row in rows_of(FOLDER / f"{name}.expected.csv")} == hits


def test_on_the_whole_log_they_give_what_the_reference_gives():
    log, settings = ROOT / "datasets/bank.csv", read_settings(FOLDER)
    events = pyarrow.csv.read_csv(
        log, convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    )
    rule_set = reference.RuleSet(RULES, settings["shared"], settings["params"])
    expected = [
        (name, json.loads(json.dumps(row, default=str)))
        for name, rows in reference.run_rules(rule_set, events).items()
        for row in rows
    ]
    lines = map(json.loads, spectre("run", FOLDER, log, "--format", "jsonl").splitlines())
    found = [(line["rule"], json.loads(line["match"])) for line in lines]
    assert sorted(found, key=repr) == sorted(expected, key=repr)
    assert {name for name, _ in found} == set(RULES)
