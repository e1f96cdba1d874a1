"""Plain and vectorized Python functions."""

import datetime as dt
import pickle
import random
import threading
from decimal import Decimal

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spectre
from spectre.engine.tuning import tuned

KINDS = [None, "numpy", "arrow"]


def values(expression, f, **columns):
    query = spectre.compile(f"MEASURES {expression} AS r PATTERN (A)", functions={"f": f})
    return query.run(pa.table(columns))["r"].to_pylist()


def matched(condition, f, v):
    text = f"MEASURES v AS v PATTERN (A) DEFINE A AS {condition}"
    return spectre.compile(text, functions={"F": f}).run(pa.table({"v": v}))["v"].to_pylist()


class RefusedError(Exception):
    pass


def inverse(kind):
    def compute(x):
        if np.any(np.asarray(x) == 0):
            raise RefusedError("no inverse", 0)
        return 1 / np.asarray(x) if kind else 1 / x

    return spectre.function(compute, vectorized=kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "query",
    [
        "MEASURES {}(A.v, B.w) AS m PATTERN (A B) DEFINE B AS {}(v, w) > 3 AND w <> 1",
        "MEASURES SUM({}(v, 2)) AS m PATTERN (A+) DEFINE A AS v = 0 OR {}(PREV(v), v + 1) < 2",
        "PARTITION BY k ORDER BY w MEASURES {}(COUNT(*), MAX(v)) AS m PATTERN (A B{{2}} C) "
        "DEFINE B AS w > 0 AND {}(v, A.v) BETWEEN 1 AND 4, "
        "C AS CASE WHEN v > 2 THEN {}(v, w) ELSE COALESCE(w, {}(v, v)) END > 1 "
        "WITHIN 90 EVENTS FROM A CONSUME ALL",
        "PATTERN (A B) DEFINE B AS {}(v, A.w) = 2 "
        "WITHIN 40 EVENTS FROM WHEN {}(v, w) = 5 UNTIL {}(PREV(v), 1) = 6 CONSUME (B)",
    ],
)
def test_a_function_gives_what_the_same_sql_does(query, kind):
    chance = random.Random(1)
    table = pa.table({name: chance.choices([None, *range(7)], k=400) for name in "kvw"})
    sql = query.format(*["GREATEST"] * 4)
    greatest = {None: max, "numpy": np.maximum, "arrow": pc.max_element_wise}[kind]
    f = spectre.function(greatest, returns=int, vectorized=kind)
    own = pickle.loads(pickle.dumps(spectre.compile(query.format(*"ffff"), functions={"f": f})))
    expected = spectre.compile(sql).run(table)
    assert expected.num_rows > 5
    assert own.run(table, strategy="sequential") == expected
    with tuned(windows_per_version=1):
        assert own.run(table, strategy="speculative", workers=2) == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "query",
    [
        "MEASURES 1 AS m PATTERN (A) DEFINE A AS f(v) > 0",
        "MEASURES f(v) AS m PATTERN (A)",
        "MEASURES SUM(f(v)) AS m PATTERN (A+)",
        "PATTERN (A B) DEFINE B AS f(v * A.v) > 9 WITHIN 9 EVENTS FROM A CONSUME ALL",
    ],
)
def test_an_exception_arrives_intact(query, kind):
    table = pa.table({"v": [1] * 150 + [0] + [1] * 50})
    for strategy in ("sequential", "speculative"):
        with pytest.raises(RefusedError) as caught:
            compiled = spectre.compile(query, functions={"f": inverse(kind)})
            compiled.run(table, strategy=strategy, workers=2)
        assert caught.value.args == ("no inverse", 0)
        assert caught.traceback[-1].name == "compute"


@pytest.mark.parametrize("kind", KINDS)
def test_an_exception_that_the_rules_do_not_reach_is_not_raised(kind):
    assert matched("v <> 0 AND f(v) < 1", inverse(kind), [1, 0, 2, None]) == [2]
    assert values("TRY(f(v))", inverse(kind), v=[2, 0, None]) == [0.5, None, None]
    text = "MEASURES B.v AS v PATTERN (A B) DEFINE A AS v = 7, B AS f(v) < 1"
    query = spectre.compile(text, functions={"f": inverse(kind)})
    assert query.run(pa.table({"v": [0, 7, 2, 0]}))["v"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("condition", "calls"),
    [
        ("v > 2 AND f(v) BETWEEN 0 AND 9", [3]),
        ("v > 2 OR f(v) > 0", [1, 2]),
        ("CASE WHEN v = 1 THEN 0 WHEN v = 2 THEN f(v) ELSE 0 END > 0", [2]),
        ("f(v) > 1 AND f(v) < 3", [1, 2, 3]),
    ],
)
def test_a_test_on_the_left_spares_the_call(condition, calls):
    seen = []
    matched(condition, lambda v: seen.append(v) or v, [1, 2, None, 3])
    assert seen == calls


def test_a_vectorized_function_gets_whole_columns_and_plain_constants():
    seen = []

    def scaled(x: np.ndarray, factor):
        seen.append((len(x), x.dtype, factor))
        return x * factor

    assert matched("f(v, 0.5) = 2", scaled, [None, *range(5000)]) == [4]
    assert seen == [(5000, np.int64, 0.5)]


def test_annotations_mark_a_function_as_vectorized():
    def is_large(x: npt.NDArray[np.int64]) -> npt.NDArray[np.bool_]:
        return x.clip(0) > 1

    def length(texts: pd.Series):
        return texts.str.len()

    assert values("f(v)", is_large, v=[1, None, 2]) == [False, None, True]
    assert values("f(v)", length, v=["ab", None]) == [2, None]


