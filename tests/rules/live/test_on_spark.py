"""Rule sets on Structured Streaming: the executors' part without Spark, and then one real job."""

import json
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pytest

import spectre
from spectre.engine.arrow import from_ipc
from spectre.query import compiled_of
from spectre.rules.rule_set import compiled_rules_of
from spectre.spark.rule_job import job_for
from spectre.spark.streaming.patterns import _matcher_for, _pack, _PatternState
from spectre.spark.streaming.sources import Sources
from spectre.stream.progress import Lateness
from tests.generators import seeds
from tests.generators.chance import Chance
from tests.generators.rule_sets import recorded_form, recorded_rule_cases
from tests.rules.live.feeding import compiled, parts_of
from tests.rules.live.test_updates import SCHEMA, events, pair, rules
from tests.stream import test_spark
from tests.stream.feeding import bag
from tests.stream.test_spark import job  # noqa: F401  (a fixture)

STATE = Path(__file__).parent / "snapshots" / "lanes.v1"


class Buckets:
    """Each call is a micro-batch, which begins with the stored states."""

    def __init__(self, count, schema=SCHEMA, **options):
        self.schema, self.options, self.saved = schema, Lateness(**options), [None] * count

    def __call__(self, queries, table, *, retune=False, on_error="raise", early=None):
        is_query, count = isinstance(queries, spectre.Query), len(self.saved)
        inner = compiled_of(queries) if is_query else compiled_rules_of(queries)
        own = job_for(inner, self.schema, None, 1)
        matcher = _matcher_for(own, self.options, retune, on_error, early)
        packed = _pack(matcher, count, Sources(), self.schema, iter(table.to_batches()))
        rows, found = [row for part in packed for row in part.to_pandas().itertuples()], []
        for bucket in range(count):
            state = _PatternState(matcher, count, Sources(), None, self.saved[bucket])
            output = state.advance([row for row in rows if row.bucket == bucket], 0)
            found += [row for (part,) in output for row in from_ipc(part).to_pylist()]
            self.saved[bucket] = state.save()
        return found


def pairs(rows):
    return sorted((row["rule"], *list(json.loads(row["match"]).values())[-2:]) for row in rows)


@pytest.mark.parametrize("number", seeds(7))
def test_each_micro_batch_gives_what_one_stream_gives(number):
    case, rng = recorded_rule_cases()[-1 - number * 13 % 210], Chance(number)
    late, sets = rng.pick("error", "repair"), [case.rule_set, *(x.rule_set for x in case.updates)]
    buckets = Buckets(rng.pick(1, 2, 3), case.table.schema, late=late)
    whole, count = compiled(case.rule_set).stream(case.table.schema, late=late), 0
    for rule_set, part in zip(map(compiled, sets), parts_of(case), strict=True):
        whole.update(rule_set)
        for batch in (part[: len(part) // 2], part[len(part) // 2 :]):
            expected, got = whole.push(batch), defaultdict(list)
            for row in buckets(rule_set, batch):
                assert row.get("change") == (1 if late == "repair" else None)
                got[row["rule"]].append(json.loads(row["match"]))
            for name, table in expected.items():
                assert recorded_form(got[name]) == recorded_form(table.to_pylist())
                count += len(table)
    assert count > 0


def test_a_restart_adds_and_removes_keys_and_a_rule_that_returns_starts_afresh():
    buckets, by_value = Buckets(3, late="set_aside"), pair(keys="PARTITION BY v ORDER BY t")
    assert not buckets(rules(r=pair()), events((5, "a", 7), (6, "a", 7, "y")))
    found = buckets(rules(s=by_value), events((1, "a", 7), (7, "a", 7, "y"), (8, "b", 7)))
    assert pairs(row for row in found if row["rule"]) == [("s", 7, 8)]
    found += buckets(rules(r=pair(), s=by_value), events((2, "a", 7), (9, "b", 7, "y")))
    assert sorted(row["late"]["t"] for row in found if row["late"]) == [1, 2]
    assert len(found) == 3


def test_keys_that_lie_in_pages_keep_their_old_values_over_several_restarts():
    one, many = Buckets(2), Buckets(2)
    for time, (key, least) in enumerate([("x", 5), ("y", 50), ("z", 500), ("w", 500)]):
        query, batch = spectre.compile(pair(f"v > {least}")), events((time, "a", 0, key))
        assert not one(query, batch, retune=True) and not many(rules(r=query), batch)
    batch = events(*[(5 + n, "b", 6 * 10**n, key) for n in range(3) for key in "xyz"])
    expected = [("r", 0, 5), ("r", 1, 6), ("r", 2, 7)]
    with pytest.raises(spectre.DataError, match="other values"):
        one(spectre.compile(pair("v > 1")), batch)
    assert sorted(("r", row["a"], row["b"]) for row in one(query, batch)) == expected
    assert pairs(many(rules(r=query), batch)) == expected
    with pytest.raises(spectre.DataError, match="for a rule set"):
        many(query, batch)
    with pytest.raises(spectre.DataError, match="for one query"):
        one(rules(r=query), batch)


def two_lanes():
    return rules(r=pair(), s=pair(keys="ORDER BY t"))


def test_a_stored_state_goes_on():
    """`python -m tests.rules.live.test_on_spark` wrote it."""
    buckets = Buckets(1)
    buckets.saved = [(1, STATE.read_bytes(), 0)]
    assert pairs(buckets(two_lanes(), events((2, "b", 6)))) == [
        ("r", 0, 2),
        ("s", 0, 2),
        ("s", 1, 2),
    ]


@pytest.mark.spark
def test_a_job_is_restarted_under_a_changed_set(job):  # noqa: F811
    table, pairs_ = test_spark.events(range(80)), test_spark.PAIRS
    before = rules(timed_out=test_spark.TIMED_OUT, pairs=pairs_, gone=pairs_)
    retuned = test_spark.TIMED_OUT.replace("'paid'", "'refunded'")
    after = rules(timed_out=retuned, pairs=pairs_, new=pairs_.replace("1 MINUTE", "9 SECONDS"))
    stream = before.stream(table.schema, lateness="2 seconds")
    first = stream.push(table[:40]).combined()
    stream.update(after)
    expected = pa.concat_tables([first, stream.push(table[40:]).combined()])
    for rule_set, part in [(before, table[:40]), (after, table[40:])]:
        job.add(part)
        rows = job.run(rule_set, lateness="2 seconds", ranges=2)
    assert bag(rows) == bag(expected.to_pylist()) and len({row["rule"] for row in rows}) == 4


if __name__ == "__main__":
    begun = Buckets(1)
    begun(two_lanes(), events((0, "a", 0), (1, "a", 0, "y")))
    with STATE.open("xb") as file:
        file.write(begun.saved[0][1])
