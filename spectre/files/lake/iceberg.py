"""An Iceberg table. `pyiceberg` reads its manifests, and pairs data files with delete files."""

from __future__ import annotations

import gzip
import json
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spectre.files.finding.locations import Location
from spectre.files.lake.projection import Lookup, Projection, Rows, TableField, id_of
from spectre.files.lake.table import Member, Table

if TYPE_CHECKING:
    from pyiceberg.manifest import DataFile
    from pyiceberg.table.metadata import TableMetadata
    from pyiceberg.table.name_mapping import MappedField


def version_of(name: str) -> int | None:
    """Of a metadata file: `v3.metadata.json`, or `00003-UUID.metadata.json` under a catalog."""
    found = re.fullmatch(r"(?:v(\d+)|(\d+)-[\da-f-]{36})(?:\.gz)?\.metadata\.json(?:\.gz)?", name)
    return int(found[1] or found[2]) if found else None


class IcebergTable(Table):
    noun, extra = "Iceberg table", "iceberg"

    def __init__(
        self, folder: Location, note: Callable[[str], None], metadata: Location | None = None
    ) -> None:
        super().__init__(folder, note)
        self._metadata = metadata

    def _read_log(self) -> list[Member]:
        from pyiceberg.table import DataScan
        from pyiceberg.table.metadata import TableMetadataUtil

        from spectre.files.lake.iceberg_io import LocationIO

        metadata = TableMetadataUtil.parse_obj(_load(self._metadata or self._newest()))
        fields, io = _fields(metadata), LocationIO(self.folder)
        snapshot = metadata.current_snapshot()
        added = {
            entry.data_file.file_path: entry.sequence_number or 0
            for manifest in (snapshot.manifests(io) if snapshot else ())
            for entry in manifest.fetch_manifest_entry(io)
        }
        tasks = DataScan(metadata, io).plan_files()  # It refuses deletes by equality.
        deletes, members = cache(self._deletes), []
        for task in sorted(tasks, key=lambda x: (added[x.file.file_path], x.file.file_path)):
            path = task.file.file_path
            if task.file.file_format != "PARQUET":
                raise self._refusal(f"it has {task.file.file_format.name} files, and not Parquet")
            rows = [rows for file in task.delete_files for rows in deletes(file).get(path, ())]
            deleted = np.unique(np.concatenate(rows)) if rows else None
            projection = Projection(fields, dict(_constants(metadata, task.file)), deleted)
            members.append(Member(self.folder.resolve(path), projection))
        return members or [Member(self.folder, Projection(fields, has_file=False))]

    def _newest(self) -> Location:
        """Without a catalog, the highest version is the current one. With one, it should be."""
        folder, versions = self.folder / "metadata", defaultdict[int, list[Location]](list)
        for name in folder.children():
            if (version := version_of(name)) is not None:
                versions[version].append(folder / name)
        newest, *rivals = versions[max(versions)]
        # A commit that lost a race leaves a twin. So does a table that was dropped and made anew.
        twins = [file for files in versions.values() if len(files) > 1 for file in files]
        if rivals or len({_load(file).get("table-uuid") for file in twins}) > 1:
            advice = "name the metadata file that its catalog gives"
            raise self._refusal(f"its folder does not tell which version is current; {advice}")
        if not newest.base_name.startswith("v"):
            self._note(f"{newest.name}: taken as the current version, without asking the catalog")
        return newest

    def _deletes(self, file: DataFile) -> dict[str, list[Rows]]:
        """The rows that a delete file names, by the path of their data file."""
        from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
        from pyiceberg.table.puffin import PuffinFile

        deletes = defaultdict[str, list[Rows]](list)
        with self.folder.resolve(file.file_path).open() as stream:
            if file.file_format == "PUFFIN":
                for vector in deletion_vectors_from_puffin_file(PuffinFile(stream.read())):
                    deletes[vector.referenced_data_file].append(vector.to_vector().to_numpy())
            elif file.file_format == "PARQUET":
                rows = pq.ParquetFile(stream).read(["file_path", "pos"])
                groups = rows.group_by("file_path").aggregate([("pos", "list")])
                for path, own in zip(groups["file_path"], groups["pos_list"], strict=True):
                    deletes[path.as_py()].append(own.values.to_numpy())
            else:
                raise self._refusal(f"it has {file.file_format.name} files, and not Parquet")
        return deletes


def _load(metadata: Location) -> dict[str, Any]:
    with metadata.open() as file:
        content = file.read()
    return dict(json.loads(gzip.decompress(content) if ".gz" in metadata.base_name else content))


def _fields(metadata: TableMetadata) -> list[TableField]:
    from pyiceberg.io.pyarrow import schema_to_pyarrow

    schema, mapping = metadata.schema(), metadata.name_mapping()
    names = dict(_mapped_names(mapping.root if mapping else ()))

    def lookup(field: pa.Field) -> Lookup:
        number = id_of(field)
        assert number is not None
        default = _plain(schema.find_field(number).initial_default)
        return Lookup(number, names.get(number, ()), default)

    return [TableField.of(field, lookup) for field in schema_to_pyarrow(schema)]


def _mapped_names(fields: Iterable[MappedField]) -> Iterator[tuple[int | None, list[str]]]:
    """Files that were added from outside have no field ids."""
    for field in fields:
        yield field.field_id, field.names
        yield from _mapped_names(field.fields)


def _constants(metadata: TableMetadata, file: DataFile) -> Iterator[tuple[str, Any]]:
    """Files that were added from outside may lack the columns by which they are partitioned."""
    from pyiceberg.transforms import IdentityTransform

    columns = {column.field_id: column.name for column in metadata.schema().columns}
    for at, field in enumerate(metadata.specs()[file.spec_id].fields):
        if isinstance(field.transform, IdentityTransform) and field.source_id in columns:
            yield columns[field.source_id], _plain(file.partition[at])


def _plain(value: Any) -> Any:
    return value.bytes if isinstance(value, uuid.UUID) else value
