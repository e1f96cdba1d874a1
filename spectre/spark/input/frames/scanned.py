"""The files of a scan, as row groups in the order of the DataFrame's partitions and rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.files.finding.locations import LocalPath, Location, ObjectPath
from spectre.files.formats.base import PlainParquet
from spectre.files.storage import Stored
from spectre.spark.input.frames.catalyst import NoScanError, constant, items
from spectre.spark.input.frames.columns import Expected, FileColumns
from spectre.spark.input.frames.plans import Scan
from spectre.spark.input.frames.pruning import may_hold
from spectre.spark.input.parquet.reading import reading
from spectre.spark.input.parquet.table import Described, ParquetTable, for_each_file, row_groups

_SCHEMES = {"file", "s3", "s3a", "gs"}
# The Hadoop settings that name another server, or another identity, than Python would find.
_OWN_ACCESS = (
    r"^fs\.{scheme}\.(.*\.)?(endpoint|root\.url|access\.key|secret\.key|session\.token|role\.arn"
    r"|keyfile|private\.key|encryption\.key|provider\.path|impersonation\.service\.account)$"
)


class _Split(NamedTuple):
    """A range of a file's bytes."""

    path: str
    start: int
    stop: int


class _File(NamedTuple):
    location: Location
    size: int
    modified: int
    """In milliseconds."""
    folders: Mapping[str, pa.Array]
    """The values of the columns that its folders stand for."""


def table_of(scan: Scan) -> ParquetTable:
    """Raises `NoScanError`, or a `DataError` of a file that Python cannot read."""
    expected = Expected.of(scan)
    splits, files = _listing(scan, expected)
    found = for_each_file(partial(_row_groups, scan, expected), files.values())
    groups = dict(zip(files, found, strict=True))
    ordered = [
        group
        for path, start, stop in splits
        for middle, group in groups[path]
        if start <= middle < stop
    ]
    return ParquetTable(ordered, scan.where, retries=False, is_by_size=True)


def _listing(scan: Scan, expected: Expected) -> tuple[list[_Split], dict[str, _File]]:
    splits, files = [], {}
    folder_types = [each.dataType() for each in scan.node.relation().partitionSchema().fields()]
    roots: dict[str, Location] = {}
    for partition in items(scan.node.inputRDD().filePartitions()):
        for piece in partition.files():
            path, start = piece.toPath().toString(), piece.start()
            splits.append(_Split(path, start, start + piece.length()))
            if path not in files:
                folders = dict(_folders(piece, folder_types, expected))
                location = _locate(scan, path, roots)
                files[path] = _File(location, piece.fileSize(), piece.modificationTime(), folders)
    return splits, files


def _folders(piece: Any, types: list[Any], expected: Expected) -> Iterator[tuple[str, pa.Array]]:
    """As Spark has parsed them, or as the catalog has them."""
    for column, index in expected.folders.items():
        values, arrow = piece.partitionValues(), expected.schema.field(column).type
        given = None if values.isNullAt(index) else values.get(index, types[index])
        yield column, _array_of(constant(given, types[index]).value, arrow)


def _array_of(stored: object, arrow: pa.DataType) -> pa.Array:
    if pa.types.is_decimal(arrow):
        return pa.array([stored], pa.decimal128(arrow.precision, 0)).view(arrow)
    return pa.array([stored], arrow)


def _locate(scan: Scan, path: str, roots: dict[str, Location]) -> Location:
    """`roots` has those of the stores that were checked."""
    scheme, root = path.partition(":")[0], re.sub(r"(?s)^([^/]*(//[^/]*)?).*", r"\1", path)
    if root not in roots:
        if scheme not in _SCHEMES or "@" in root:
            raise NoScanError(f"only Spark is known to reach its files, by {scheme}:")
        hadoop = scan.node.relation().sparkSession().sessionState().newHadoopConf()
        for name, value in hadoop.getValByRegex(_OWN_ACCESS.format(scheme=scheme)).items():
            if value.strip() and value != "s3.amazonaws.com":  # Spark 3.5 sets that by itself.
                raise NoScanError(f"only Spark has {name}")
        roots[root] = LocalPath.of("/").resolve(f"{root}/")
    return roots[root].resolve(path)


def _row_groups(scan: Scan, expected: Expected, file: _File) -> list[tuple[int, Described]]:
    """Those that the filter may keep rows of, each with the offset that decides its split."""
    stored = Stored(file.location.name, file.location)
    with reading(stored), stored.open() as opened:
        if opened.size() != file.size or not _is_as_old(file):
            raise NoScanError(f"{stored.name} is not the file that Spark has listed")
        parquet = pq.ParquetFile(opened, coerce_int96_timestamp_unit="us")
        columns = FileColumns(stored.name, parquet, expected)
    groups = row_groups(PlainParquet(stored, "us"), parquet.metadata, columns.view(file.folders))
    return [
        (_middle(each.metadata), each)
        for each in groups
        if not scan.where or may_hold(scan.where.keeps, partial(columns.extremes, each))
    ]


def _is_as_old(file: _File) -> bool:
    """In a store, one name may be another object to Python, whose settings are its own."""
    if not isinstance(place := file.location, ObjectPath):
        return True
    modified = place.store.system.get_file_info(place.path).mtime_ns
    return bool(modified // 10**9 == file.modified // 1000)


def _middle(group: pq.RowGroupMetaData) -> int:
    """As parquet-java computes it."""
    chunks = [group.column(index) for index in range(group.num_columns)]
    start = min(filter(None, [chunks[0].data_page_offset, chunks[0].dictionary_page_offset]))
    return int(start + sum(chunk.total_compressed_size for chunk in chunks) // 2)
