"""What a checkpoint of any release holds for the steps in Python can still be resumed. No Spark.

A new version of the format adds a file to states/, from `saved_halfway`.
"""

import pickle
import random
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from spectre import flow
from spectre.flow.evaluators import Calling, Native, Reducing
from spectre.flow.holistic import Bag
from spectre.flow.keyed import Bucket
from spectre.flow.matching import Match
from spectre.flow.ordered import Scan, UntilNext
from spectre.flow.sweep import Sweep
from spectre.flow.windows import Hopping
from tests.flow import naive
from tests.flow.test_sweep import AXIS, Lifetimes, item

STORED = sorted(Path(__file__).with_name("states").iterdir())
EVENTS = naive.as_points(naive.random_events(random.Random(0), 60, ["a", "b"], 40))
EARLY, LATE = ([item(x) for x in EVENTS if (x["t"] < 20) == half] for half in (True, False))
MODULE = flow.UserAggregate(Lifetimes, "long", timed=True)
EVALUATORS = [Reducing("v", each, False, True) for each in (Native("max"), Bag("median"))]
RISE = "ORDER BY t MEASURES A.t AS a, B.t AS b PATTERN (A B) DEFINE B AS v > A.v WITHIN 9 FROM A"
OPERATORS = {
    "sweep": Sweep(Hopping(9, 2), [*EVALUATORS, Calling(MODULE, AXIS, False, True)], True),
    "scan": Scan(lambda n, row: (n + 1, [{"n": n}]), 0, [], ["n"]),
    "until_next": UntilNext(7, ["v"]),
    "match": Match(spectre.compile(RISE), pa.Table.from_pylist(EVENTS).schema, 0, AXIS, None, 0),
}


def saved_halfway():
    buckets = {name: Bucket() for name in OPERATORS}
    for name, bucket in buckets.items():
        list(bucket.advance(OPERATORS[name], EARLY, 15))
    return pickle.dumps(buckets)


@pytest.mark.parametrize("path", STORED, ids=lambda x: x.name)
@pytest.mark.parametrize("name", OPERATORS)
def test_a_stored_state_goes_on_as_a_new_one_does(name, path):
    stored, new = (pickle.loads(each)[name] for each in (path.read_bytes(), saved_halfway()))
    assert stored.waiting and stored.states
    expected = list(new.advance(OPERATORS[name], LATE, 99))
    assert expected and list(stored.advance(OPERATORS[name], LATE, 99)) == expected
