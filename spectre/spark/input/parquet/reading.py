"""A task reads row groups."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.engine.arrow import cast_column
from spectre.engine.narrowing.gates import Gates
from spectre.errors import DataError
from spectre.files.finding.stores import without_credentials
from spectre.files.formats.base import PlainParquet
from spectre.files.storage import Stored
from spectre.language.expressions import Expr
from spectre.older import VERIFYING_PAGES, true_count
from spectre.spark.blocks.partition import Part

_ROWS_A_READ = 1 << 17
_SAME_IN_EVERY_CALENDAR = dt.datetime(1900, 1, 1, tzinfo=dt.timezone.utc)


class View(NamedTuple):
    """How a file has the table's columns. By default, each is stored under its own name."""

    stored_names: Mapping[str, str] = {}
    constants: Mapping[str, pa.Array] = {}
    """Each has one item."""
    of_unknown_calendar: Collection[str] = ()
    """These times are right only from 1900 on."""

    def stored_name(self, column: str) -> str | None:
        return None if column in self.constants else self.stored_names.get(column, column)


class RowGroup(NamedTuple):
    file: PlainParquet
    number: int
    rows: int
    footer_size: int
    view: View


class Where(NamedTuple):
    """A filter, as row tests on columns of its own."""

    schema: pa.Schema
    keeps: Expr
    doubts: Expr
    """The kept rows that Spark may or may not give, by what a file's statistics make of them."""


@dataclass(frozen=True)
class RowGroups:
    groups: Sequence[RowGroup]
    schema: pa.Schema
    """The columns to read."""
    where: Where | None = None
    retries: bool = True
    """Whether Spark is to run a task again that a store has failed."""
    _last_footer: dict[str, pq.FileMetaData] = field(default_factory=dict)

    def read(
        self, number: int, use_threads: bool = False, at_once: int = _ROWS_A_READ
    ) -> Generator[Part, None, None]:
        group, where = self.groups[number], self.where
        fields = [*self.schema, *(where.schema if where else ())]
        gates = where and Gates(where.keeps, where.doubts)
        with reading(group.file.stored, self.retries):
            for table in self._tables(group, fields, use_threads, at_once):
                if not gates:
                    yield Part(table)
                    continue
                is_kept, is_in_doubt = gates.on(table)
                if true_count(is_in_doubt):
                    message = "the filter keeps a NaN or a -0.0, which Spark's reader may skip"
                    raise DataError(message, group.file.stored.name)
                events = table.select(self.schema.names)
                keeps_all = true_count(is_kept) == len(events)
                yield Part(events if keeps_all else events.filter(is_kept), is_kept)

    def _tables(
        self, group: RowGroup, fields: Sequence[pa.Field], use_threads: bool, at_once: int
    ) -> Iterator[pa.Table]:
        names = [group.view.stored_name(each.name) for each in fields]
        stored = {
            name: each.type for name, each in zip(names, fields, strict=True) if name is not None
        }
        for rows, batch in self._batches(group, stored, use_threads, at_once):
            columns = []
            for name, each in zip(names, fields, strict=True):
                values = (
                    batch[name]
                    if name is not None
                    else pa.repeat(group.view.constants[each.name][0], rows)
                )
                columns.append(cast_column(pa.chunked_array([values]), each.type))
                if each.name in group.view.of_unknown_calendar:
                    _check_calendar(columns[-1], group.file.stored.name, name)
            yield pa.Table.from_arrays(columns, schema=pa.schema(fields))

    def _batches(
        self, group: RowGroup, columns: Mapping[str, pa.DataType], use_threads: bool, at_once: int
    ) -> Iterator[tuple[int, pa.RecordBatch]]:
        (file, int96_unit), index, rows, footer_size, _ = group
        if not columns:
            yield from ((min(at_once, left), None) for left in range(rows, 0, -at_once))
            return
        with file.open() as opened:
            if file.name not in self._last_footer:
                self._last_footer.clear()
                self._last_footer[file.name] = pq.read_metadata(opened)
            footer = self._last_footer[file.name]
            if footer.serialized_size != footer_size or footer.row_group(index).num_rows != rows:
                raise DataError("this file changed while the query ran", file.name)
            paths = {footer.schema.column(i).path for i in range(footer.num_columns)}
            encoded = {name for name, kind in columns.items() if pa.types.is_dictionary(kind)}
            reader = pq.ParquetFile(
                opened,
                metadata=footer,
                read_dictionary=[*(encoded & paths)],
                pre_buffer=file.location.is_remote,
                coerce_int96_timestamp_unit=int96_unit,
                **VERIFYING_PAGES,
            )
            for batch in reader.iter_batches(at_once, [index], [*columns], use_threads):
                yield len(batch), batch


def _check_calendar(times: pa.ChunkedArray, file: str, column: str | None) -> None:
    import pyarrow.compute as pc

    is_date = pa.types.is_date(times.type)
    first = _SAME_IN_EVERY_CALENDAR.date() if is_date else _SAME_IN_EVERY_CALENDAR
    if pc.any(pc.less(times, pa.scalar(first, times.type))).as_py():
        raise DataError(
            "Spark may move its times before 1900 to another calendar", file, None, column
        )


@contextmanager
def reading(file: Stored, retries: bool = False) -> Iterator[None]:
    """With `retries`, an OSError is left to Spark, unless it is sure to recur."""
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        advice = "the driver and every executor must be able to read it under this name"
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else "no permission"
        raise DataError(f"cannot be read: {cause}; {advice}", file.name) from None
    except pa.ArrowMemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        if isinstance(error, OSError) and file.location.is_remote and retries:
            raise
        cause = without_credentials(str(error)).strip()
        raise DataError(f"cannot be read: {cause}", file.name) from None
