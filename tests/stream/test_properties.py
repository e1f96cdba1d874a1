"""Streams against batch runs, on generated queries and synthetic tables.

tests/test_properties.py holds the batch runs to the reference. SPECTRE_SEEDS makes a long run.
"""

from contextlib import suppress

import pyarrow as pa
import pytest

import spectre
from spectre.engine.tuning import tuned
from spectre.query import compiled_of
from spectre.stream.ordered import run_ordered
from tests.generators import random_case, seeds
from tests.generators.chance import Chance
from tests.reference.comparison import difference
from tests.stream.feeding import TICKS, bag, batch_rows, delayed, feed, net, picked, split


def drawn(family, seed, **options):
    """Every fourth table is long, so that rows move and windows are suspended."""
    rows = 700 if seed % 4 == 0 else None
    case = random_case(family * 1_000_000 + seed, failing=False, rows=rows, **options)
    if case.may_explode and rows:
        case = random_case(family * 1_000_000 + seed, failing=False, **options)
    query = spectre.compile(case.sql, params=case.params)
    return case, query, Chance(f"stream {case.seed}")


def strategy_of(rng):
    return rng.pick({}, {}, {"strategy": "speculative", "workers": 3})


def in_order(query, table):
    """Sorted as the query's ORDER BY says, across its partitions."""
    keys = compiled_of(query).engine(table.schema).plan.order_by
    rows = list(range(len(table)))
    for key in reversed(keys):
        values = key.input.read(table).to_pylist()
        nulls = [row for row in rows if values[row] is None]
        others = [row for row in rows if values[row] is not None]
        others.sort(key=values.__getitem__, reverse=key.descending)
        rows = nulls + others if key.nulls_first else others + nulls
    return picked(table, rows)


@pytest.mark.parametrize("seed", seeds(70))
def test_splits_disorder_and_restarts_give_the_batch_result(seed):
    case, query, rng = drawn(11, seed, clocked=True)
    delay = rng.pick(0, 0, 2, 9)
    table = delayed(rng, case.table, delay)
    stream = query.stream(table.schema, lateness=delay * TICKS[case.clock], **strategy_of(rng))
    chance = rng.pick(0, 0.02, 0.15)
    expected = batch_rows(query, table)
    if expected is None:
        with pytest.raises(spectre.DataError):
            feed(query, stream, split(rng, table))
        return
    rows = feed(query, stream, split(rng, table), restores=lambda: rng.maybe(chance))
    assert bag(rows) == bag(expected), case


@pytest.mark.parametrize("seed", seeds(60))
def test_keys_that_are_packed_away_at_every_push_give_the_batch_result(seed):
    case, query, rng = drawn(17, seed, partitioned=True, tie_free=True)
    table, options = in_order(query, case.table), {}
    if case.clock and rng.maybe(0.3):
        table = delayed(rng, case.table, 3)
        options = {"late": "repair", "retention": 4 * TICKS[case.clock]}
    if (expected := batch_rows(query, table)) is None:
        return
    chance = rng.pick(0, 0.1)
    with tuned(resident_keys=0), suppress(*[spectre.DataError] if options else []):
        stream = query.stream(table.schema, **options)
        rows = feed(query, stream, split(rng, table), restores=lambda: rng.maybe(chance))
        assert (net if options else bag)(rows) == bag(expected), case


@pytest.mark.parametrize("seed", seeds(45))
def test_repair_gives_the_batch_result_in_any_order(seed):
    case, query, rng = drawn(12, seed)
    table = delayed(rng, case.table[:300], rng.pick(3, 20, 10**6))
    expected = batch_rows(query, table)
    stream = query.stream(table.schema, late="repair", **strategy_of(rng))
    chance = rng.pick(0, 0.05)
    try:
        changes = feed(query, stream, split(rng, table), restores=lambda: rng.maybe(chance))
    except spectre.DataError as error:
        # A skip can have no target among the events so far, though it has among all.
        assert expected is None or "AFTER MATCH SKIP" in str(error), case
        return
    assert expected is not None and net(changes) == bag(expected), case


