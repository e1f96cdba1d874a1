"""The query's names find the header, and spare the work on columns that it does not read."""

import json
from datetime import date

import pytest

import spectre
from spectre.errors import DataError
from spectre.files import readings
from spectre.files.fitting import open_for
from spectre.files.formats import text
from spectre.files.needs import Needs
from spectre.files.options import ReadOptions
from spectre.query import compiled_of

QUERY = "ORDER BY t MEASURES A.v AS v PATTERN (A)"


def opened(name):
    return open_for(compiled_of(spectre.compile(QUERY)), [name], ReadOptions(), lambda _: None)


def values(name):
    with opened(name) as (source, columns):
        return source.batches(columns).read_all()[1].to_pylist()


def test_only_columns_are_required_of_a_header():
    query = spectre.compile("""SELECT n FROM e MATCH_RECOGNIZE (PARTITION BY who ORDER BY "T 1"
        MEASURES DATEDIFF(HOUR, A.at, B.at) AS n, COUNT(B.*) AS c PATTERN (A B) DEFINE B AS s.x > 1)
    """)
    assert Needs.of(compiled_of(query).checked).required == {"who", "t1", "at", "s"}


@pytest.mark.parametrize(
    "head",
    [
        "Prices, March export\n\nt,v",
        "Prices, March export\nT,V",
        "one,two,three,four\nt,v",
        "a;b;c\nd;e;f\ng;h;i\nt,v",
        "```csv\nt,v",
    ],
)
def test_the_querys_names_find_the_header(save, head):
    assert values(save(f"{head}\n1,5\n2,6\n" + "```\n" * head.startswith("`"))) == [5, 6]


def test_other_columns_are_surveyed_only_to_settle_a_doubt(save, monkeypatch):
    surveys, survey = [], readings.Survey
    monkeypatch.setattr(readings, "Survey", lambda *a, **k: surveys.append(1) or survey(*a, **k))
    others = ",".join(f"c{n}" for n in range(500))
    assert values(save(f"t,v,{others}\n1,5{',7' * 500}\n")) == [5]
    assert len(surveys) == 2
    assert values(save("t,v,x\n1,03/04/2025,13/04/2025\n")) == [date(2025, 4, 3)]
    line = '{"t": 1, "v": "03/04/2025", "x": "04/13/2025"}'
    assert values(save(line, "a.jsonl")) == [date(2025, 3, 4)]


@pytest.mark.parametrize("field", ['"attrs": {{"id{}": 1}}', '"id{}": 1', '"a": [{{"id{}": 1}}]'])
def test_json_fields_that_are_not_read_take_no_room(save, monkeypatch, field):
    monkeypatch.setattr(text, "_BLOCK_SIZE", 30_000)
    lines = "".join(f'{{"t": {n}, "v": 1, {field.format(n)}}}\n' for n in range(2000))
    with opened(save(lines, "a.jsonl")) as (source, columns):
        assert source.batches(columns).read_all().num_rows == 2000
        assert {
            name for name in source.schema.names if source.schema.field(name).type != "null"
        } == {"t", "v"}


def test_nor_do_those_inside_an_object_that_is_read(save):
    lines = (
        f'{{"t": {n}, "s": {{"id{n}": 1, "in": {{"id{n}": 1, "x": {{"y": 2}}}}}}}}\n'
        for n in range(2000)
    )
    query = compiled_of(spectre.compile('MEASURES A.s."in".x AS x PATTERN (A)'))
    with open_for(query, [save("".join(lines), "a.jsonl")], ReadOptions(), print) as (source, _):
        assert source.batches(["s"]).read_all()["s"].to_pylist() == [{"in": {"x": {"y": 2}}}] * 2000


@pytest.mark.parametrize("depth", [64, 900, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_json_has_a_limit_of_depth(save, depth, opening, closing):
    def nested(levels):
        return opening * levels + "1" + closing * levels

    first = f'{{"t": 1, "v": {nested(63)}}}\n'
    assert values(save(first, "a.jsonl")) == [json.loads(nested(63))]
    with pytest.raises(DataError, match=r"line 2: it is nested more than 64 levels deep"):
        values(save(f'{first}{{"t": 2, "x": {nested(depth)}}}\n', "a.jsonl"))


def test_json_as_it_is_pasted(save):
    lines = '```json\n// exported\n{"t": 1, "v": 1}\n{"t": 2, "v": 2,}\n```\n'
    assert values(save(lines, "a.jsonl")) == values(save(lines[8:], "export")) == [1, 2]
