import numpy as np
import pytest
from scipy import LowLevelCallable

import spectre
import spectre.spark

pytestmark = pytest.mark.spark


def test_every_kind_runs_on_executors(spark, option_pricing):
    step = 7
    functions = {
        "plain": lambda n: n * step % 50 + 70,
        "columns": spectre.function(np.sqrt, vectorized="numpy"),
        "put": LowLevelCallable.from_cython(option_pricing, "american_put"),
    }
    query = spectre.compile(
        """ORDER BY id MEASURES A.id AS a, columns(B.id) AS b PATTERN (A B)
        DEFINE B AS put(plain(id), plain(A.id), 4) > 20 WITHIN 9 EVENTS FROM A CONSUME ALL""",
        functions=functions,
    )
    events = spark.range(0, 300, 1, 2)
    expected = query.run(events.toArrow())
    assert expected.num_rows > 20
    found = spectre.spark.match_recognize(events, query, ranges=2).toArrow()
    assert found.sort_by("a").to_pylist() == expected.to_pylist()


def test_an_exception_comes_back_from_an_executor(spark):
    class UnknownError(Exception):
        def __init__(self, key):
            super().__init__(f"unknown: {key}")
            self.key = key

    def check(n):
        raise UnknownError(n)

    query = spectre.compile("MEASURES f(id) AS r PATTERN (A)", functions={"f": check})
    with pytest.raises(UnknownError) as caught:
        spectre.spark.match_recognize(spark.range(0, 4, 1, 1), query)
    assert (caught.value.args, caught.value.key) == (("unknown: 0",), 0)
