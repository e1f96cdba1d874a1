"""Parquet with a filter, in any order of files, and straight into buckets. No Spark runs."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.engine.narrowing.row_tests import column_value
from spectre.files.finding.locations import LocalPath
from spectre.files.formats.base import PlainParquet
from spectre.files.storage import Stored
from spectre.language.expressions import Constant, Kind
from spectre.older import add_note
from spectre.spark.blocks.hashing import quick_hashes
from spectre.spark.input.parquet.reading import Where
from spectre.spark.input.parquet.table import ParquetTable
from tests.generators import random_case, seeds
from tests.generators.chance import Chance
from tests.spark.simulation import SimulatedCluster, assert_same, outcome, split, tiny_sizes
from tests.spark.test_routes import PAIRS, SMALL, UNBOUNDED, events

KEPT = Where(
    pa.schema({"kept": pa.bool_()}), column_value("kept", pa.bool_()), Constant(Kind.BOOL, False)
)


def scan(folder, parts, order, group_rows, where=None):
    """The files in the order that Spark might give them, and the rows that it would give."""
    for number, part in enumerate(parts):
        pq.write_table(part, folder / f"{number}.parquet", row_group_size=group_rows)
    paths = [str(folder / f"{number}.parquet") for number in order]
    files = [PlainParquet(Stored(path, LocalPath.of(path)), "us") for path in paths]
    rows = pa.concat_tables(map(pq.read_table, paths))
    rows = rows.filter(rows["kept"]).drop_columns("kept") if where else rows
    return ParquetTable.of(files)._replace(where=where, is_by_size=True), rows


def random_mask(rng, rows):
    """With long stretches that are all dropped, and all kept."""
    mask = []
    while len(mask) < rows:
        share = rng.pick(0, 0.1, 0.7, 0.7, 1)
        mask += [rng.maybe(share) for _ in range(rng.randint(1, 60))]
    return pa.array(mask[:rows])


@pytest.mark.parametrize("keyed", [False, True])
def test_a_filtered_scan_gives_the_result_of_one_process(tmp_path, keyed):
    routes = Counter()
    for seed in seeds(12 if keyed else 30):
        rng = Chance(f"scan {keyed} {seed}")
        case = random_case(7_000_000 + seed, plain_layout=True, partitioned=keyed, ordered=True)
        query = spectre.compile(case.sql, params=case.params, limits={"search_steps": 2_000_000})
        parts = split(rng, case.table.append_column("kept", random_mask(rng, len(case.table))), 4)
        order = rng.sample(range(len(parts)), len(parts))
        table, rows = scan(tmp_path, parts, order, rng.pick(7, 40, 1000), KEPT)
        sizes = replace(tiny_sizes(rng), most_range=rng.pick(20, 1000, 1000))
        cluster, ranges = SimulatedCluster(3, rng.maybe(0.5)), rng.pick(None, 2, 3, 8, 30)
        try:
            expected = outcome(lambda: query.run(rows, workers=1))  # noqa: B023
        except spectre.LimitError:
            continue
        found = outcome(lambda: cluster.match_parquet(query, table, rows.schema, ranges, sizes))  # noqa: B023
        if isinstance(found, tuple):
            found, stats = found
            assert stats.events == len(rows)
            routes[stats.route.partition(",")[0]] += 1
        try:
            assert_same(found, expected, case.partition_by)
        except AssertionError as error:
            add_note(error, f"seed {seed}, passes {cluster.titles}\n{case.sql}")
            raise
    assert routes["read" if keyed else "read in place"] >= 5, routes


@pytest.mark.parametrize("sql", [PAIRS, UNBOUNDED])
@pytest.mark.parametrize(("cut", "is_in_place"), [(900, True), (901, False)])
def test_files_change_places_only_where_no_rows_tie_across_them(tmp_path, sql, cut, is_in_place):
    table, rows = scan(tmp_path, [events()[:cut], events()[cut:]], [1, 0], 250)
    matches, stats = SimulatedCluster().match_parquet(sql, table, rows.schema, 3, SMALL)
    assert matches == spectre.compile(sql).run(rows)
    assert stats.route.startswith("read in place") == is_in_place


@pytest.mark.parametrize("keys", ["", "PARTITION BY v"])
def test_an_error_names_its_row_among_those_that_the_filter_keeps(tmp_path, keys):
    table, rows = scan(tmp_path, [events(kept=np.arange(2000) % 2 == 0)], [0], 250, KEPT)
    sql = f"{keys} ORDER BY t MEASURES 1 / (id - 1234) AS x PATTERN (A)"
    with pytest.raises(spectre.DataError, match=r"^row 618: division by zero"):
        SimulatedCluster().match_parquet(sql, table, rows.schema, 3, SMALL)


@pytest.mark.parametrize(
    ("hot", "passes"),
    [
        (slice(0), ["match buckets of keys"]),
        (slice(100, None), ["read the files"]),
        # The sample misses this one, and its bucket gives up.
        (slice(800, 1000), ["match buckets of keys", "read the files"]),
    ],
)
def test_keys_go_straight_to_their_buckets_unless_one_is_hot(tmp_path, hot, passes):
    keys = np.arange(2000) % 97
    keys[hot] = 0
    table, rows = scan(tmp_path, [events(k=keys)], [0], 200)
    sql, cluster = f"PARTITION BY k {PAIRS}", SimulatedCluster()
    sizes = replace(SMALL, task_rows=45)
    matches, _ = cluster.match_parquet(sql, table, rows.schema, None, sizes)
    assert_same(matches, spectre.compile(sql).run(rows), ["k"])
    assert cluster.titles[: len(passes)] == passes
    assert (len(cluster.titles) == 1) == (hot.stop == 0)


@pytest.mark.parametrize("form", ["{}", "user-{:09}", "https://shop.example/{}/cart", "{:>200}"])
def test_texts_spread_evenly_and_hash_alike_wherever_they_lie(form):
    texts = pa.array([None, "", *map(form.format, range(4000))])
    hashes = quick_hashes([pa.chunked_array([texts])], len(texts))
    assert np.bincount((hashes % np.uint64(8)).astype(int)).max() < 1.2 * 4000 / 8
    for rows in (slice(0, 1), slice(1, 2), slice(7, 12), slice(3000, None)):
        assert (
            quick_hashes([pa.chunked_array([texts[rows]])], len(hashes[rows])) == hashes[rows]
        ).all()
