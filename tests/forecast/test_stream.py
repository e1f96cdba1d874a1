"""What a stream that forecasts gives, keeps and refuses."""

import random

import numpy as np
import pyarrow as pa
import pytest

import spectre
from tests.forecast.test_truth import HEAD, counted, events
from tests.generators import seeds
from tests.stream.feeding import bag, batch_rows, split
from tests.stream.test_properties import drawn, in_order, strategy_of
from tests.test_accelerators import MEASURES, contiguous, having, table_of, timed, with_gaps

TABLE = events(40_000, [0.1, 0.06, 0.04])


def trained(**options):
    stream = counted("A B{2}", "CONSUME ALL").stream(TABLE.schema, forecast=True, **options)
    stream.push(TABLE[:20_000])
    return stream


def test_without_evidence_the_probability_is_null():
    stream = counted("A B{2}").stream(TABLE.schema, forecast=True)
    assert len(stream.forecast()) == 0
    stream.push(pa.table({"t": [1, 2, 3, 4], "k": [7, 8, 7, 9], "kind": [0, 0, 1, 1]}))
    assert stream.forecast().to_pydict() == {
        "k": [7, 8],
        "opened": [1, 2],
        "variable": ["B", "A"],
        "probability": [None, None],
    }
    assert len(stream.forecast(0.01)) == 0
    stream.close()
    assert stream.forecast().schema.names == ["k", "opened", "variable", "probability"]
    assert len(stream.forecast()) == 0


def test_a_minimum_leaves_the_others_out():
    stream = trained()
    every = stream.forecast().to_pylist()
    likely = [row for row in every if row["probability"] >= 0.3]
    assert 0 < len(likely) < len(every)
    assert stream.forecast(min_probability=0.3).to_pylist() == likely


def test_a_snapshot_has_the_model():
    query, stream = counted("A B{2}", "CONSUME ALL"), trained(on_error="skip", max_ahead=10**6)
    for start in range(20_000, 40_000, 4000):
        restored = query.restore(stream.snapshot())
        for each in (stream, restored):
            each.push(TABLE[start : start + 4000])
        assert restored.forecast() == stream.forecast()
        assert query.restore(stream.snapshot()).forecast() == stream.forecast()
    assert stream.forecast()["probability"].null_count == 0


def test_a_push_that_fails_teaches_nothing():
    text = "PARTITION BY k ORDER BY t MEASURES 1 / (B.t - 30000) AS x PATTERN (A B)"
    query = spectre.compile(f"{text} DEFINE A AS kind = 0, B AS kind = 1 WITHIN 4000 FROM A")
    bad = TABLE.set_column(2, "kind", pa.array(np.where(np.arange(40_000) < 30_000, 0, 1)))
    failed, spared = (query.stream(TABLE.schema, forecast=True) for _ in range(2))
    for stream in (failed, spared):
        stream.push(TABLE[:20_000])
    with pytest.raises(spectre.DataError, match="division by zero"):
        failed.push(bad[20_000:])
    for stream in (failed, spared):
        stream.push(TABLE[20_000:29_000])
    assert failed.forecast() == spared.forecast()


@pytest.mark.parametrize("clauses", [with_gaps, contiguous, timed, having])
@pytest.mark.parametrize("seed", seeds(25))
def test_forecasts_change_no_match(clauses, seed):
    rng = random.Random(seed)
    keys = rng.choice(["PARTITION BY part", "PARTITION BY name", ""])
    query, table = (
        spectre.compile(f"{keys} ORDER BY id {MEASURES} {clauses(rng)}"),
        table_of(rng, 600),
    )
    options = {
        "on_error": "skip",
        "late": rng.choice(["error", "repair"]),
        "lateness": rng.choice([0, 9]),
    }
    plain = query.stream(table.schema, **options)
    stream = query.stream(table.schema, forecast=["kind", "x"], **options)
    for batch in table.to_batches(rng.choice([7, 150])):
        assert stream.push(batch) == plain.push(batch)
        assert all(p is None or 0 <= p <= 1 for p in stream.forecast()["probability"].to_pylist())
    assert stream.close() == plain.close()
    assert stream.take_skipped()["row"] == plain.take_skipped()["row"]


@pytest.mark.parametrize(
    ("forecast", "message"),
    [(["kynd"], "did you mean"), (3, "list of column names"), (["tags"], "plain values")],
)
def test_wrong_columns_are_refused(forecast, message):
    schema = TABLE.schema.append(pa.field("tags", pa.list_(pa.string())))
    with pytest.raises(spectre.QueryError, match=f"(?i){message}"):
        counted("A B").stream(schema, forecast=forecast)


def test_other_refusals():
    with pytest.raises(spectre.QueryError, match="forecast=True"):
        counted("A B").stream(TABLE.schema).forecast()
    with pytest.raises(spectre.QueryError, match="from 0 to 1"):
        trained().forecast(80)


def test_a_retuned_query_goes_on_forecasting():
    rest = "DEFINE A AS kind = 0, B AS kind = 2 WITHIN 24 EVENTS FROM A CONSUME ALL"
    query, old = spectre.compile(f"{HEAD} PATTERN (A B{{2}}) {rest}"), trained()
    before = old.forecast()
    stream = query.restore(old.snapshot(), retune=True)
    assert bag(stream.forecast().to_pylist()) == bag(before.to_pylist())
    stream.push(TABLE[20_000:])
    after = query.restore(stream.snapshot()).forecast()
    assert len(after) > 0 and after["probability"].null_count == 0


@pytest.mark.parametrize("seed", seeds(40))
def test_any_query_forecasts_and_gives_the_batch_result(seed):
    case, query, rng = drawn(21, seed)
    table, rows = in_order(query, case.table), []
    if (expected := batch_rows(query, table)) is None:
        return
    stream = query.stream(table.schema, forecast=["id"], **strategy_of(rng))
    for batch in split(rng, table):
        rows += stream.push(batch).to_pylist()
        before = stream.forecast()
        if rng.maybe(0.1):
            stream = query.restore(stream.snapshot())
            assert bag(stream.forecast().to_pylist()) == bag(before.to_pylist()), case
    assert bag(rows + stream.close().to_pylist()) == bag(expected), case
