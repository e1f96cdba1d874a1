"""What a checkpoint of any release holds for the steps in Python can still be resumed. No Spark.

A new version of the format adds a folder to states/, from `saved_halfway`.
"""

import random
from pathlib import Path

import pyarrow as pa
import pytest

from spectre import flow
from spectre.flow.evaluators import Calling, Native, Reducing
from spectre.flow.holistic import Bag
from spectre.flow.keyed import Bucket
from spectre.flow.matching import Match
from spectre.flow.ordered import Scan, UntilNext
from spectre.flow.sweep import Sweep
from spectre.flow.windows import Hopping
from spectre.spark.job import make_job
from spectre.spark.streaming.matcher import Matcher
from spectre.stream.hosted import Lateness
from tests.flow import naive
from tests.flow.test_sweep import AXIS, Lifetimes, item

STORED = sorted(Path(__file__).with_name("states").iterdir())
EVENTS = naive.as_points(naive.random_events(random.Random(0), 60, ["a", "b"], 40))
EARLY, LATE = ([item(x) for x in EVENTS if (x["t"] < 20) == half] for half in (True, False))
MODULE = flow.UserAggregate(Lifetimes, "long", timed=True)
EVALUATORS = [Reducing("v", each, False, True) for each in (Native("max"), Bag("median"))]
RISE = "ORDER BY t MEASURES A.t AS a, B.t AS b PATTERN (A B) DEFINE B AS v > A.v WITHIN 9 FROM A"
JOB = make_job(RISE, pa.Table.from_pylist(EVENTS).schema, None, 1)
OPERATORS = {
    "sweep": Sweep(Hopping(9, 2), [*EVALUATORS, Calling(MODULE, AXIS, False, True)], True),
    "scan": Scan(lambda n, row: (n + 1, [{"n": n}]), 0, [], ["n"]),
    "until_next": UntilNext(7, ["v"]),
    "match": Match(Matcher(JOB, JOB.schema, Lateness()), 0, AXIS, None, 0),
}


def saved_halfway(operator):
    list((bucket := Bucket()).advance(operator, EARLY, 15))
    return bucket.save(operator)


@pytest.mark.parametrize("version", STORED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", OPERATORS)
def test_a_stored_state_goes_on_as_a_new_one_does(name, version):
    operator = OPERATORS[name]
    stored = Bucket.load((version / name).read_bytes(), operator)
    assert stored.waiting and stored.states
    expected = list(Bucket.load(saved_halfway(operator), operator).advance(operator, LATE, 99))
    assert expected and list(stored.advance(operator, LATE, 99)) == expected


def test_a_restart_runs_the_new_code_of_a_module():
    def sweep(label):
        class Labelled(Lifetimes):
            def result(self, window):
                return label

        module = flow.UserAggregate(Labelled, "string", timed=True)
        return Sweep(Hopping(9, 2), [Calling(module, AXIS, False, True)], True)

    mended = sweep("new")
    rows = Bucket.load(saved_halfway(sweep("old")), mended).advance(mended, LATE, 99)
    assert {row[-1] for row in rows} == {"new"}
