"""Delta tables. What `deltalake` cannot write is added to the log as the protocol describes it."""

import json
import struct
import uuid
import zlib
from datetime import date, datetime, timezone
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pyroaring import BitMap64

from spectre import DataError
from spectre.files.formats import columnar
from tests.lake.tables import RISES, changed_delta, events, printed, rises, write_parquet
from tests.spark.simulation import SimulatedCluster


def commit(*actions):
    Path("t/_delta_log").mkdir(parents=True, exist_ok=True)
    version = len(list(Path("t/_delta_log").glob("*.json")))
    Path(f"t/_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def protocol(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}


def column(name, type_, number=None):
    marks = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"c{number}"}
    return {"name": name, "type": type_, "nullable": True, "metadata": marks if number else {}}


def record(*fields):
    return {"type": "struct", "fields": fields}


def metadata(*fields, partitions=(), **configuration):
    described = {"schemaString": json.dumps(record(*fields)), "partitionColumns": partitions}
    format_ = {"provider": "parquet", "options": {}}
    return {"metaData": {"id": "t", "format": format_, "configuration": configuration} | described}


def add(path, table, values=None, deleted=(), time=0, **options):
    write_parquet(Path("t", path), table, **options)
    action = {
        "path": path.replace(" ", "%20"),
        "partitionValues": values or {},
        "size": Path("t", path).stat().st_size,
        "modificationTime": time,
        "dataChange": True,
        "stats": json.dumps({"numRecords": len(table)}),
    }
    if deleted:
        vector = struct.pack("<i", 1681511377) + BitMap64(deleted).serialize()
        file = Path(f"t/deletion_vector_{uuid.uuid4()}.bin").absolute()
        framed = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
        file.write_bytes(b"\1" + framed)
        place = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1}
        action["deletionVector"] = place | {"sizeInBytes": len(vector), "cardinality": len(deleted)}
    return {"add": action}


def test_an_overwrite_leaves_only_the_new_rows(read):
    write_deltalake("t", events(range(3)))
    write_deltalake("t", events(range(3, 6)), mode="overwrite")
    assert read("t") == events(range(3, 6))


@pytest.mark.parametrize("partitions", [None, ["k"]])
def test_the_matches_are_those_of_the_current_rows(run, partitions):
    current = changed_delta("t 100%", partition_by=partitions)
    DeltaTable("t 100%").create_checkpoint()
    assert printed(run("t 100%", "--format", "jsonl")) == rises(current)
    assert SimulatedCluster().match_files(RISES, "t 100%")[0].to_pylist() == rises(current)
    assert "Input: 25 rows" in run("t 100%", name="explain").stdout


