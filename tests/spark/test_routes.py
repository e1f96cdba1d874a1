"""Which route an input takes, and the traps on each. The cluster is simulated."""

import math
import os
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spectre
from spectre.query import compiled_of
from spectre.spark.blocks.ordering import Ordering
from spectre.spark.blocks.partition import Block, OrderedPartition
from spectre.spark.job import Job, Sizes
from spectre.spark.ranges.cutting import cut_partition
from spectre.spark.ranges.segments import Runner
from tests.spark.simulation import SimulatedCluster, assert_same

SMALL = Sizes(block=100, task_rows=300, least_range=10, warm_up=20, first_segment=30, segment=120)
PAIRS = """ORDER BY t MEASURES A.id AS a, B.id AS b, MATCH_NUMBER() AS m
PATTERN (A B) DEFINE A AS v < 3, B AS v > 7 WITHIN 50 EVENTS FROM A CONSUME ALL"""
UNBOUNDED = "ORDER BY t MEASURES A.id AS a, COUNT(*) AS n PATTERN (A B+) DEFINE B AS v > PREV(v)"


def events(rows=2000, **columns):
    random = np.random.default_rng(0)
    ids = np.arange(rows)
    return pa.table({"id": ids, "t": ids // 3, "v": random.integers(10, size=rows), **columns})


def check(sql, table, ranges, keys=()):
    query, cluster = spectre.compile(sql), SimulatedCluster()
    matches, stats = cluster.match(query, [table[:700], table[700:]], ranges, SMALL)
    assert_same(matches, query.run(table), keys)
    assert matches.num_rows > 0
    return stats


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([0.0, -0.0, math.nan, -math.nan, None, 1.5, math.inf]),
        pa.array([0.0, -0.0, math.nan, None], pa.float32()),
        pa.array(["", None, "a", "A", "a ", "é", "a key that is longer than a word"]),
        pa.array(["plumless", "plumless", "plumless", "buckeroo"]),  # These have the same CRC.
        pa.array([b"\xff", b"\x00", b"", None]),
        pa.array([Decimal("1.50"), Decimal(0), Decimal("-1e20"), None]),
        pa.array([2**64 - 1, 0, None], pa.uint64()),
        pa.array([1, 0, None], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([True, False, None]),
        pa.array(["x", "y", None]).dictionary_encode(),
        pa.nulls(1),
    ],
    ids=lambda keys: str(keys.type),
)
def test_keys_are_grouped_and_ordered_as_in_one_process(keys):
    table = events(k=keys.take(np.random.default_rng(1).integers(len(keys), size=2000)))
    check(f"PARTITION BY k {PAIRS}", table, 16, ["k"])
    check(PAIRS.replace("BY t", "BY k DESC NULLS FIRST"), table, 5)


def test_a_hot_key_is_cut_into_ranges_and_the_others_go_to_buckets():
    random = np.random.default_rng(2)
    keys = np.where(random.random(2000) < 0.9, 0, random.integers(1, 9, size=2000))
    stats = check(f"PARTITION BY k {PAIRS}", events(k=keys), 10, ["k"])
    assert (stats.ranges, stats.buckets) == (10, 1)


def test_many_keys_spread_evenly_over_the_buckets():
    table = events(k=np.arange(2000) * 1024)
    query = compiled_of(spectre.compile(f"PARTITION BY k {PAIRS}"))
    ordering = Ordering(query.engine(table.schema).plan)
    buckets = ordering.hashes(ordering.keys(table, np.arange(2000))) % 8
    assert np.bincount(buckets.astype(int)).max() < 1.3 * 2000 / 8


def test_ranges_are_even_although_every_row_ties():
    table = events().set_column(1, "t", [np.zeros(2000, int)])
    assert check(PAIRS, table, 8).ranges == 8
    job = Job(spectre.compile(PAIRS), table.schema, ranges=8, sizes=SMALL)
    cut = cut_partition(job, OrderedPartition([Block(1990), Block(10)]), 1, 2)
    assert {sum(len(cut.segments[segment]) for segment in segments) for segments in cut.ranges} == {
        250
    }


def test_blocks_that_are_in_order_among_themselves_need_no_sort():
    table, cluster = events(), SimulatedCluster()
    matches, _ = cluster.match(PAIRS, [table[900:], table[:900]], 3, SMALL)
    assert matches == spectre.compile(PAIRS).run(table)
    assert "sort the partition" not in cluster.titles


def test_a_rerun_stops_where_it_meets_the_first_run(monkeypatch):
    segments, prepare = [], Runner._prepare
    monkeypatch.setattr(Runner, "_prepare", lambda *a: segments.append(len(a[1])) or prepare(*a))
    # Triples are out of step until the 9 at row 1050, after which every run is alike.
    table = events(v=np.where(np.arange(2000) % 1050 == 0, 9, 0))
    sql = "ORDER BY t MEASURES A.id AS a PATTERN (A B{2}) DEFINE A AS v < 9, B AS v = A.v"
    stats = check(sql, table, 2)
    assert stats.ranges_repaired == 1
    assert 2000 < sum(segments) <= 2000 + 20 + 30 + 120


def test_an_error_that_only_a_wrong_guess_meets_is_not_raised():
    # In the true run, matches start at even rows only.
    table = events(2002, v=1 - np.arange(2002) % 2)
    stats = check("ORDER BY t MEASURES A.id AS a PATTERN (A B) DEFINE A AS 1 / v = 1", table, 2)
    assert stats.ranges_repaired == 1


@pytest.mark.parametrize("sql", [PAIRS, UNBOUNDED, f"PARTITION BY v {PAIRS}"])
@pytest.mark.parametrize("order", ["t", "t DESC"])
def test_an_error_names_its_row_of_the_input(sql, order):
    sql = sql.replace("BY t", f"BY {order}").replace("DEFINE", "DEFINE Z AS 1 / (id - 1234) = 7,")
    sql = sql.replace("PATTERN (", "AFTER MATCH SKIP TO NEXT ROW PATTERN (Z | ")
    with pytest.raises(spectre.DataError, match=r"^row 1235: division by zero"):
        SimulatedCluster().match(sql.partition("FROM A")[0], [events()], 4, SMALL)


@pytest.mark.parametrize("fault", [None, math.nan])
@pytest.mark.parametrize("nulls", ["FIRST", "LAST"])
def test_a_time_that_cannot_be_measured_is_an_error(fault, nulls):
    table = events(t=[*map(float, range(1700)), *[fault] * 300])
    sql = PAIRS.replace("50 EVENTS", "50").replace("BY t", f"BY t NULLS {nulls}")
    with pytest.raises(spectre.DataError, match="cannot be measured on N"):
        SimulatedCluster().match(sql, [table], 7, SMALL)


@pytest.mark.parametrize("sql", [PAIRS, UNBOUNDED])
@pytest.mark.parametrize("swapped", [None, 0, 999, 1998])
def test_the_order_of_parquet_is_verified_row_by_row(tmp_path, sql, swapped):
    order = np.arange(2000)
    if swapped is not None:
        order[swapped : swapped + 2] = swapped + 1, swapped
    table = events(t=order)
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=250, write_statistics=False)
    matches, stats = SimulatedCluster().match_files(sql, tmp_path, 2, SMALL)
    assert matches == spectre.compile(sql).run(table)
    # An uncut run sorts each batch by itself, and row 999 ends one.
    is_in_place = swapped is None or (sql == UNBOUNDED and swapped != 999)
    assert stats.route.startswith("read in place") == is_in_place


