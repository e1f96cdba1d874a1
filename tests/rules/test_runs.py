"""Rule sets on whole tables, against the recorded cases and the reference interpreter."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from spectre.engine.execution import Seam
from spectre.engine.rules.ranges import PreparedRules
from spectre.rules.rule_set import compiled_rules_of
from tests.generators.cases import seeds
from tests.generators.rule_sets import random_rule_case, recorded_form, recorded_rule_cases
from tests.reference.comparison import ERROR
from tests.rules.running import compiled, rows_by_rule, ways

RECORDED = [case for case in recorded_rule_cases() if not case.updates]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case.seed)
def test_a_recorded_case(case):
    rules = compiled(case.rule_set)
    for way in ways(case.seed):
        found = rows_by_rule(rules, case, way)
        assert {name: recorded_form(rows) for name, rows in found.items()} == case.recorded, way


@pytest.mark.parametrize("seed", seeds(24))
def test_a_generated_set(seed):
    case = random_rule_case(seed, live=seed % 4 == 1, failing=seed % 8 == 2)
    if seed % 4 == 1:
        case = replace(case, as_of=random.Random(seed).choice(case.table[case.clock].to_pylist()))
    case, expected = case.within_budget()
    rules = compiled(case.rule_set)
    for way in ways(seed):
        found = rows_by_rule(rules, case, way)
        if ERROR in (found, *expected.values()):
            assert found == ERROR, f"{way}\n{case}"
            assert ERROR in expected.values(), f"{way}\n{case}"
        elif fault := case.fault(expected, found):
            pytest.fail(f"{way}\n{fault}\n{case}", pytrace=False)


def test_ranges_that_hand_on_their_seams():
    unkeyed = [case for case in RECORDED if "PARTITION" not in str(case.rule_set.rules)]
    crossings = 0
    for case in unkeyed:
        bound = compiled_rules_of(compiled(case.rule_set)).bound(case.table.schema)
        prepared = PreparedRules(bound.indexed, case.table, workers=2)
        rows, seams = {name: [] for name in bound.engines}, None
        matches = dict.fromkeys(rows, 0)
        for cut in pairwise([*range(0, len(case.table), 7), len(case.table)]):
            found = prepared.match(["sequential", "speculative"][cut[0] % 2], range(*cut), seams)
            for name, own in zip(rows, found, strict=True):
                rows[name] += own.table(matches[name]).to_pylist()
                matches[name] += own.counters["matches"]
            seams = [own.exit for own in found]
            crossings += any(seam != Seam() for seam in seams)
        assert {name: recorded_form(each) for name, each in rows.items()} == case.recorded
    assert crossings > 100
