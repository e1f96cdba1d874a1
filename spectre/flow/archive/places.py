"""How Spark gets at an archive's files, and at its stream's checkpoint.

In a mounted folder, Spark reads and writes the Parquet. In an object store, the tasks do so through
pyarrow, so that Spark needs no connector, and the credentials are those of any other input.
"""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Sequence
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructField, StructType

from spectre.engine.arrow import cast_table
from spectre.errors import DataError, QueryError
from spectre.files.atomic import replace_file
from spectre.files.finding.locations import LocalPath, Location, ObjectPath, locate
from spectre.files.finding.stores import without_credentials
from spectre.flow.archive.mounted import MountedStore
from spectre.flow.archive.objects import ObjectsStore
from spectre.flow.archive.store import Store
from spectre.spark.cluster.workers import Batches, map_in_arrow, task_number
from spectre.spark.types import check_carried
from spectre.spark.versions import arrow_type, nullable

Folder = str | os.PathLike[str]


def store_at(path: Folder) -> Store[Location]:
    folder = _located(path)
    return ObjectsStore(folder) if isinstance(folder, ObjectPath) else MountedStore(folder)


def read_rows(
    spark: SparkSession, store: Store[Location], parts: Sequence[str], schema: StructType
) -> DataFrame:
    """In the files, the columns are only numbered."""
    stored = StructType([StructField(f"c{i}", x.dataType) for i, x in enumerate(nullable(schema))])
    if not parts:
        rows = spark.createDataFrame([], stored)
    elif isinstance(store, ObjectsStore):
        check_carried(schema, schema.names)
        files = store.files_of(parts)
        arrow = pa.schema((field.name, arrow_type(field.dataType, "UTC")) for field in stored)
        rows = map_in_arrow(spark.range(len(files)), partial(_download, files, arrow), stored)
    else:
        folders = (f"file:{store.rows_of(part).name}" for part in parts)
        patterns = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", each) for each in folders]
        rows = spark.read.schema(stored).parquet(*patterns)
    return rows.toDF(*schema.names)


def write_rows(rows: DataFrame, folder: Location) -> None:
    stored = rows.toDF(*(f"c{i}" for i in range(len(rows.columns))))
    if isinstance(folder, ObjectPath):
        check_carried(rows.schema, rows.columns)
        map_in_arrow(stored, partial(_upload, folder), "nothing int").collect()
    else:
        stored.write.parquet(f"file:{folder.name}")


def checkpoint_at(path: Folder) -> tuple[str, str]:
    """Its name for Spark, and the writer's name, which lies in it as the batches' numbers do."""
    folder, new = _located(path), f"stream {uuid.uuid4().hex}".encode()
    file = folder / "archive-writer"
    try:
        if not file.kind():
            if isinstance(file, ObjectPath):
                with file.uploading() as upload, open(upload, "wb") as stream:
                    stream.write(new)
            else:
                os.makedirs(folder.name, exist_ok=True)
                replace_file(file.name, new)
        with file.open() as stream:
            writer = stream.read().decode()
    except OSError as error:
        cause = without_credentials(str(error))
        raise DataError(f"cannot use the checkpoint: {cause}", folder.name) from None
    if isinstance(folder, LocalPath):
        return f"file:{folder.name}", writer
    scheme = os.fspath(path).partition(":")[0]  # For Spark, s3 and s3a differ.
    return f"{scheme}://{folder.store.uri.host}/{folder.key}", writer


def _located(path: Folder) -> LocalPath | ObjectPath:
    if not isinstance(path, str | os.PathLike):
        raise QueryError(f"an archive needs a path or a URI, not a {type(path).__name__}")
    folder = locate(os.fspath(path)).real()
    assert isinstance(folder, LocalPath | ObjectPath)
    return folder


def _upload(folder: ObjectPath, batches: Batches) -> Batches:
    """Each attempt of a task gives its file the same name, so only one of them counts."""
    if (first := next(batches, None)) is not None:
        file = folder / f"part-{task_number():05}.parquet"
        with file.uploading() as upload, pq.ParquetWriter(upload, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)
    yield from ()


def _download(files: Sequence[ObjectPath], schema: pa.Schema, numbers: Batches) -> Batches:
    for number in (number for batch in numbers for number in batch[0].to_pylist()):
        with files[number].open() as stream:
            file = pq.ParquetFile(stream.read_buffer(), coerce_int96_timestamp_unit="us")
        for batch in file.iter_batches(columns=schema.names):
            yield from cast_table(pa.table(batch), schema).to_batches()