def test_an_undeclared_type_is_the_one_that_the_place_needs():
    assert matched("f(v)", lambda v: v > 1, [1, 2]) == [2]
    assert matched("NOT f(v) OR f(v + 9) AND f(0) AND f(0) AND f(1)", lambda v: v > 1, [1, 2]) == [
        1
    ]
    assert matched("f(v) IN ('2', 'x')", str, [1, 2]) == [2]
    assert values("COUNT_IF(f(v))", lambda v: v > 1, v=[1, 2]) == [0, 1]
    assert values("f(v)", np.sqrt, v=[4, None]) == [2.0, None]
    assert values("f() + f()", lambda: 2, v=[1]) == [4.0]


@pytest.mark.parametrize("kind", [None, "arrow"])
@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**63 - 1, None]),
        pa.array([2**64 - 1], pa.uint64()),
        pa.array([-3], pa.int8()),
        pa.array([0.1], pa.float32()),
        pa.array([Decimal("12345678901234567890123456789012.345")]),
        pa.array([True, False]),
        pa.array(["ü", ""]),
        pa.array([b"\xff\x00"]),
        pa.array([dt.date(1, 1, 1)]),
        pa.array([dt.time(1, 2, 3, 4)]),
        pa.array([dt.timedelta(-1, 0, 1)]),
        pa.array([1741986300123456789], pa.timestamp("ns", "Europe/Berlin")),
    ],
    ids=lambda column: str(column.type),
)
def test_every_type_goes_in_and_out_exactly(column, kind):
    same = spectre.function(lambda x: x, returns=column.type, vectorized=kind)
    assert values("f(f(v))", same, v=column) == column.to_pylist()


def test_annotations_give_the_types():
    def label(amount: float, parts, rate: Decimal) -> "str | None":
        return f"{amount!r} {parts} {rate!r}" if amount else None

    given = values("f(v, SPLIT('a b', ' '), 0.5)", label, v=[Decimal(2), Decimal(0)])
    assert given == ["2.0 ['a', 'b'] Decimal('0.5')", None]


def test_a_function_hides_a_built_in_one():
    query = spectre.compile("MEASURES ABS(v) AS r PATTERN (A)", functions={"abs": lambda v: 7})
    assert query.run(pa.table({"v": [-1]}))["r"].to_pylist() == [7]


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda v: "x", "taken to return DOUBLE, but returned 'x'.*annotate"),
        (lambda v: 2**53 + 1, "returned 9007199254740993"),
        (spectre.function(lambda v: 1.5, returns=int), "must return BIGINT, but returned 1.5"),
        (spectre.function(lambda v: v / 2, returns=int, vectorized="numpy"), "must return BIGINT"),
        (spectre.function(lambda v: v[:0], vectorized="arrow"), "not one value for each row"),
    ],
)
def test_a_result_of_another_type_is_an_error(f, message):
    with pytest.raises(spectre.DataError, match=message):
        values("f(v)", f, v=[1, 2])


@pytest.mark.parametrize("condition", ["f(v) > 0", "v > 0 AND f(v) > FIRST(v) - 9"])
def test_a_function_that_fails_only_once_is_reported(condition):
    answers = iter([0])
    with pytest.raises(spectre.DataError, match="must be deterministic"):
        matched(condition, lambda v: 1 / next(answers, 1), [1])


@pytest.mark.parametrize(
    ("call", "functions", "message"),
    [
        ("scor(v)", {"score": abs}, "Did you mean SCORE"),
        ("f(v, v)", {"f": lambda v: v}, "cannot be called with 2 arguments"),
        ("f(DISTINCT v)", {"f": abs}, "go with aggregates"),
        ("1", {"sum": abs}, "part of the language"),
        ("1", {"f": 3}, "is no function"),
        ("1", {"f": abs, "F": abs}, "two functions"),
        ("1", [abs], "maps names to functions"),
    ],
)
def test_a_wrong_call_is_a_query_error(call, functions, message):
    with pytest.raises(spectre.QueryError, match=message):
        query = spectre.compile(f"MEASURES {call} AS r PATTERN (A)", functions=functions)
        query.run(pa.table({"v": [1], "tags": [[1]]}))


def test_only_the_functions_that_are_called_are_pickled():
    lock = threading.Lock()
    functions = {"f": lambda v: lock.locked(), "g": lambda v: v}
    pickle.dumps(spectre.compile("MEASURES g(v) AS r PATTERN (A)", functions=functions))
    with pytest.raises(spectre.QueryError, match="the function f cannot be pickled"):
        pickle.dumps(spectre.compile("MEASURES f(v) AS r PATTERN (A)", functions=functions))


def test_an_interrupt_inside_a_function_stops_every_worker():
    calls = []

    def interrupted(v):
        calls.append(v)
        if len(calls) == 100:
            raise KeyboardInterrupt

    text = "MEASURES v AS v PATTERN (A) DEFINE A AS f(v)"
    with pytest.raises(KeyboardInterrupt):
        query = spectre.compile(text, functions={"f": interrupted})
        query.run(pa.table({"v": np.arange(5_000_000)}), workers=2)
    assert len(calls) < 2_500_000


def test_a_function_takes_nested_data():
    def units(items: list) -> int:
        return sum(item["qty"] for item in items)

    query = spectre.compile("MEASURES units(items) AS n PATTERN (A)", functions={"units": units})
    assert query.run(pa.table({"items": [[{"qty": 2}, {"qty": 3}], []]}))["n"].to_pylist() == [5, 0]