@pytest.mark.parametrize("seed", seeds(20))
def test_repair_within_a_retention_gives_the_batch_result(seed):
    case, query, rng = drawn(13, seed, clocked=True)
    table = delayed(rng, case.table[:500], 12)
    tick = TICKS[case.clock]
    stream = query.stream(table.schema, lateness=tick, late="repair", retention=4 * tick)
    changes, accepted = [], []
    with suppress(spectre.DataError):
        for batch in split(rng, table):
            changes += stream.push(batch).to_pylist()
            late = set(stream.take_late()["id"].to_pylist())
            kept = [row for row, id_ in enumerate(batch["id"].to_pylist()) if id_ not in late]
            accepted.append(picked(batch, kept))
            stream = query.restore(stream.snapshot()) if rng.maybe(0.03) else stream
        changes += stream.close().to_pylist()
        assert net(changes) == bag(query.run(pa.concat_tables(accepted)).to_pylist()), case


@pytest.mark.parametrize("seed", seeds(25))
def test_a_match_comes_out_as_soon_as_it_is_certain(seed):
    case, query, rng = drawn(14, seed, clocked=True)
    table = delayed(rng, case.table[:400], 0)
    if batch_rows(query, table) is None:
        return
    stream = query.stream(table.schema, lateness=10_000 * TICKS[case.clock])
    stream.push(table)
    times = sorted(set(table[case.clock].to_pylist()))
    rows, everything = [], bag(batch_rows(query, table))
    # A match that waits for a measure's NEXT holds back those that must follow it.
    may_wait = "NEXT(" in case.sql.partition("PATTERN")[0]
    may_pass = "a match waits only" in query.explain(table.schema)
    for time in sorted(rng.sample(times, min(len(times), 12))):
        moment = time + TICKS[case.clock] * rng.pick(1, 1, 2)
        if moment <= stream.watermark:
            continue
        rows += stream.advance(moment).to_pylist()
        least = bag(query.run(table, as_of=moment).to_pylist())
        assert bag(rows) <= everything and (may_wait or least <= bag(rows)), (moment, case)
        # `as_of` leaves out the events of that time, and lets no window pass an earlier one.
        if not may_wait and not may_pass and moment not in times:
            assert bag(rows) == least, (moment, case)


@pytest.mark.parametrize("seed", seeds(25))
def test_a_refused_push_leaves_no_trace(seed):
    """The budget refuses a batch only after all of its work is done."""
    case, query, rng = drawn(15, seed, clocked=True)
    repairs = rng.maybe(0.3)
    table = delayed(rng, case.table[:400], 5)
    options = {"late": "repair"} if repairs else {"lateness": 5 * TICKS[case.clock]}
    stream, rows = query.stream(table.schema, **options, **strategy_of(rng)), []
    strict = compiled_of(spectre.compile(case.sql, params=case.params, limits={"stream_memory": 1}))
    with suppress(spectre.DataError):
        batches = split(rng, table)
        for number, batch in enumerate(batches):
            if rng.maybe(0.3) and len(batch):
                stream._core._query, stream._set_aside_bytes = strict, 2
                with pytest.raises(spectre.LimitError):
                    stream.push(pa.concat_tables(batches[number:][:: rng.pick(1, 2)][:20]))
                stream._core._query, stream._set_aside_bytes = compiled_of(query), 0
            rows += stream.push(batch).to_pylist()
        rows += stream.close().to_pylist()
        assert (net if repairs else bag)(rows) == bag(query.run(table).to_pylist()), case


@pytest.mark.parametrize("seed", seeds(40))
def test_ordered_batches_give_each_partition_in_the_order_of_a_table(seed):
    case, query, rng = drawn(16, seed)
    table = in_order(query, case.table)
    expected = batch_rows(query, table)
    off = rng.pick(None, None, "bulk", "memo")
    with tuned(**({off: False} if off and not case.may_explode else {})):
        run = run_ordered(
            compiled_of(query).engine(table.schema),
            split(rng, table),
            workers=3,
            strategy=rng.pick("auto", "speculative"),
            by_time=rng.maybe(0.5),
        )
        if expected is None:
            with pytest.raises(spectre.DataError):
                list(run)
            return
        rows = [row for piece in run for row in piece.to_pylist()]
    assert difference(expected, rows, case.partition_by) is None, case
    stats = query.profile(table)[1]
    assert (run.stats.events, run.stats.matches) == (stats.events, stats.matches)
