"""Rule streams against the recorded cases and the reference. SPECTRE_SEEDS makes a long run."""

from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from tests import reference
from tests.generators import seeds
from tests.generators.chance import Chance
from tests.generators.rule_sets import random_rule_case, recorded_form, recorded_rule_cases
from tests.reference.comparison import ERROR
from tests.rules.live.feeding import Fed, assert_gives, compiled, feed, parts_of, total
from tests.stream.feeding import TICKS, delayed, picked, split


def drawn(family, seed, **options):
    """Every fourth table is long, so that rows move and sleepers are swept."""
    rows = 400 if seed % 4 == 0 else None
    case = random_rule_case(family * 1_000_000 + seed, live=True, rows=rows, **options)
    return *case.within_budget(), Chance(f"live rules {case.seed}")


def with_caches(rng):
    """Keys get matchers and agendas of their own at once, or never."""
    return tuned(long_span=rng.pick(2, 4096), few_windows=rng.pick(0, 16), vector=rng.maybe(0.8))


@pytest.mark.parametrize("case", recorded_rule_cases(), ids=lambda case: case.seed)
def test_a_recorded_case_with_snapshots_between_pushes(case):
    rng, fed = Chance(case.seed), Fed(compiled(case.rule_set), case.table.schema)
    for part, update in zip(parts_of(case), [*case.updates, None], strict=True):
        batches = split(rng, part)
        for number, batch in enumerate(batches):
            fed.take(fed.stream.push(batch))
            if number == len(batches) // 2:
                fed.restore(fed.rules)
        if update:
            fed.take(fed.stream.advance(update.time))
            changes = rng.pick(fed.update, fed.restore)(compiled(update.rule_set))
            assert not (changes.added or changes.removed or changes.restarted)
    rows = fed.close()
    assert {name: recorded_form(rows[name]) for name in case.recorded} == case.recorded


@pytest.mark.parametrize("seed", seeds(16))
def test_disorder_updates_and_restores_give_the_reference_result(seed):
    case, expected, rng = drawn(1, seed, updates=seed % 3 * 2)
    delay = rng.pick(0, 0, 2, 9)
    parts = [delayed(rng, part, delay) for part in parts_of(case)]
    case = replace(case, table=pa.concat_tables(parts))  # Ties go by arrival.
    expected = case.expected(steps=None) if delay else expected
    options = {"lateness": delay * TICKS[case.clock], "restores": rng.pick(0, 0.03)}
    with with_caches(rng):
        if ERROR in expected.values():
            with pytest.raises(spectre.DataError, match="rule 'r"):
                feed(case, rng, parts, **options)
        else:
            assert_gives(case, expected, feed(case, rng, parts, **options).rows)


@pytest.mark.parametrize("seed", seeds(8))
def test_an_update_while_events_wait_is_one_at_the_watermark(seed):
    case, expected, rng = drawn(2, seed, updates=2)
    if ERROR in expected.values():
        return
    # All events have come before the first update. Where ORDER BY has one column, those at the
    # watermark are released, which the reference does not know; so it lies between two times.
    times = case.table[case.clock].to_pylist()
    fed = Fed(compiled(case.rule_set), case.table.schema, lateness=10**5 * TICKS[case.clock])
    fed.push(rng, case.table)
    updates = []
    for update in case.updates:
        if (between := times[update.cut - 1] + TICKS[case.clock]) >= update.time:
            continue
        fed.take(fed.stream.advance(between))
        rng.pick(fed.update, fed.restore)(compiled(update.rule_set))
        updates.append(replace(update, time=between))
    case = replace(case, updates=tuple(updates))
    with suppress(spectre.DataError):
        rows = fed.close()
        assert_gives(case, case.expected(steps=None), rows)


@pytest.mark.parametrize("seed", seeds(8))
def test_repair_gives_the_reference_result_across_updates(seed):
    case, _, rng = drawn(3, seed, updates=seed % 3)
    table = delayed(rng, case.table, rng.pick(3, 20, 10**6))
    case = replace(case, table=table)
    parts, expected = parts_of(case), case.expected(steps=None)
    # An update is where the watermark stands, so no event may run ahead of the next one.
    for number, update in enumerate(case.updates):
        times = parts[number][case.clock].to_pylist()
        early = [row for row, time in enumerate(times) if time >= update.time]
        parts[number + 1] = pa.concat_tables([picked(parts[number], early), parts[number + 1]])
        parts[number] = picked(parts[number], sorted({*range(len(times))} - {*early}))
    case = replace(case, table=pa.concat_tables(parts))
    expected = case.expected(steps=None)
    sets = [case.rule_set, *(update.rule_set for update in case.updates)]
    changes = [reference.changes(*pair) for pair in zip(sets, sets[1:])]  # noqa: B905, RUF007
    ended = set().union(*(each["removed"] | each["restarted"] for each in changes))
    try:
        with with_caches(rng):
            fed = feed(case, rng, parts, late="repair", restores=rng.pick(0, 0.03))
    except spectre.DataError as error:
        # A skip can have no target among the events so far, though it has among all.
        assert ERROR in expected.values() or "AFTER MATCH SKIP" in str(error), case
        return
    lasting = [name for name, rows in expected.items() if name not in ended and rows != ERROR]
    assert_gives(case, expected, fed.rows, lasting)


@pytest.mark.parametrize("seed", seeds(10))
def test_just_the_groups_that_raise_are_suspended(seed):
    case, expected, rng = drawn(4, seed, failing=True)
    with with_caches(rng):
        fed = feed(case, rng, [case.table], on_error="suspend", restores=rng.pick(0, 0.03))
    failing = {name for name, rows in expected.items() if rows == ERROR}
    assert set(fed.stream.suspended) == failing, case
    assert_gives(case, expected, fed.rows, expected.keys() - failing)


@pytest.mark.parametrize("seed", seeds(8))
def test_each_push_gives_what_the_rule_gives_alone_and_one_that_fails_leaves_no_trace(seed):
    case, expected, rng = drawn(5, seed)
    if ERROR in expected.values():
        return
    texts = case.rule_set.rules
    # This rule fails on a batch that has been poisoned, once all the others have done their work.
    failing = "MEASURES A.id AS a PATTERN (A) DEFINE A AS 1 / (id + 1) > 5"
    texts = {**texts, "z": f"ORDER BY {case.clock}, id {failing}"}
    options = {"late": "repair"} if rng.maybe(0.3) else {}
    with with_caches(rng):
        stream = compiled(replace(case.rule_set, rules=texts, shared=[])).stream(
            case.table.schema, **options
        )
    queries = {name: spectre.compile(x, params=case.rule_set.params) for name, x in texts.items()}
    alone = {name: query.stream(case.table.schema, **options) for name, query in queries.items()}
    for batch in split(rng, case.table):
        if len(batch) > 1 and batch[case.clock][0] != batch[case.clock][-1] and rng.maybe(0.3):
            before, ids = stream.snapshot(), pa.array([-1] * len(batch), batch["id"].type)
            with pytest.raises(spectre.DataError):
                stream.push(batch.set_column(batch.schema.get_field_index("id"), "id", ids))
            assert stream.snapshot() == before, case
        found = stream.push(batch)
        for name, own in alone.items():
            rows = own.push(batch).to_pylist()
            # Whether a window overtakes another depends a little on when each is looked at.
            if options or "CONSUME" not in texts[name]:
                assert total(found[name].to_pylist()) == total(rows), f"{name}\n{case}"
