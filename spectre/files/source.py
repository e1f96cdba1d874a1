"""A user's files, opened as one table: its schema first, then any of its columns in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.columns import Column, align
from spectre.files.finding.discovery import Found, discover
from spectre.files.finding.locations import STANDARD_INPUT
from spectre.files.formats import open_file
from spectre.files.formats.base import InputFile, PlainParquet
from spectre.files.needs import Needs, name_key
from spectre.files.options import ReadOptions
from spectre.files.readings import Surveyor
from spectre.files.storage import Scratch, blaming
from spectre.files.text.reader import Setup
from spectre.files.values.text import Origin
from spectre.files.values.zones import FieldPath
from spectre.language.diagnostics import listed, suggestion

_REQUESTS_AT_ONCE = 16


def _ignore(_: object) -> None:
    pass


@contextmanager
def open_inputs(
    patterns: Sequence[str],
    options: ReadOptions | None = None,
    *,
    needs: Needs = Needs(),  # noqa: B008
    note: Callable[[str], None] = _ignore,
    on_rows: Callable[[int], object] = _ignore,
) -> Iterator[Source]:
    """Opens files, folders, tables, globs and `-`. Text is read through, to settle its types.

    `note` hears of whatever was skipped or assumed, and `on_rows` of the progress.
    """
    setup = Setup(options or ReadOptions(), needs, note)
    with closing(Scratch()) as scratch:
        found = discover(patterns, note)
        paths, opened = [one.location.name for one in found], _open_all(found, setup, scratch)
        files = [file for file in opened if file]
        for path, file in zip(paths, opened, strict=True):
            name = "standard input" if path == STANDARD_INPUT else path
            if not files:
                raise DataError("this is empty: it has no header and no rows", name)
            if not file:
                note(f"{name}: empty, so left out")
        yield Source.of(paths, files, setup, on_rows)


def _open_all(found: Sequence[Found], setup: Setup, scratch: Scratch) -> list[InputFile | None]:
    open_one = partial(open_file, setup=setup, scratch=scratch)
    if not all(one.location.is_remote for one in found):
        return list(map(open_one, found))
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(open_one, found))


@dataclass(frozen=True)
class Source:
    paths: Sequence[str]
    files: Sequence[InputFile]
    columns: Mapping[str, Column]
    _surveyor: Surveyor

    @classmethod
    def of(
        cls,
        paths: Sequence[str],
        files: Sequence[InputFile],
        setup: Setup,
        on_rows: Callable[[int], object] = _ignore,
    ) -> Source:
        aligned = align(files)
        types = {_find(name, list(aligned)): one for name, one in setup.options.types.items()}
        read, unread = {}, []
        for name, stored in aligned.items():
            texts = [pair for pair in stored.items() if pair[0].origin(pair[1]) is not Origin.TYPED]
            if not texts or name in types or setup.needs.wants(name):
                read[name] = stored
            else:
                unread += texts
        surveyor = Surveyor(setup.options, on_rows, unread)
        columns = _read_columns(read, types, surveyor)
        every = {x: columns[x] if x in columns else Column.of(aligned[x], {}) for x in aligned}
        return cls(paths, files, every, surveyor)

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, column.type) for name, column in self.columns.items()])

    @property
    def num_rows(self) -> int:
        total = 0
        for file in self.files:
            with blaming(file.name):
                total += file.num_rows
        return total

    @property
    def int96_fields(self) -> set[FieldPath]:
        """Those that any file stores so."""
        return {
            (name, *path[1:])
            for name, column in self.columns.items()
            for file, stored in column.stored_names.items()
            for path in file.int96_fields
            if path[0] == stored
        }

    def as_parquet(self, columns: Sequence[str]) -> list[PlainParquet] | None:
        """The files in order, if reading them as plain Parquet gives exactly these columns."""
        for name in columns:
            column = self.columns[name]
            for file in self.files:
                if column.stored_names.get(file) != name or file not in column.readings:
                    return None
                if column.readings[file].parse or file.schema.field(name).type != column.type:
                    return None
        plain = [file.as_parquet(columns) for file in self.files]
        return list(filter(None, plain)) if all(plain) else None

    def batches(self, columns: Sequence[str] | None = None) -> pa.RecordBatchReader:
        """Every row, file after file. Each call starts again.

        If `columns` is empty, the rows come with one column of NULLs, which counts them.
        """
        names = list(self.columns if columns is None else columns)
        self.check(names)
        fields = [(name, self.columns[name].type) for name in names]
        schema = pa.schema(fields or [(next(iter(self.columns)), pa.null())])
        batches = (batch for file in self.files for batch in self._read(file, names, schema))
        return pa.RecordBatchReader.from_batches(schema, batches)

    def check(self, columns: Sequence[str]) -> None:
        """Raises what stands in the way of reading these columns."""
        for name in columns:
            if problem := self.columns[name].problem():
                raise problem
        for file in self.files:
            if columns and not any(file in self.columns[name].readings for name in columns):
                raise DataError(f"it has none of the columns {', '.join(columns)}", file.name)

    def remarks(self, columns: Sequence[str]) -> Iterator[str]:
        """What a user should know about how these columns are read."""
        for name in columns:
            readings = self.columns[name].readings
            for file in self.files:
                if file not in readings:
                    yield f"{file.name}: there is no column {name!r}, so it is NULL in these rows"
                elif remark := readings[file].remark:
                    yield remark()

    def locate(self, error: DataError) -> DataError:
        """Turns a row of the whole input into a file, and a row or line of it."""
        if error.file is not None or error.row is None:
            return error
        row = error.row
        for file in self.files:
            if row <= file.num_rows:
                return file.error(error.message, row, error.column)
            row -= file.num_rows
        return error

    def with_types(self, types: Mapping[str, str | None]) -> Source:
        """`None` finds the type of a column that was not read."""
        aligned = {name: self.columns[name].stored_names for name in types}
        retyped = _read_columns(aligned, types, self._surveyor)
        return replace(self, columns={**self.columns, **retyped})

    def with_names(self, new_names: Mapping[str, str]) -> Source:
        columns = {new_names.get(name, name): column for name, column in self.columns.items()}
        return replace(self, columns=columns)

    def _read(
        self, file: InputFile, names: Sequence[str], schema: pa.Schema
    ) -> Iterator[pa.RecordBatch]:
        columns = [self.columns[name] for name in names]
        stored = [column.stored_names[file] for column in columns if file in column.readings]
        rows = 0
        with blaming(file.name):
            for batch in file.batches(stored or file.schema.names[:1]):
                arrays = [column.convert(file, batch, rows) for column in columns]
                yield pa.record_batch(arrays or [pa.nulls(len(batch))], schema=schema)
                rows += len(batch)


def _read_columns(
    aligned: Mapping[str, Mapping[InputFile, str]],
    types: Mapping[str, str | None],
    surveyor: Surveyor,
) -> dict[str, Column]:
    readings = surveyor.read(
        {stored: types.get(name) for name, names in aligned.items() for stored in names.items()}
    )
    return {
        name: Column.of(names, {file: readings[file, stored] for file, stored in names.items()})
        for name, names in aligned.items()
    }


def _find(wanted: str, names: list[str]) -> str:
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if wanted in names or len(alike) == 1:
        return wanted if wanted in names else alike[0]
    known = f"the columns are {listed(names)}{suggestion(wanted, names)}"
    raise DataError(f"--type names no column with {wanted!r}; {known}")
