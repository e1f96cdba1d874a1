"""Rule sets on Spark. `make test-spark` runs all recorded cases on a real one."""

import json
import os
from collections import Counter, defaultdict
from dataclasses import replace

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.cli import spectre as command
from spectre.spark import job as jobs
from spectre.spark import match_files, match_recognize, stats
from tests.conftest import ROOT
from tests.generators import seeds
from tests.generators.chance import Chance
from tests.generators.rule_sets import random_rule_case, recorded_form, recorded_rule_cases
from tests.older import cli_runner
from tests.spark.simulation import SimulatedCluster, outcome, split, tiny_sizes
from tests.stream.feeding import bag

RECORDED = [case for case in recorded_rule_cases() if not case.updates]
EVERY = 1 if os.environ.get("SPECTRE_SEEDS") else 75


def compiled(case):
    given = case.rule_set
    limits = {"search_steps": 2_000_000}
    return spectre.compile_rules(
        given.rules, params=given.params, shared=given.shared, limits=limits
    )


def by_rule(combined):
    rows = defaultdict(list)
    for row in combined.to_pylist():
        rows[row["rule"]].append(json.loads(row["match"]))
    return rows


def assert_recorded(case, combined):
    rows = by_rule(combined)
    assert {name: recorded_form(rows[name]) for name in case.recorded} == case.recorded, case.seed


@pytest.mark.parametrize("case", RECORDED[:: min(EVERY, 5)], ids=lambda case: str(case.seed))
def test_recorded_cases_in_the_protocol(case):
    rules, rng = compiled(case), Chance(case.seed)
    for ranges in range(1, 17) if EVERY == 1 else [1 + case.seed % 16]:
        found, _ = SimulatedCluster().match(rules, split(rng, case.table), ranges, tiny_sizes(rng))
        assert_recorded(case, found)


@pytest.mark.parametrize("seed", seeds(24))
def test_generated_sets_give_the_result_of_one_process(seed, tmp_path):
    rng, has_files = Chance(f"rules on Spark {seed}"), seed % 4 == 1
    case = random_rule_case(7_000_000 + seed, failing=seed % 8 == 3, plain_layout=has_files)
    rules, table, as_of = compiled(case), case.table, None
    if case.clock and seed % 3 == 0:
        as_of = sorted(table[case.clock].to_pylist())[len(table) * 3 // 4]
    cluster = SimulatedCluster(rng.randint(1, 4))
    run, source = cluster.match, split(rng, table)
    if has_files:
        run, source = cluster.match_files, tmp_path / "events.parquet"
        pq.write_table(table, source, row_group_size=30)
        table = pq.read_table(source)
    try:
        expected = outcome(lambda: rules.run(table, as_of=as_of))
    except spectre.LimitError:
        pytest.skip("the search is too long")
    ranges = rng.pick(None, 1, 2, 3, 5, 16)
    found = outcome(lambda: run(rules, source, ranges, tiny_sizes(rng), as_of=as_of))
    if isinstance(expected, Exception) or isinstance(found, Exception):
        assert type(found) is type(expected), (found, expected)
        return
    assert case.fault(by_rule(expected.combined()), by_rule(found[0])) is None, case
    orders = {repr((x.partition_by, x.order_by)) for x in map(case.rule_set.query, rules.names)}
    passes = Counter(cluster.titles)
    assert passes["pack"] + passes["read the files"] == 1
    assert passes["match buckets of keys"] + passes["sort the partition"] <= len(orders)


@pytest.mark.spark
@pytest.mark.parametrize("case", RECORDED[::EVERY], ids=lambda case: str(case.seed))
def test_recorded_cases(spark, monkeypatch, case):
    sizes = replace(tiny_sizes(Chance(case.seed)), task_rows=1000, segment=1000)
    monkeypatch.setattr(jobs, "SIZES", sizes)
    frame, ranges = spark.createDataFrame(case.table), 1 + (case.seed + 2) % 16
    assert_recorded(case, match_recognize(frame, compiled(case), ranges=ranges).toArrow())


@pytest.mark.spark
def test_the_example_rules_take_one_scan_and_a_shuffle_for_each_key(spark):
    rules, log = spectre.compile_rules(ROOT / "queries/rules"), ROOT / "datasets/bank.csv"
    matches = match_files(spark, log, rules)
    assert matches.schema.simpleString() == "struct<rule:string,match:string>"
    blanks = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    expected = rules.run(pyarrow.csv.read_csv(log, convert_options=blanks)).combined()
    assert bag(matches.toArrow().to_pylist()) == bag(expected.to_pylist())
    keys = {"account", "device", "ref", "service"}
    assert (stats(matches).passes, stats(matches).events) == (1 + len(keys), 242)


@pytest.mark.spark
def test_a_dataframe_of_files_and_the_command_take_rules(spark, tmp_path, monkeypatch):
    case = RECORDED[0]
    keyed = case.rule_set.rules["r0"].replace("ORDER BY", "PARTITION BY k ORDER BY")
    for name, text in {**case.rule_set.rules, "keyed": keyed}.items():
        (tmp_path / f"{name}.sql").write_text(text)
    (tmp_path / "rules.toml").write_text(f"shared = {case.rule_set.shared}")
    pq.write_table(case.table, events := str(tmp_path / "events.parquet"))
    rules, frame = spectre.compile_rules(tmp_path), spark.read.parquet(events).where("id <> 6")
    expected = rules.run(frame.toArrow()).combined().to_pylist()
    assert bag(match_recognize(frame, rules, ranges=2).toArrow().to_pylist()) == bag(expected)

    monkeypatch.setattr("spectre.cli.commands.on_spark.session", lambda _: spark)
    words = ["run", str(tmp_path), events]
    alone, on_spark = (
        sorted(cli_runner().invoke(command, [*words, *more]).stdout.splitlines())
        for more in ([], ["--master", "local[2]"])
    )
    assert on_spark == alone and len(alone) > 20
