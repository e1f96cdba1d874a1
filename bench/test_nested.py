"""A funnel on nested data beside one on flat columns, and a long IN list."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import spectre

FUNNEL = """PARTITION BY who ORDER BY ts MEASURES A.ts AS began, C.ts AS ended
PATTERN (A B C) DEFINE A AS {step} = 'view' AND {is_dear}, B AS {step} = 'cart',
  C AS {step} = 'buy' AND {country} = 'DE' AND {is_dear}
WITHIN 200000 FROM A CONSUME ALL"""
NESTED = {
    "step": "JSON_EXTRACT_SCALAR(body, '$.step')",
    "country": "JSON_EXTRACT_SCALAR(body, '$.geo.country')",
    "is_dear": "ANY_MATCH(items, x -> x.price > 80 AND x.sku <> 's7')",
}
EVENTS = """SELECT (hash(i) % 10000)::BIGINT AS who, i AS ts,
  json_object('id', i, 'step', ['view', 'cart', 'buy'][1 + (hash(i + 1) % 3)::INT],
    'agent', 'a browser',
    'geo', json_object('country', ['DE', 'US'][1 + (hash(i + 2) % 2)::INT]))::VARCHAR AS body,
  [{'sku': 's' || (hash(i + n) % 50), 'price': (hash(i * n) % 100)::BIGINT}
    FOR n IN range(1, 2 + i % 5)] AS items
FROM range(2000000) AS numbers (i)"""
FLATTENED = """SELECT who, ts, found[1] AS step, found[2] AS country,
  len([x FOR x IN items IF x.price > 80 AND x.sku <> 's7']) > 0 AS is_dear
FROM (SELECT *, json_extract_string(body, ['$.step', '$.geo.country']) AS found FROM events)"""


def test_a_funnel_on_nested_data(compare):
    """Synthetic."""
    connection = duckdb.connect()
    events = pa.table(connection.sql(EVENTS))
    connection.register("events", events)
    nested = spectre.compile(FUNNEL.format(**NESTED))
    flat = spectre.compile(FUNNEL.format(**{name: name for name in NESTED}))
    contenders = {
        "nested": lambda: nested.run(events),
        "flattened": lambda: flat.run(pa.table(connection.sql(FLATTENED))),
    }
    ours, theirs = (each().sort_by("began") for each in contenders.values())
    assert ours == theirs and ours.num_rows
    compare(contenders, rounds=9)


@pytest.mark.parametrize("kind", [int, str])
def test_an_in_list_of_a_million_values(benchmark, kind):
    listed = list(map(kind, np.random.default_rng(0).permutation(1_000_000).tolist()))
    events = pa.table({"v": [kind(5), kind(-5)]})
    text = "MEASURES v AS v PATTERN (A) DEFINE A AS v IN :listed"
    matches = benchmark.pedantic(
        lambda: spectre.compile(text, params={"listed": listed}).run(events), rounds=5
    )
    assert len(matches) == 1
