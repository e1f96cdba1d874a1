"""Writes batches to an open stream, in each format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spectre.engine.spelling import decoded, join, json_objects
from spectre.files.values.text import raw_bytes
from spectre.files.writing.cells import to_delimited

_ROWS_A_ROW_GROUP = 1 << 19
_ROWS_A_WRITE = 1 << 16


def write_batches(
    reader: pa.RecordBatchReader,
    stream: BinaryIO,
    format_: str,
    spreadsheet_safe: bool,
    *,
    header: bool = True,
) -> None:
    if format_ == "parquet":
        _write_parquet(reader, stream)
    elif format_ in ("arrow", "arrows"):
        _write_arrow(reader, stream, as_stream=format_ == "arrows")
    elif format_ == "jsonl":
        for batch in _in_pieces(reader):
            _write_lines(json_objects(batch.schema.names, batch.columns, len(batch)), stream)
    else:
        delimiter = "\t" if format_ == "tsv" else ","
        if spreadsheet_safe and header:
            stream.write("\ufeff".encode())  # Without it, Excel assumes a legacy encoding.
        names = [pa.array([name]) for name in reader.schema.names if header]
        _write_rows(names, stream, delimiter, spreadsheet_safe)
        for batch in _in_pieces(reader):
            _write_rows(batch.columns, stream, delimiter, spreadsheet_safe)


def _in_pieces(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    for batch in reader:
        for start in range(0, len(batch), _ROWS_A_WRITE):
            yield batch.slice(start, _ROWS_A_WRITE)


def _write_rows(columns: list[pa.Array], stream: BinaryIO, delimiter: str, safe: bool) -> None:
    if not columns:
        return
    fields = [to_delimited(column, delimiter, safe) for column in columns]
    lines = pc.binary_join_element_wise(*fields, delimiter)
    # Readers skip an empty line, which is what a lone NULL would be.
    _write_lines(pc.if_else(pc.equal(lines, ""), '""', lines), stream)


def _write_lines(lines: pa.Array, stream: BinaryIO) -> None:
    stream.write(raw_bytes(join(lines, "\n")))


def _write_parquet(reader: pa.RecordBatchReader, stream: BinaryIO) -> None:
    with pq.ParquetWriter(stream, reader.schema) as writer:
        held: list[pa.RecordBatch] = []
        rows = 0
        for batch in reader:
            held.append(batch)
            rows += len(batch)
            if rows >= _ROWS_A_ROW_GROUP:
                writer.write_table(pa.Table.from_batches(held))
                held, rows = [], 0
        if rows:
            writer.write_table(pa.Table.from_batches(held))


def _write_arrow(reader: pa.RecordBatchReader, stream: BinaryIO, as_stream: bool) -> None:
    # An Arrow file cannot change a dictionary from one batch to the next.
    fields = [field.with_type(decoded(pa.nulls(0, field.type)).type) for field in reader.schema]
    schema = pa.schema(fields, reader.schema.metadata)
    with (pa.ipc.new_stream if as_stream else pa.ipc.new_file)(stream, schema) as writer:
        for batch in reader:
            writer.write_batch(pa.record_batch(list(map(decoded, batch.columns)), schema=schema))
