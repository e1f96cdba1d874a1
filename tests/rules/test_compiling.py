"""From texts, queries and folders to a rule set, and what is refused on the way."""

import json
import pickle

import pyarrow as pa
import pytest

import spectre

EVENTS = pa.table({"k": [1, 1, 2], "t": [1, 2, 3], "v": [5, 7, 9], "s": ["é", 'a"b', None]})
ABOVE = "ORDER BY t MEASURES A.v AS v PATTERN (A) DEFINE A AS v > :least"


def values(found):
    return {name: table["v"].to_pylist() for name, table in found.items()}


def test_texts_and_queries_keep_their_order_and_their_own_parameters():
    source = {"z": ABOVE, "a": spectre.compile(ABOVE, params={"least": 8}), "m": ABOVE}
    rules = spectre.compile_rules(source, params={"least": 5, "m": {"LEAST": 9}})
    for each in (rules, pickle.loads(pickle.dumps(rules))):
        found = each.run(EVENTS)
        assert list(values(found).items()) == [("z", [7, 9]), ("a", [9]), ("m", [])]
    assert found.matched == ("z", "a")
    assert found["m"].schema == found["z"].schema
    assert "other" not in found
    assert values(pickle.loads(pickle.dumps(found))) == values(found)
    with pytest.raises(TypeError):
        found["z"] = EVENTS


def test_the_combined_table_has_each_row_as_json():
    rules = spectre.compile_rules({"all": "ALL ROWS PER MATCH PATTERN (A)"})
    combined = rules.run(EVENTS).combined()
    assert combined["rule"].to_pylist() == ["all"] * 3
    assert list(map(json.loads, combined["match"].to_pylist())) == EVENTS.to_pylist()
    assert rules.run(EVENTS.slice(0, 0)).combined().schema == combined.schema


def test_a_folder_as_editors_leave_it(tmp_path):
    (tmp_path / "r2.sql").write_text(ABOVE, "utf-8-sig")
    (tmp_path / "r10.SQL").write_text(ABOVE + "\r\n", "utf-16")
    (tmp_path / "r.sql").write_text(ABOVE)
    for litter in (".#r2.sql", "r2.sql~", "r2.csv"):
        (tmp_path / litter).write_text("no query")
    settings = 'shared = [["r2", "r10"]]\n[params]\nleast = 5.5\n[params.r2]\nleast = 8'
    (tmp_path / "rules.toml").write_text(settings, "utf-8-sig")
    rules = spectre.compile_rules(tmp_path)
    assert (rules.names, rules.shared) == (("r", "r10", "r2"), (("r10", "r2"),))
    assert values(rules.run(EVENTS)) == {"r": [7, 9], "r10": [7, 9], "r2": [9]}
    rules = spectre.compile_rules(str(tmp_path), params={"r": {"least": 9}}, shared=[])
    assert (rules.shared, values(rules.run(EVENTS))["r"]) == ((), [])


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("rules.toml", b"share = []", "Did you mean shared"),
        ("rules.toml", b"shared = [", "rules.toml: "),
        ("rules.toml", b"shared = ['a']", "list of lists"),
        ("rules.toml", b"params = 1", "params is a table"),
        ("rules.toml", b"[params]\nshared = [['a']]", "move it to the top"),
        ("rules.toml", b"[params.b]\nx = 1", "values for 'b', which is no rule"),
        ("b.sql", b"\n-- caf\xe9", "rule 'b': line 2 of .* is not UTF-8"),
    ],
)
def test_a_faulty_folder(tmp_path, name, content, complaint):
    with pytest.raises(spectre.QueryError, match="has no rules"):
        spectre.compile_rules(tmp_path)
    (tmp_path / "a.sql").write_text(ABOVE)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(spectre.QueryError, match=complaint):
        spectre.compile_rules(tmp_path, params={"least": 1})


def test_all_faulty_rules_are_reported_at_once():
    source = {"empty": "\nPATTERN (A*)", "good": "PATTERN (A)", "typo": "\n\nPATERN (A)", "no": 1}
    with pytest.raises(spectre.RulesError) as raised:
        spectre.compile_rules(source, shared=[["empty", "good", "typo"]])
    error = pickle.loads(pickle.dumps(raised.value))
    lines = {name: fault.line for name, fault in error.faults.items()}
    assert list(lines.items()) == [("empty", 2), ("typo", 3), ("no", None)]
    assert "rule 'typo': line 3, column" in str(error)

    rules = spectre.compile_rules({x: f"MEASURES A.{x} AS x PATTERN (A)" for x in "uvw"})
    with pytest.raises(spectre.RulesError) as raised:
        rules.run(EVENTS)
    assert list(raised.value.faults) == ["u", "w"]


@pytest.mark.parametrize(
    ("second", "shared", "complaint"),
    [
        ("ORDER BY t PATTERN (A)", [["a", "b"]], "same PARTITION BY"),
        ("PARTITION BY K ORDER BY t DESC PATTERN (A)", [["b", "a"]], "rule 'b'.*same ORDER BY"),
        ("PARTITION BY k ORDER BY t PATTERN (^ A)", [["a", "b"]], "cannot go with a share group"),
        ("PATTERN (A)", [["a"], ["b", "a"]], "one group at most"),
        ("PATTERN (A)", [["a", "bb"]], "no rule. Did you mean b"),
        ("PATTERN (A)", ["a", "b"], "list of lists"),
    ],
)
def test_a_faulty_group(second, shared, complaint):
    source = {"a": "PARTITION BY k ORDER BY t PATTERN (A) CONSUME ALL", "b": second}
    with pytest.raises(spectre.QueryError, match=complaint):
        spectre.compile_rules(source, shared=shared)


def test_fields_of_one_name_are_different_keys():
    source = {x: f"PARTITION BY {x}.k PATTERN (A) CONSUME ALL" for x in "ab"}
    rules = spectre.compile_rules(source, shared=[["a", "b"]])
    with pytest.raises(spectre.RulesError, match="same PARTITION BY"):
        rules.run(pa.table({"a": [{"k": 1}], "b": [{"k": 1}]}))