def test_files_come_in_the_order_in_which_they_were_written(read):
    files = [add(f"{x}.parquet", pa.table({"n": [n]}), time=n // 2) for n, x in enumerate("cdab")]
    commit(protocol(), metadata(column("n", "long")), *files[::-1])
    assert read("t")["n"].to_pylist() == [0, 1, 2, 3]
    found, stats = SimulatedCluster().match_files("ORDER BY n MEASURES n AS n PATTERN (A)", "t")
    assert found["n"].to_pylist() == [0, 1, 2, 3]
    assert stats.route.startswith("read in place")


def test_deletion_vectors(read, run, monkeypatch):
    monkeypatch.setattr(columnar, "BATCH_SIZE", 4)
    deleted = [0, 3, 4, 5, 6, 7, 12]
    commit(
        protocol("deletionVectors"),
        metadata(column("t", "long"), column("v", "long"), column("k", "string")),
        add("a b.parquet", events(range(20)), deleted=deleted, row_group_size=10),
        add("c.parquet", events(range(20, 22)), deleted=[0, 1]),
        add("d.parquet", events(range(22, 25))),
    )
    current = events(t for t in range(25) if t not in (*deleted, 20, 21))
    by_the_library = QueryBuilder().register("t", DeltaTable("t")).execute("SELECT t FROM t")
    assert sorted(pa.table(by_the_library)["t"].to_pylist()) == current["t"].to_pylist()
    assert read("t") == current
    assert SimulatedCluster().match_files(RISES, "t")[0].to_pylist() == rises(current)
    failed = run("t", query="MEASURES 1 / (t - 8) AS x PATTERN (A)")
    assert "t/a b.parquet, row 9: division by zero" in failed.stderr


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_follows_renames_and_drops_at_any_depth(read, mode):
    def stored(number, type_):
        name = f"c{number}" if mode == "name" else f"x{number}"
        return pa.field(name, type_, metadata={"PARQUET:field_id": str(number)})

    inner = pa.struct([stored(4, pa.int64()), stored(5, pa.int64())])
    schema = pa.schema([stored(1, pa.int64()), stored(2, pa.int64()), stored(3, pa.list_(inner))])
    old = pa.table([[1, 2, 3], [7, 8, 9], [[(4, 5), None], None, []]], schema=schema)
    item = record(column("new", "long", 8), column("renamed", "long", 5))
    fields = [
        column("c1", "long", 2),
        column("again", "long", 6),
        column("items", {"type": "array", "elementType": item, "containsNull": True}, 3),
        column("day", "date", 7),
    ]
    commit(
        protocol("columnMapping"),
        metadata(*fields, partitions=["day"], **{"delta.columnMapping.mode": mode}),
        add("x7/a.parquet", old, {"c7": "2025-03-04"}),
    )
    assert read("t").to_pydict() == {
        "c1": [7, 8, 9],
        "again": [None] * 3,
        "items": [[{"new": None, "renamed": 5}, None], None, []],
        "day": [date(2025, 3, 4)] * 3,
    }
    found, _ = SimulatedCluster().match_files("MEASURES c1 AS n PATTERN (A)", "t")
    assert found["n"].to_pylist() == [7, 8, 9]


def test_columns_have_the_types_of_the_table_and_not_of_its_files(read, notes):
    far = datetime(9999, 12, 31)
    pairs = pa.map_(pa.string(), pa.struct([("x", pa.int32())]))
    old = {
        "N": pa.array([1, 2], pa.int32()),
        "at": [far, None],
        "m": pa.array([None, [("a", {"x": 1}), ("b", None)]], pairs),
    }
    value = record(column("x", "long"), column("y", "string"))
    map_ = {"type": "map", "keyType": "string", "valueType": value, "valueContainsNull": True}
    types = {"n": "long", "at": "timestamp", "m": map_, "added": "double", "code": "string"}
    commit(
        protocol("typeWidening"),
        metadata(*map(column, types, types.values()), partitions=["code"]),
        add("code=7/a.parquet", pa.table(old), {"code": "7"}, use_deprecated_int96_timestamps=True),
    )
    table = read("t")
    assert table.to_pydict() == {
        "n": [1, 2],
        "at": [far.replace(tzinfo=timezone.utc), None],
        "m": [None, [("a", {"x": 1, "y": None}), ("b", None)]],
        "added": [None, None],
        "code": ["7", "7"],
    }
    assert (table["n"].type, table["added"].type, notes) == (pa.int64(), pa.float64(), [])


def test_a_table_without_rows_has_no_matches(run):
    write_deltalake("t", events(range(3)))
    DeltaTable("t").delete()
    assert run("t").stdout == "a,b,k\n"
    assert SimulatedCluster().match_files(RISES, "t")[0].num_rows == 0


def test_what_cannot_be_read_rightly_is_refused(read):
    by_id = metadata(column("n", "long", 1), **{"delta.columnMapping.mode": "id"})
    commit(protocol("columnMapping"), by_id, add("a.parquet", pa.table({"c1": [1]})))
    with pytest.raises(DataError, match=r"a\.parquet: its table finds columns by their ids"):
        read("t")
    Path("t/a.parquet").unlink()
    with pytest.raises(DataError, match=r"a\.parquet: cannot be read: .*No such file"):
        read("t")
    commit(protocol("columnMapping", "rowsInReverse"))
    with pytest.raises(DataError, match=r"^t: this Delta table cannot be read: .*rowsInReverse"):
        read("t")
