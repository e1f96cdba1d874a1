"""A WHERE before the clause, against the reference interpreter on the rows that it keeps."""

from dataclasses import replace

import pyarrow as pa
import pytest

import spectre
from tests.generators import random_case, seeds
from tests.generators.chance import Chance
from tests.generators.runs import runs_for
from tests.reference import BudgetError
from tests.reference.comparison import ERROR
from tests.stream.feeding import bag, feed, split


def filtered(case):
    """The case with a WHERE, and what it must give."""
    rows = [
        case.table[at : at + 1]
        for at, v in enumerate(case.table["v"].to_pylist())
        if v not in (3, None)
    ]
    kept = replace(case, table=pa.concat_tables([case.table[:0], *rows]))
    try:
        expected = kept.expected()
    except BudgetError:
        return filtered(replace(case, table=case.table[: len(case.table) // 4]))
    clause = case.sql.partition("MATCH_RECOGNIZE")[2] or f"({case.sql}\n)"
    source = "(SELECT * FROM events WHERE v <> 3)"
    return replace(case, sql=f"SELECT * FROM {source} MATCH_RECOGNIZE {clause}"), expected


@pytest.mark.parametrize("seed", seeds(40))
def test_in_a_batch(seed):
    case = random_case(5_000_000 + seed, failing=seed % 3 == 1, clocked=seed % 3 == 2)
    case, expected = filtered(case.with_random_as_of() if seed % 3 == 2 else case)
    assert [run.fault(case, expected) for run in runs_for(seed)[:2]] == [None, None], case


@pytest.mark.parametrize("seed", seeds(30))
def test_in_a_stream(seed):
    case = random_case(6_000_000 + seed, clocked=True, plain_layout=True)
    case, expected = filtered(replace(case, table=case.table.sort_by(case.clock)))
    if expected == ERROR:
        pytest.skip("the query fails on these rows")
    query = spectre.compile(case.sql, params=case.params)
    batches = split(Chance(seed), case.table)
    streamed = feed(query, query.stream(case.table.schema), batches, restores=lambda: True)
    assert bag(streamed) == bag(query.run(case.table).to_pylist()), case
