"""Partial aggregates. No Spark."""

import math
import operator
import pickle
import random
import subprocess
import sys
from datetime import datetime
from pathlib import PurePath
from zoneinfo import ZoneInfo

import pytest

from spectre import DataError, QueryError, flow
from spectre.flow.aggregate.holistic import Bag, Distinct, ExactSum
from spectre.flow.aggregate.panes import levels
from spectre.flow.aggregate.plain import decode, encode
from tests.flow import naive

ALGEBRAS = [Bag(name) for name in ("median", "min", "max", "distinct_count")]
ALGEBRAS += [ExactSum("sum"), ExactSum("mean"), Distinct()]


@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_any_split_and_order_of_reduction_gives_one_result(algebra):
    for seed in range(300):
        chance = random.Random(seed)
        pool = [None, *(chance.randint(-9, 10 ** (seed % 6)) for _ in range(chance.randint(1, 30)))]
        values = chance.choices(pool, k=chance.randint(0, 60))
        gone = [] if isinstance(algebra, Distinct) else chance.choices([*pool, 1e300], k=seed % 4)
        signed = [(x, 1) for x in values + gone] + [(x, -1) for x in gone]
        chance.shuffle(signed)
        shares = [signed[at::5] for at in range(5)]
        partials = [algebra.fold([x for x, _ in each], [s for _, s in each]) for each in shares]
        while len(partials) > 1:
            chance.shuffle(partials)
            partials[:2] = [decode(encode(algebra.merge(partials[:2])))]
        function = getattr(algebra, "function", "distinct_count")
        assert algebra.finish(partials[0]) == naive.aggregate(function, values)


def test_a_holistic_partial_takes_the_smaller_form():
    def partial(algebra, values):
        return algebra.fold(values, [1] * len(values))

    assert partial(Bag("median"), [3, 1, 2]) == [3, 1, 2]
    assert partial(Bag("median"), [1, 2] * 500) == {1: 500, 2: 500}
    assert partial(Distinct(), [1, 10**9]) == {1, 10**9}
    assert partial(Distinct(), range(5, 1005)) == (5, 2**1000 - 1)


def test_nan_is_one_value_above_all_and_can_be_retracted():
    values = [float("nan"), 1.0, float("nan"), 2.0, 3.0]
    for algebra, result in [(Bag("median"), 3), (Bag("min"), 1), (Distinct(), 4)]:
        assert algebra.finish(decode(encode(algebra.fold(values, [1] * 5)))) == result
    total = ExactSum("sum")
    assert math.isnan(total.finish(total.fold(values, [1] * 5)))
    assert total.finish(total.fold(values, [1, 1, -1, 1, 1])) == 6


def test_partials_are_plain_data():
    moment = datetime(2025, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert decode(encode({moment: 1})) == {moment: 1}
    with pytest.raises(DataError, match="not Pure"):
        encode([PurePath("a")])
    with pytest.raises(DataError, match="not plain data"):
        decode(pickle.dumps(PurePath("a")))


def test_levels_multiply_to_the_window():
    assert all(math.prod(levels(panes)) == panes for panes in range(1, 2000))
    assert sum(levels(60)) <= 16


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"zero": 1}, "no identity"),
        ({"combine": lambda a, b: b, "inverse": None}, "not commutative"),
        ({"combine": lambda a, b: abs(a - b), "inverse": None}, "not associative"),
        ({"inverse": abs}, "does not undo"),
        ({"zero": [], "lift": lambda row: [1], "combine": operator.iadd}, "changes its arguments"),
    ],
)
def test_a_broken_monoid_is_noticed(change, fault):
    total = {"zero": 0.0, "lift": lambda row: row["v"], "combine": operator.add, "type": "double"}
    total |= {"inverse": operator.neg}
    rows = [{"v": 0.1 * n} for n in range(1, 9)]
    flow.check_monoid(flow.Monoid(**total), rows)
    with pytest.raises(QueryError, match=fault):
        flow.check_monoid(flow.Monoid(**total | change), rows)


def test_importing_spectre_does_not_load_it():
    code = "import spectre, sys; sys.exit(bool({'spectre.flow', 'pyspark'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
