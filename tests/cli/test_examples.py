"""`spectre test`"""

from pathlib import Path

import pytest

RISE = """ORDER BY ts MEASURES B.ts AS at, B.id AS id, B.price / 3 AS third, B.price > 10 AS dear
PATTERN (A B) DEFINE B AS B.price > A.price + :least WITHIN 1 MINUTE FROM A CONSUME ALL"""
EVENTS = "ts,id,price\n2025-03-14 09:30:00,01,9.5\n2025-03-14 09:30:30,02,11\n"
EXPECTED = "at,id,third,dear\n2025-03-14 09:30:30,02,3.6666666666666665,true\n"


@pytest.fixture
def check(cli):
    """Runs on a folder with these files, besides those of a rule that passes."""

    def run(files=(), *options, code=0):
        usual = {"rise.sql": RISE, "rise.events.csv": EVENTS, "rise.expected.csv": EXPECTED}
        Path("rules").mkdir(exist_ok=True)
        for name, text in {**usual, "rules.toml": "[params]\nleast = 1", **dict(files)}.items():
            if text is not None:
                Path("rules", name).write_bytes(text if isinstance(text, bytes) else text.encode())
        result = cli("test", "rules", *options, code=code)
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("csv", EXPECTED),
        (
            "csv",
            "\ufeffID;Dear;Third;At\r\n02;TRUE;3,66666666666667;14.03.2025 09:30:30\r\n;;;\r\n",
        ),
        ("csv", EXPECTED.replace(",", ", ").replace("14 09", "14T09").encode("utf-16")),
        ("tsv", EXPECTED.replace(",", "\t")),
        ("jsonl", '{"at":"2025-03-14T09:30:30Z","id":"02","third":3.666666666667,"dear":true}'),
    ],
)
def test_the_spelling_of_the_expected_file_does_not_count(check, name, text):
    shown = check({"rise.expected.csv": None, f"rise.expected.{name}": text})
    assert shown.startswith("passed    rise (1 row)\n1 passed\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [(",02,", ",2,"), ("3.6666666666666665", "3.6667"), ("true", "false"), (":30,", ":31,")],
)
def test_a_wrong_value_is_shown_beside_the_right_one(check, old, new):
    lines = check({"rise.expected.csv": EXPECTED.replace(old, new)}, code=1).splitlines()
    assert lines[0] == "FAILED    rise (1 row)"
    assert [line.split()[0] for line in lines[3:5]] == ["-", "+"]
    assert new.strip(",") in lines[3] and old.strip(",") in lines[4]


def test_rows_count_as_often_as_they_stand(check):
    twice = EXPECTED + EXPECTED.splitlines()[1]
    assert "(- 1 expected and not found, + 0" in check({"rise.expected.csv": twice}, code=1)
    for nothing in ("", "\ufeff\r\n", "at,id,third,dear\n"):
        assert "+ 1 not expected" in check({"rise.expected.csv": nothing}, code=1)
        check({"rise.expected.csv": nothing}, "-p", "least=2")


def test_what_is_written_passes(check):
    rule = """MEASURES ARRAY_AGG(id) AS ids, MAX(ts) - MIN(ts) AS took, 1.500 AS exact, '' AS empty,
        CAST(ts AS DATE) AS day, CAST(ts AS TIME) AS clock, NAN() AS nan, 'NA, "x"' AS text,
        CAST(0.1 AS REAL) AS real, PREV(id, 9) AS nothing, 9007199254740993 AS long PATTERN (A+)"""
    files = {"all.sql": rule, "all.events.csv": EVENTS}
    assert "--write makes it" in check(files, code=1)
    assert "1 written, 1 passed" in check(files, "--write")
    assert "2 passed" in check(files)
    for kind in ("jsonl", "parquet"):
        check({f"all.{kind}.events.csv": EVENTS, f"all.{kind}.expected.{kind}": "old"}, "--write")
    assert "4 passed" in check()
    written = Path("rules/all.expected.csv").read_text()
    check({"all.expected.csv": written.replace("740993", "740992")}, code=1)


def test_a_rule_runs_with_its_share_group(check):
    files = {"a.sql": RISE, "a.expected.csv": EXPECTED, "events.csv": EVENTS}
    assert "2 passed" in check(files)
    files["rules.toml"] = 'shared = [["rise", "a"]]\n[params]\nleast = 1'
    assert "FAILED    rise (0 rows)" in check(files, code=1)
    assert "1 passed" in check(files, "a")


def test_rules_without_examples(check):
    assert "1 passed, 1 untested" in check({"other.sql": RISE})
    assert "1 passed, 1 failed" in check({}, "--require-examples", code=1)
    assert "nothing was tested" in check({}, "other", code=1)
    assert "did you mean" in check({}, "othr", code=2).lower()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"rose.events.csv": EVENTS}, "there is no rule 'rose' for this example"),
        ({"rise.event.csv": EVENTS}, "are named rise.events.csv and"),
        ({"rise.more.expected.csv": EXPECTED}, "there is no rise.more.events.csv"),
        ({"rise.expected.tsv": EXPECTED}, "has the same role"),
        ({"rise.more.events.xlsx": "PK"}, "save this as CSV"),
        ({"rise.expected.csv": "at,id\n"}, "it has the columns at, id, but the rule gives"),
        ({"rise.expected.csv": EXPECTED.replace("true", "maybe")}, "line 2, column 'dear'"),
        ({"rise.events.csv": EVENTS.replace("price", "cost")}, "rule 'rise': line 1"),
    ],
)
def test_an_example_that_cannot_run_fails(check, files, message):
    assert message in check(files, code=1)


def test_all_faulty_rules_are_named(check):
    shown = check(
        {"a.sql": "PATTERN (", "b.sql": "\nPATTERN (A) DEFINE A AS '"}, "-pleast=1", code=3
    )
    assert "rule 'a': line 1" in shown and "rule 'b': line 2" in shown
