"""JSON in text, and Spark's VARIANT."""

import json
import random

import pyarrow as pa
import pytest

import spectre
from spectre.language.expressions import ColumnValue, parts_of
from spectre.language.lowering.json.paths import PathError, parse_path
from tests.language.support import evaluate, plan, shown

DOCUMENT = '{"a": {"b": [1, "two", null, {"c": true}]}, "x y": 2.5, "é": "\\u00fc", "n": "12"}'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("JSON_EXTRACT_SCALAR(doc, '$.a.b[1]')", "two"),
        ("JSON_EXTRACT_SCALAR(doc, '$.a.b[2]')", None),
        ("JSON_EXTRACT_SCALAR(doc, '$.a')", None),
        ("JSON_EXTRACT_SCALAR(doc, '$[\"x y\"]')", "2.5"),
        ("JSON_EXTRACT_SCALAR(doc, '$.é')", "ü"),
        ("JSON_EXTRACT(doc, '$.a.b[3]')", '{"c":true}'),
        ("JSON_VALUE(doc, 'lax $.a.b.c')", "true"),
        ("JSON_VALUE(doc, 'strict $.a.b.c')", None),
        ("JSON_VALUE(doc, '$.n' RETURNING BIGINT)", 12),
        ("JSON_EXISTS(doc, 'lax $.a.b[last].c')", True),
        ("GET_JSON_OBJECT(doc, '$.a.b[3]')", '{"c":true}'),
        ("GET_JSON_OBJECT(doc, '$.a.b[*].c')", "true"),
        ("GET_JSON_OBJECT(doc, '$[''x y'']')", "2.5"),
    ],
)
def test_paths(expression, expected):
    assert evaluate(expression, doc=[DOCUMENT, None]).to_pylist() == [expected, None]


def test_what_is_no_json_has_no_values():
    texts = ['{"a": ', "", "a", '{"a": 1}']
    assert evaluate("JSON_EXTRACT_SCALAR(doc, '$.a')", doc=texts).to_pylist() == [None] * 3 + ["1"]
    with pytest.raises(spectre.DataError, match="no JSON"):
        evaluate("JSON_VALUE(doc, '$.a' ERROR ON ERROR)", doc=texts)


@pytest.mark.parametrize("kind", [pa.large_string(), pa.binary(), pa.dictionary("int8", "string")])
def test_a_slice_of_any_layout(kind):
    texts = pa.array([None, "[0]", "[1]", None, "[2]"]).cast(kind)[1:]
    assert evaluate("JSON_VALUE(doc, '$[0]')", doc=texts).to_pylist() == ["0", "1", None, "2"]


def test_a_column_is_parsed_once_for_all_of_its_paths():
    paths = "JSON_EXTRACT_SCALAR(symbol, '$.a') = GET_JSON_OBJECT(PREV(symbol), '$.b')"
    bound = plan(f"MEASURES 1 AS one PATTERN (A) DEFINE A AS {paths}")
    parts = parts_of(bound.variables[0].condition)
    assert len({part.input for part in parts if isinstance(part, ColumnValue)}) == 1
    assert "json_parse" not in shown(bound.variables[0].condition)


@pytest.mark.parametrize(
    ("text", "limit"),
    [("[" * 100_000 + "]" * 100_000, "500"), (f'"{"x" * (65 << 20)}"', "64 MiB")],
    ids=["deep", "long"],
)
def test_limits(text, limit):
    with pytest.raises(spectre.SpectreError, match=limit):
        evaluate("JSON_EXTRACT_SCALAR(doc, '$[0]')", doc=["[1]", text])
    tried = evaluate("TRY(JSON_EXTRACT_SCALAR(doc, '$[0]'))", doc=["[1]", text])
    assert tried.to_pylist() == ["1", None]


def test_a_type_that_is_nested_too_deeply_is_refused():
    kind = pa.int64()
    for _ in range(80):
        kind = pa.list_(kind)
    with pytest.raises(spectre.SpectreError, match="read to 64 levels"):
        evaluate("CARDINALITY(deep[1])", deep=pa.array([None], kind))


def test_a_bad_path_says_where():
    with pytest.raises(spectre.QueryError, match="at character 4"):
        evaluate("JSON_EXTRACT_SCALAR(doc, '$.a[')", doc=["{}"])


@pytest.mark.parametrize("spelling", ["trino", "spark", "standard"])
def test_any_text_is_a_path_or_is_refused(spelling):
    pieces = [*"$.[]*\"'\\ a0é٣", "last", "lax ", ".a", "[1]", "9" * 5000]
    chance, accepted = random.Random(0), 0
    for _ in range(5000):
        text = "$" + "".join(chance.choices(pieces, k=chance.randrange(5)))
        try:
            accepted += bool(parse_path(text, spelling).steps)
        except PathError:
            continue
    assert 100 < accepted < 4000


@pytest.mark.parametrize("dialect", ["trino", "spark"])
def test_texts_and_variants_agree_with_spark(spark, dialect):
    import spectre.spark

    if spark.version < "4":
        pytest.skip("VARIANT came with Spark 4")
    texts = [DOCUMENT, json.dumps({"a": {"b": [-70000, "x" * 99]}, "n": 2**40}), "[]", None]
    frame = spark.createDataFrame(list(enumerate(texts)), "id long, doc string")
    frame = frame.selectExpr("*", "parse_json(doc) AS v")
    values = [
        "get_json_object(doc, '$.a.b') AS whole",
        "get_json_object(doc, '$.a.b[*]') AS every",
        "variant_get(v, '$.a.b[0]', 'int') AS number",
        "variant_get(v, '$.a.b[1]', 'string') AS text",
        "try_variant_get(v, '$.a.b[1]', 'int') AS tried",
        "variant_get(v, '$.n', 'bigint') AS long",
    ]
    text = f"ORDER BY id MEASURES A.id AS id, {', '.join(values)} PATTERN (A)"
    matches = spectre.spark.match_recognize(frame, spectre.compile(text, dialect=dialect))
    assert sorted(matches.collect()) == sorted(frame.selectExpr("id", *values).collect())
