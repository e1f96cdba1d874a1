"""CSV and its relatives, with every cell as text.

Arrow's reader does the work while the file is regular. At the first batch that is not, Python's
`csv` takes over: it is slower, but knows line numbers and allows padded rows. Both leave out
blank rows and no others, so they agree on how many rows have been read.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spectre.files.formats.base import InputFile
from spectre.files.formats.layout import Record, find_layout, records
from spectre.files.options import ReadOptions
from spectre.files.places import LineError, excerpt
from spectre.files.storage import Stored
from spectre.files.values.text import BLANKS, Origin, raw_bytes, trim

_BLOCK_SIZE = 4 << 20
_RECORDS_A_BATCH = 1 << 15


class _IrregularError(Exception):
    """Arrow's reader cannot be trusted with the rest of the file."""


class DelimitedFile(InputFile):
    def __init__(self, stored: Stored, options: ReadOptions, note: Callable[[str], None]) -> None:
        self.name = stored.name
        self.layout = find_layout(stored, options, note)
        self.schema = pa.schema([(name, pa.string()) for name in self.layout.names])
        self._stored = stored
        self._note = note

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process has no user to tell, and this one has told."""
        return {**vars(self), "_note": lambda _: None}

    def origin(self, column: str) -> Origin:
        return Origin.BARE

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        held = None
        for batch in filter(len, map(self._without_repeated_headers, self._parse())):
            if held is not None:
                yield held.select(columns)
            held = batch
        if held is not None:
            yield self._without_total(held).select(columns)

    def line_of(self, row: int) -> int | None:
        rows = (
            record
            for record in self._records()
            if [cell.strip(BLANKS) for cell in record.cells] != self.layout.header
        )
        return next((record.start + 1 for record in islice(rows, row - 1, None)), None)

    def _parse(self) -> Iterator[pa.RecordBatch]:
        done = 0
        try:
            for batch in self._parse_with_arrow():
                done += len(batch)
                yield batch
            return
        except (pa.ArrowInvalid, _IrregularError):
            pass
        rest = islice(self._records(), done, None)
        while rows := [record.cells for record in islice(rest, _RECORDS_A_BATCH)]:
            yield pa.record_batch(list(zip(*rows, strict=True)), schema=self.schema)

    def _parse_with_arrow(self) -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(self.layout.width)]
        named = len(self.schema)
        # The reader reads ahead on a thread of its own, so it is left to close the stream.
        reader = pyarrow.csv.open_csv(
            self._open_at_data(),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_SIZE),
            pyarrow.csv.ParseOptions(delimiter=self.layout.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        for batch in reader:
            cells, padding = batch.columns[:named], batch.columns[named:]
            if any(map(_may_be_misquoted, cells)) or any(map(raw_bytes, padding)):
                raise _IrregularError
            yield _without(pa.record_batch(cells, schema=self.schema), [""] * named)

    def _records(self) -> Iterator[Record]:
        """The records that are not blank, each with one cell a column."""
        named = len(self.schema)
        lines: list[str] = []

        def remember(line: str) -> str:
            lines.append(line)
            return line

        layout = self.layout
        with io.TextIOWrapper(self._open_at_data(), "utf-8", newline="") as text:
            for record in records(map(remember, text), layout.delimiter, layout.lines_before_data):
                own_lines = lines[record.start - record.end :]
                lines.clear()
                if len(own_lines) > 1:
                    self._check_quotes(own_lines, record)
                if len(record.cells) != named:
                    if len(record.cells) < named or record.reach > named:
                        raise self._wrong_width(record, own_lines[0])
                    del record.cells[named:]
                yield record

    def _open_at_data(self) -> pa.NativeFile:
        stream = self._stored.open()
        stream.read(self.layout.bytes_before_data)
        return stream

    def _check_quotes(self, lines: list[str], record: Record) -> None:
        """A stray quote would swallow the rows after it into one cell."""
        delimiter = self.layout.delimiter
        try:
            list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            message = 'a quote (") opens here, and is not closed at the end of its field'
            raise LineError(message, self.name, record.start + 1) from None

    def _wrong_width(self, record: Record, line: str) -> LineError:
        return LineError(
            f"this row has {len(record.cells)} field(s), but there are {len(self.schema)} columns: "
            f"{excerpt(line.rstrip())}. Fields are separated by {self.layout.delimiter!r} "
            "(see --delimiter), and one that holds that character must be in quotes",
            self.name,
            record.start + 1,
        )

    def _without_repeated_headers(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        kept = _without(batch, self.layout.header)
        if len(kept) < len(batch):
            self._note(f"{self.name}: skipped rows that repeat the header")
        return kept

    def _without_total(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        last = Record(0, 0, [column[-1].as_py() for column in batch.columns])
        if not last.is_total:
            return batch
        label = last.filled[0]
        if any(pc.index(column[:-1], label).as_py() >= 0 for column in batch.columns):
            return batch
        self._note(f"{self.name}: skipped the last row, which holds totals ({excerpt(label)})")
        return batch[:-1]


def _may_be_misquoted(cells: pa.Array) -> bool:
    """A line break may come of a stray quote, and Arrow takes a quote after a space as text."""
    raw = raw_bytes(cells)
    if b"\n" in raw or b"\r" in raw:
        return True
    return b' "' in raw and pc.any(pc.match_substring_regex(cells, '^ +"')).as_py()


def _without(batch: pa.RecordBatch, cells: Sequence[str]) -> pa.RecordBatch:
    """Leaves out the rows that equal `cells`. Most batches are cleared by their first column."""
    tests = []
    for column, cell in zip(batch.columns, cells, strict=True):
        tests.append(pc.equal(trim(column), cell))
        if not tests[-1].true_count:
            return batch
    return batch.filter(pc.invert(reduce(pc.and_, tests)))
