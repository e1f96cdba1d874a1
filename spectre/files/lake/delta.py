"""A Delta table. `deltalake` replays its log, and decodes its deletion vectors."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa

from spectre.files.finding.locations import Location, ObjectPath
from spectre.files.lake.projection import Lookup, Projection, Rows, TableField
from spectre.files.lake.table import Member, Table

if TYPE_CHECKING:
    import deltalake

# Any other may change what a file's rows mean. A column of variants is refused by its type.
_KNOWN_FEATURES = {
    "columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview",
    "v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview",
}  # fmt: skip


class DeltaTable(Table):
    noun, extra = "Delta table", "delta"

    def _read_log(self) -> list[Member]:
        import deltalake

        folder = self.folder.real()
        uri = f"{folder.store.name}/" if isinstance(folder, ObjectPath) else "file://"
        log = deltalake.DeltaTable(
            uri + quote(os.fsencode(folder.key)), storage_options=self._storage_options()
        )
        if unknown := set(log.protocol().reader_features or ()) - _KNOWN_FEATURES:
            raise self._refusal(f"it uses the feature {', '.join(sorted(unknown))}")
        metadata = log.metadata()
        mode = metadata.configuration.get("delta.columnMapping.mode", "none")
        schema = pa.schema(log.schema().to_arrow())
        fields = [TableField.of(field, partial(_lookup, mode)) for field in schema]
        added = pa.table(log.get_add_actions())
        if not added.num_rows:
            return [Member(self.folder, Projection(fields, has_file=False))]
        used = {"path", "modification_time", "partition"} & set(added.column_names)
        actions = added.select(sorted(used)).to_pylist()
        deleted, members = self._deleted_rows(log), []
        for action in sorted(actions, key=lambda x: (x["modification_time"], x["path"])):
            file = self.folder.resolve(unquote(action["path"]))
            values = action.get("partition") or {}
            constants = {name: values[name] for name in metadata.partition_columns}
            rows = deleted.pop(file.real(), None) if deleted else None
            members.append(Member(file, Projection(fields, constants, rows)))
        for file in deleted:
            raise self._refusal(f"a deletion vector names {file.name}, which it does not list")
        return members

    def _deleted_rows(self, log: deltalake.DeltaTable) -> dict[Location, Rows]:
        deleted = {}
        if "deletionVectors" in (log.protocol().reader_features or ()):
            for batch in map(pa.record_batch, log.deletion_vectors()):
                for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
                    file = self.folder.resolve(unquote(uri.as_py())).real()
                    deleted[file] = np.flatnonzero(~kept.values.to_numpy(zero_copy_only=False))
        return deleted

    def _storage_options(self) -> dict[str, str]:
        if not isinstance(self.folder, ObjectPath):
            return {}
        return self.folder.store.client_options() | {"allow_http": "true"}


def _lookup(mode: str, field: pa.Field) -> Lookup:
    marks = field.metadata or {}
    if mode == "id" and b"delta.columnMapping.id" in marks:
        return Lookup(int(marks[b"delta.columnMapping.id"]), ())
    if mode == "name" and b"delta.columnMapping.physicalName" in marks:
        return Lookup(None, [marks[b"delta.columnMapping.physicalName"].decode()])
    return Lookup(None, [field.name])
