"""The protocol against a run in one process, on generated queries and synthetic tables."""

from collections import Counter

import pyarrow.parquet as pq
import pytest

import spectre
from spectre.engine.narrowing.usable_rows import usable_rows
from spectre.older import add_note
from spectre.query import compiled_of
from tests.generators import random_case, seeds
from tests.generators.chance import Chance
from tests.generators.tables import shuffled
from tests.spark.simulation import SimulatedCluster, assert_same, outcome, split, tiny_sizes

FAMILIES = {
    "any": ({}, 50),
    "standard": ({"standard": True}, 20),
    "consuming": ({"consuming": True, "windowed": True, "partitioned": False}, 50),
    "keyed": ({"partitioned": True}, 20),
    "failing": ({"failing": True}, 20),
    "shuffled": ({"tie_free": True, "plain_layout": True}, 20),
    "files": ({"plain_layout": True}, 30),
    "as_of": ({"clocked": True}, 40),
    "as_of, consuming": ({"clocked": True, "consuming": True, "partitioned": False}, 30),
    "as_of, failing": ({"clocked": True, "failing": True}, 10),
}
SEARCH_STEPS = {"search_steps": 2_000_000}


def check(family, seed, folder):
    """Gives the passes that the case took."""
    case = random_case(
        5_000_000 + 100_000 * list(FAMILIES).index(family) + seed, **FAMILIES[family][0]
    )
    case = case.with_random_as_of() if family.startswith("as_of") else case
    rng = Chance(f"protocol {family} {seed}")
    query = spectre.compile(case.sql, params=case.params, limits=SEARCH_STEPS)
    table = case.table
    cluster = SimulatedCluster(rng.randint(1, 5), sends_results=rng.maybe(0.5))
    ranges = rng.pick(None, 1, 2, 3, 5, 8, rng.randint(1, 64), 64)
    options = rng.pick({}, {}, {"workers": 2}, {"workers": 2, "strategy": "speculative"})
    options["as_of"] = case.as_of
    if family == "files":
        paths = [folder / f"{number}.parquet" for number in range(rng.randint(1, 3))]
        parts = [*split(rng, table, len(paths)), table[:0], table[:0]]
        for path, part in zip(paths, parts, strict=False):
            pq.write_table(part, path, row_group_size=rng.pick(7, 40, 1000))
        table, run, source = pq.read_table(paths), cluster.match_files, paths
    else:
        run, source = (
            cluster.match,
            split(rng, shuffled(rng, table) if family == "shuffled" else table),
        )
    try:
        expected = outcome(lambda: query.profile(table, workers=1, as_of=case.as_of))
    except spectre.LimitError:
        return []
    found = outcome(lambda: run(query, source, ranges, tiny_sizes(rng), **options))
    if isinstance(expected, tuple) and isinstance(found, tuple):
        # Where unusable rows are dropped, no window opens at them.
        drops = usable_rows(compiled_of(query).engine(table.schema))
        for figure in ("events", "matches", *(() if drops else ["windows"])):
            assert getattr(found[1], figure) == getattr(expected[1], figure), case
        found, expected = found[0], expected[0]
    try:
        assert_same(found, expected, case.partition_by)
    except AssertionError as error:
        add_note(error, f"{family}, {ranges} ranges, passes {cluster.titles}\n{case.sql}")
        raise
    # To find the row of an error, the run is repeated.
    assert len(cluster.titles) <= (16 if isinstance(found, Exception) else 8), cluster.titles
    return cluster.titles


@pytest.mark.parametrize("family", FAMILIES)
def test_any_number_of_ranges_gives_the_result_of_one_process(family, tmp_path):
    passes = Counter()
    for seed in seeds(FAMILIES[family][1]):
        titles = check(family, seed, tmp_path)
        passes.update(titles)
    wanted = {"speculate", "produce"}
    if family == "consuming":
        wanted |= {
            "repair",
            "follow the chain",
            "follow the chain of bitmaps",
            "sort the partition",
        }
    assert wanted <= set(passes)
