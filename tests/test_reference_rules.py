"""The reference interpreter on rule sets: judged by recorded cases, and by worked examples."""

from collections import Counter

import pyarrow as pa
import pytest

from tests import reference
from tests.generators import seeds
from tests.generators.rule_sets import random_rule_case, recorded_form, recorded_rule_cases
from tests.reference import RuleSet


def pair(first, second, rest="CONSUME ALL"):
    return f"""ORDER BY n MEASURES A.n AS a, B.n AS b, MATCH_NUMBER() AS m PATTERN (A B)
        DEFINE A AS letter = '{first}', B AS letter IN ('{second}') WITHIN 5 FROM A {rest}"""


def found(rule_set, letters, *updates):
    table = pa.table({"n": range(len(letters)), "letter": list(letters)})
    rows = reference.run_rules(rule_set, table, updates=updates)
    return {name: [tuple(row.values()) for row in rows[name]] for name in rows}


def test_the_recorded_cases():
    assert sum(bool(case.updates) for case in recorded_rule_cases()) == 60
    for case in recorded_rule_cases():
        rows = case.expected(steps=None)
        assert {name: recorded_form(rows[name]) for name in rows} == case.recorded, case.seed


def test_a_retune_keeps_open_windows_and_a_restart_drops_them():
    before = RuleSet({"r": pair("a", "b")})
    retuned, restarted = RuleSet({"r": pair("a", "c")}), RuleSet({"r": pair("a", "b", "")})
    assert found(before, "abacbabc", (3, retuned)) == {"r": [(0, 1, 1), (2, 4, 2), (5, 7, 3)]}
    assert found(before, "abacbabc", (3, restarted)) == {"r": [(0, 1, 1), (5, 6, 1)]}


def test_a_dropped_window_consumes_nothing_and_holds_back_the_later_ones():
    rules = {"x": pair("a", "b"), "y": pair("c", "b")}
    alone = RuleSet({"y": rules["y"]})
    assert found(RuleSet(rules, [["y", "x"]]), "acb") == {"x": [(0, 2, 1)], "y": []}
    assert found(RuleSet(rules, [["y", "x"]]), "acb", (1, alone)) == {"x": [], "y": [(1, 2, 1)]}
    rules["x"] = pair("a", "d")
    assert found(RuleSet(rules, [["y", "x"]]), "acb.d", (4, alone)) == {"x": [], "y": []}


@pytest.mark.parametrize(
    ("before", "after", "effect"),
    [
        ("v > 1", "V>1 -- one", None),
        ("v > 1", "v > -2", "retuned"),
        ("v IN (1)", "v IN (2, 3)", "retuned"),
        ("v > 1 HAVING SUM(v) > 5", "v > 1 HAVING SUM(v) > 6", "retuned"),
        ("v > 1", "v > 1.5", "restarted"),
        ("v > 1", "v >= 1", "restarted"),
        ("v > PREV(v + 1, 2)", "v > PREV(v + 2, 2)", "retuned"),
        ("v > PREV(v, 1)", "v > PREV(v, 2)", "restarted"),
        ("v > 1 WITHIN 3 EVENTS", "v > 1 WITHIN 4 EVENTS", "restarted"),
    ],
)
def test_what_an_edit_does(before, after, effect):
    old, new = (RuleSet({"r": f"PATTERN (A) DEFINE A AS {text}"}) for text in (before, after))
    effects = [kind for kind, names in reference.changes(old, new).items() if names]
    assert effects == [effect] * bool(effect)


def test_a_group_starts_afresh_as_a_whole():
    x, y, z = pair("a", "b"), pair("c", "b"), pair("d", "b")
    old = RuleSet({"x": x, "y": y, "z": z}, [["x", "y"]])
    for new, restarted in [
        (RuleSet({"z": z, "x": x, "y": z}, [["y", "x"]]), ""),
        (RuleSet({"y": y, "x": x, "z": z}, [["x", "y"]]), "xy"),
        (RuleSet({"x": x, "y": pair("c", "b", ""), "z": z}, [["x", "y"]]), "xy"),
        (RuleSet(old.rules, [["x", "y", "z"]]), "xyz"),
        (RuleSet({"x": x, "z": z}), "x"),
    ]:
        assert reference.changes(old, new)["restarted"] == set(restarted)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_rule_that_shares_nothing_gives_what_it_gives_alone(seed):
    case, expected = random_rule_case(seed, rows=40).within_budget()
    rule_set = case.rule_set
    unshared = reference.run_rules(RuleSet(rule_set.rules, [], rule_set.params), case.table)
    for name, text in rule_set.rules.items():
        alone = {name: reference.run(text, case.table, rule_set.params)}
        assert case.fault(alone, {name: unshared[name]}) is None
        if len(rule_set.group_of(name)) == 1:
            assert case.fault(alone, {name: expected[name]}) is None


def test_generated_updates_make_every_kind_of_change():
    kinds = Counter()
    for seed in range(12):
        case = random_rule_case(seed, updates=1)
        changed = reference.changes(case.rule_set, case.updates[0].rule_set)
        kinds.update(kind for kind, names in changed.items() if names)
    assert kinds.keys() == {"added", "removed", "retuned", "restarted"}
