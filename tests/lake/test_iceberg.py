"""Iceberg tables. Delete files, which `pyiceberg` cannot write, follow the specification."""

import json
import shutil
import struct
import uuid
import zlib
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType
from pyroaring import BitMap64

from spectre import DataError
from tests.lake.tables import RISES, events, overwritten_iceberg, printed, rises, write_parquet
from tests.spark.simulation import SimulatedCluster

pytestmark = pytest.mark.filterwarnings("ignore:.*without asking the catalog")


def register(table, path, content=DataFileContent.DATA, format_=FileFormat.PARQUET, partition=()):
    file = DataFile.from_args(
        content=content,
        file_path=str(Path(path).absolute()),
        file_format=format_,
        partition=Record(*partition),
        record_count=1,
        file_size_in_bytes=1,
    )
    file.spec_id = table.spec().spec_id
    with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)


def puffin(data_file, rows):
    vector = bytes.fromhex("d1d33964") + BitMap64(rows).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    described = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": 1, "sequence-number": 1}
    place = {"offset": 4, "length": len(blob), "properties": {"referenced-data-file": data_file}}
    footer = json.dumps({"blobs": [described | place]}).encode()
    return b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"


def test_the_matches_are_those_of_the_current_rows(catalog, run, read):
    table, current = overwritten_iceberg(catalog)
    for path in ("db/t", table.metadata_location):
        assert read(path) == current
        assert printed(run(path, "--format", "jsonl")) == rises(current)
        assert SimulatedCluster().match_files(RISES, path)[0].to_pylist() == rises(current)
    assert "without asking the catalog" in run("db/t").stderr


def test_a_metadata_file_gives_its_own_version(catalog, read):
    overwritten_iceberg(catalog)
    empty, first, *_ = sorted(map(str, Path("db/t/metadata").glob("*.json")))
    assert read(empty) == events([0])[:0]
    assert read(first, first) == events(range(10))
    with pytest.raises(DataError, match="several versions of this table"):
        read(first, "db/t")


def test_files_come_in_the_order_of_their_commits(catalog, read):
    table = catalog.create_table("db.t", events([0]).schema)
    for t in range(6):
        table.append(events([t]))
    assert read("db/t") == events(range(6))


def test_deletes_by_position_and_deletion_vectors(catalog, read):
    table = catalog.create_table("db.t", events([0]).schema)
    table.append(events(range(10)))
    table.append(events(range(10, 20)))
    paths = [task.file.file_path for task in table.scan().plan_files()]
    first, second = sorted(paths, key=lambda path: pq.read_table(path)["t"][0].as_py())
    deletes = pa.table({"file_path": [first, first, second], "pos": [0, 9, 2]})
    write_parquet("deletes.parquet", deletes)
    register(table, "deletes.parquet", DataFileContent.POSITION_DELETES)
    Path("vector.puffin").write_bytes(puffin(second, [2, 5]))
    register(table, "vector.puffin", DataFileContent.POSITION_DELETES, FileFormat.PUFFIN)
    current = events(t for t in range(20) if t not in (0, 9, 12, 15))
    assert read("db/t") == current == table.scan().to_arrow().cast(current.schema).sort_by("t")
    assert SimulatedCluster().match_files(RISES, "db/t")[0].to_pylist() == rises(current)


def test_the_schema_evolves_by_field_ids(catalog, read):
    old = pa.table({"a": pa.array([1], pa.int32()), "b": ["x"], "c": [2], "s": [{"p": 3, "q": 4}]})
    table = catalog.create_table("db.t", old.schema)
    table.append(old)
    with table.update_schema() as change:
        change.update_column("a", LongType()).delete_column("b").delete_column("s.p")
    with table.update_schema() as change:
        change.rename_column("c", "b").rename_column("s.q", "p")
    with table.update_schema() as change:
        change.add_column("c", StringType()).add_column("d", LongType(), default_value=9)
    new = {"a": 2**40, "b": 5, "s": None, "c": "y", "d": None}
    table.append(pa.Table.from_pylist([new], table.schema().as_arrow()))
    assert read("db/t").to_pylist() == [{"a": 1, "b": 2, "s": {"p": 4}, "c": None, "d": 9}, new]
    found, _ = SimulatedCluster().match_files("MEASURES b AS b PATTERN (A)", "db/t")
    assert found["b"].to_pylist() == [2, 5]


def test_files_from_outside_have_no_ids_and_may_lack_partition_columns(catalog, read):
    table = catalog.create_table("db.t", pa.schema([("n", pa.int64()), ("day", pa.date32())]))
    with table.update_spec() as change:
        change.add_identity("day")
    write_parquet("hive/a.parquet", pa.table({"n": [1, 2]}))
    register(table, "hive/a.parquet", partition=[1])
    with pytest.raises(DataError, match="finds columns by their ids"):
        read("db/t")
    with table.transaction() as change:
        mapping = table.schema().name_mapping.model_dump_json()
        change.set_properties({"schema.name-mapping.default": mapping})
    with table.update_schema() as change:
        change.rename_column("n", "m")
    assert read("db/t").to_pydict() == {"m": [1, 2], "day": [date(1970, 1, 2)] * 2}


@pytest.mark.parametrize(
    ("content", "format_", "cause"),
    [
        (DataFileContent.EQUALITY_DELETES, FileFormat.PARQUET, "equality deletes"),
        (DataFileContent.DATA, FileFormat.AVRO, "AVRO files"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(catalog, read, content, format_, cause):
    register(overwritten_iceberg(catalog)[0], "other", content, format_)
    with pytest.raises(DataError, match=f"^db/t: this Iceberg table cannot be read: .*{cause}"):
        read("db/t")


def test_a_folder_that_leaves_the_version_open_is_refused(catalog, read):
    table, current = overwritten_iceberg(catalog)
    first = next(Path("db/t/metadata").glob("00001-*"))
    shutil.copy(first, f"db/t/metadata/00001-{uuid.uuid4()}.metadata.json")
    assert read("db/t") == current
    rival = shutil.copy(first, f"db/t/metadata/00003-{uuid.uuid4()}.metadata.json")
    with pytest.raises(DataError, match="name the metadata file"):
        read("db/t")
    Path(rival).unlink()
    catalog.drop_table("db.t")
    table = catalog.create_table("db.t", current.schema)
    with pytest.raises(DataError, match="name the metadata file"):
        read("db/t")
    assert read(table.metadata_location).num_rows == 0
