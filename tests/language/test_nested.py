"""Arrays, maps, rows and lambdas. `make conformance` compares many more with Trino."""

import random

import pyarrow as pa
import pytest

import spectre
from tests.generators.nested import nested_table
from tests.language.support import evaluate, refusal

COLUMNS = {
    "nums": [[3, 1, None, 3], [], None],
    "items": [[{"sku": "a", "qty": 2}, None, {"sku": "b", "qty": 5}], [], None],
    "counts": pa.array([[("a", 1), ("b", None)], [], None], pa.map_(pa.string(), pa.int64())),
}
REORDER = """PARTITION BY num ORDER BY id
MEASURES A.id AS a, B.id AS b, FILTER(B.items, x -> x.qty > 0) AS kept, B.counts AS counts,
  ROW(A.word, CARDINALITY(B.nums)) AS pair, JSON_EXTRACT_SCALAR(B.doc, '$.a') AS said
PATTERN (A B) DEFINE A AS CARDINALITY(items) > 0,
  B AS ANY_MATCH(B.items, x -> ANY_MATCH(A.items, y -> y.sku = x.sku))
WITHIN 30 FROM A CONSUME ALL"""


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("ELEMENT_AT(nums, -1)", [3, None, None]),
        ("TRY(nums[2])", [1, None, None]),
        ("CARDINALITY(items)", [3, 0, None]),
        ("ELEMENT_AT(items, 3).qty", [5, None, None]),
        ("ANY_MATCH(nums, x -> x > 3)", [None, False, None]),
        ("ANY_MATCH(nums, x -> x = 1)", [True, False, None]),
        ("ALL_MATCH(nums, x -> x > 1)", [False, True, None]),
        ("NONE_MATCH(items, x -> x.sku = 'b')", [False, True, None]),
        ("FILTER(nums, x -> x > 1)", [[3, 3], [], None]),
        ("TRANSFORM(items, x -> UPPER(x.sku))", [["A", None, "B"], [], None]),
        ("REDUCE(nums, 0, (s, x) -> s + COALESCE(x, 0), s -> s * 2)", [14, 0, None]),
        ("ZIP_WITH(nums, ARRAY[1], (x, y) -> x + y)", [[4, None, None, None], [None], None]),
        ("ARRAY_SORT(nums)", [[1, 3, 3, None], [], None]),
        ("ARRAY_INTERSECT(nums, ARRAY[3, 9])", [[3], [], None]),
        ("ARRAYS_OVERLAP(nums, ARRAY[9])", [None, False, None]),
        ("SLICE(nums, -3, 2)", [[1, None], [], None]),
        ("CONTAINS(nums, 1)", [True, False, None]),
        ("ELEMENT_AT(counts, 'a')", [1, None, None]),
        ("MAP_KEYS(counts)", [["a", "b"], [], None]),
        ("MAP_VALUES(counts)", [[1, None], [], None]),
        ("MAP_FILTER(counts, (k, v) -> v > 0)", [[("a", 1)], [], None]),
        ("NAMED_STRUCT('n', CARDINALITY(nums))", [{"n": 4}, {"n": 0}, {"n": None}]),
    ],
)
def test_values(expression, expected):
    assert evaluate(expression, **COLUMNS).to_pylist() == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [("nums[1]", "nums\\[1\\]"), ("counts['z']", "lacks"), ("SLICE(nums, 0, 1)", "SLICE")],
)
def test_what_fails_in_trino_fails(expression, cause):
    with pytest.raises(spectre.DataError, match=cause):
        evaluate(expression, **COLUMNS)


@pytest.mark.parametrize(
    ("condition", "cause"),
    [("►ANY_MATCH(v, x -> x > 1)", "array"), ("►tags['a'] = 'b'", "integer")],
)
def test_wrong_types_are_refused(condition, cause):
    assert cause in refusal(f"MEASURES 1 AS one PATTERN (A) DEFINE A AS {condition}")


@pytest.mark.parametrize("kind", [pa.large_list(pa.int64()), pa.list_(pa.int16(), 2)])
def test_other_layouts_of_a_list_and_slices_of_them(kind):
    column = pa.chunked_array([pa.array([[0, 0], [1, 2]], kind)[1:], pa.array([[3, 4]], kind)])
    assert evaluate("nums[2]", nums=column).to_pylist() == [2, 4]


def _reorders(events):
    """What REORDER means, without the engine."""

    def skus(row):
        return {item["sku"] for item in row["items"] or [] if item} - {None}

    rows, used = events.to_pylist(), set()
    for a in (row for row in rows if row["items"] and row["id"] not in used):
        later = (b for b in rows[a["id"] + 1 : a["id"] + 30] if b["num"] == a["num"])
        if b := next((b for b in later if b["id"] not in used and skus(a) & skus(b)), None):
            used |= {a["id"], b["id"]}
            yield a["id"], b["id"]


@pytest.fixture(scope="module")
def events():
    return nested_table(random.Random(1), 600)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_lambda_refers_to_the_match(events, workers):
    matches = spectre.compile(REORDER).run(events, workers=workers).sort_by("a")
    assert [(row["a"], row["b"]) for row in matches.to_pylist()] == list(_reorders(events))
    assert len(matches) > 50


def test_a_stream_holds_nested_rows_through_snapshots(events):
    query = spectre.compile(REORDER)
    stream, found = query.stream(events.schema), []
    for batch in events.to_batches(70):
        found.append(stream.push(batch))
        stream = query.restore(stream.snapshot())
    found.append(stream.close())
    assert pa.concat_tables(found).sort_by("a") == query.run(events).sort_by("a")


def test_spark_gives_the_same_rows(spark, events, tmp_path):
    import pyarrow.parquet as pq

    import spectre.spark

    pq.write_table(events, tmp_path / "events.parquet")
    frame = spark.read.parquet(str(tmp_path))
    expected = spectre.compile(REORDER).run(events).sort_by("a").to_pylist()
    for route in (frame, frame.repartition(2)):
        rows = spectre.spark.match_recognize(route, REORDER).orderBy("a").collect()
        as_maps = [row | {"counts": row["counts"] and dict(row["counts"])} for row in expected]
        found = [row.asDict(recursive=True) for row in rows]
        assert [row | {"counts": row["counts"] or None} for row in found] == [
            row | {"counts": row["counts"] or None} for row in as_maps
        ]