@pytest.mark.parametrize("within", ["", "WITHIN 5 EVENTS"])
def test_an_error_that_only_disorder_causes_is_not_raised(tmp_path, within):
    # In order, the 7s are not neighbours. That shows only in the last row.
    table = events(t=[0, *range(2, 2000), 1], v=[7, 7, *range(8, 2006)])
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=250, write_statistics=False)
    sql = f"ORDER BY t MEASURES 1 / (B.v - A.v) AS x PATTERN (A B+?) {within}"
    assert SimulatedCluster().match_files(sql, tmp_path, 2, SMALL)[0] == spectre.compile(sql).run(
        table
    )


def test_uris_name_files_folders_and_patterns(tmp_path):
    table = events(name=["a", "b"] * 1000)
    (tmp_path / "day=2").mkdir()
    pq.write_table(table[:900].drop_columns("name"), tmp_path / "a.parquet")
    pq.write_table(table[900:], tmp_path / "day=2" / "b.parquet")
    (tmp_path / "_SUCCESS").touch()
    sql = PAIRS.replace("MEASURES", "MEASURES A.name AS name,")
    expected = spectre.compile(sql).run(
        table.set_column(3, "name", [[None] * 900 + ["a", "b"] * 550])
    )
    uri = tmp_path.as_uri()
    for paths in (uri, [f"{uri}/day=*", f"{uri}/a.parquet"], f"{uri}/*"):
        assert SimulatedCluster().match_files(sql, paths, 3, SMALL)[0] == expected
    with pytest.raises(spectre.DataError, match=r"\*\.csv: no file matches this pattern"):
        SimulatedCluster().match_files(sql, f"{uri}/*.csv")
    with pytest.raises(spectre.DataError, match=r"b\.parquet, row 335: division by zero"):
        SimulatedCluster().match_files("MEASURES 1 / (id - 1234) AS x PATTERN (A)", uri, 3, SMALL)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: pq.write_table(events(10), path), "changed while the query ran"),
        (os.remove, "no such file; the driver and every executor"),
        (lambda path: path.write_bytes(b"PAR1"), "cannot be read"),
    ],
)
def test_a_file_that_changes_between_passes_is_named(tmp_path, damage, message):
    class Meddling(SimulatedCluster):
        def run(self, *arguments):
            damage(tmp_path / "a.parquet")
            return super().run(*arguments)

    pq.write_table(events(), tmp_path / "a.parquet")
    with pytest.raises(spectre.DataError, match=rf"a\.parquet: .*{message}"):
        Meddling().match_files(PAIRS, tmp_path)


def test_explain_tells_the_route():
    def explained(sql):
        return spectre.compile(sql).explain(events().schema)

    assert "unbounded, so the input passes through one task" in explained(UNBOUNDED)
    assert "repaired on the condition bitmaps" in explained(PAIRS)
    assert "a hot key is cut into overlapping ranges" in explained(f"PARTITION BY v {PAIRS}")


def test_a_bucket_of_long_keys_is_grouped_on_several_workers():
    keys = pa.array([f"a long key, number {n}" for n in range(50)]).take(np.arange(300_000) % 50)
    sql = "PARTITION BY k MEASURES COUNT(*) AS n PATTERN (A+)"
    matches, _ = SimulatedCluster().match(sql, [pa.table({"k": keys})], 1, workers=2)
    assert matches["n"].to_pylist() == [6000] * 50
