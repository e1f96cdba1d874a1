"""What a checkpoint of any release holds for the steps in Python can still be resumed. No Spark.

A new version of the format adds a folder to states/, from `saved_halfway`.
"""

import pickle
import pickletools
import random
from pathlib import Path

import pyarrow as pa
import pytest
from cloudpickle.cloudpickle import subimport

from spectre import DataError, flow
from spectre.flow.aggregate.evaluators import Calling, Native, Reducing
from spectre.flow.aggregate.holistic import Bag
from spectre.flow.aggregate.sweep import Sweep
from spectre.flow.aggregate.windows import Hopping
from spectre.flow.graph.matching import Match
from spectre.flow.graph.ordered import Scan, UntilNext
from spectre.flow.runtime.checkpoints import VERSION, load, save
from spectre.flow.runtime.keyed import Bucket
from spectre.spark.job import make_job
from spectre.spark.streaming.matcher import Matcher
from spectre.stream.progress import Lateness
from tests.flow import naive
from tests.flow.test_sweep import AXIS, Lifetimes, item

STORED = Path(__file__).with_name("states")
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
    return save(bucket, operator)


def rest_of(version, saved, operator):
    return list(load(version, saved, operator).advance(operator, LATE, 99))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("name", OPERATORS)
def test_a_stored_state_goes_on_as_one_that_was_never_stored(name, version):
    operator, saved = OPERATORS[name], (STORED / f"v{version}" / name).read_bytes()
    stored = load(version, saved, operator)
    assert stored.waiting and stored.states
    list((bucket := Bucket()).advance(operator, EARLY, 15))
    expected = list(bucket.advance(operator, LATE, 99))
    assert expected and rest_of(version, saved, operator) == expected
    assert rest_of(VERSION, save(stored, operator), operator) == expected


@pytest.mark.parametrize("name", OPERATORS)
def test_new_state_names_no_module_of_ours(name):
    def modules(saved):
        return [x for _, x, _ in pickletools.genops(saved) if str(x).startswith("spectre")]

    old = (STORED / "v1" / name).read_bytes()
    assert modules(old)
    assert not modules(saved_halfway(OPERATORS[name]))
    assert not modules(save(load(1, old, OPERATORS[name]), OPERATORS[name]))


def test_users_may_keep_events_and_spans_in_their_state():
    kept = flow.Event({"v": 1}, 2, 3), flow.Span(0, 9)
    scan = Scan(lambda state, _: (state, [{"kept": state}]), kept, [], ["kept"])
    saved = saved_halfway(scan)
    assert b"spectre" not in saved
    assert {repr(row[-1]) for row in rest_of(VERSION, saved, scan)} == {repr(kept)}


def test_a_class_of_a_users_script_may_name_modules_that_have_moved():
    class Imports:
        def __reduce__(self):
            return subimport, ("spectre.flow.values",)

    saved = pickle.dumps({"progress": 0, "waiting": [], "states": {0: ("k", [Imports(), 0])}})
    assert list(load(1, saved, OPERATORS["scan"]).states.values()) == [("k", [flow, 0])]


def test_a_later_version_is_refused():
    with pytest.raises(DataError, match=f"version {VERSION + 1}; this release reads up to"):
        load(VERSION + 1, saved_halfway(OPERATORS["scan"]), OPERATORS["scan"])


def test_a_restart_runs_the_new_code_of_a_module():
    def sweep(label):
        class Labelled(Lifetimes):
            def result(self, window):
                return label

        module = flow.UserAggregate(Labelled, "string", timed=True)
        return Sweep(Hopping(9, 2), [Calling(module, AXIS, False, True)], True)

    assert {row[-1] for row in rest_of(VERSION, saved_halfway(sweep("old")), sweep("new"))} == {
        "new"
    }
