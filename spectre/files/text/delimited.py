"""Parses blocks of CSV and its relatives, with every cell as text.

Arrow parses a block in which each line is a record of the usual width. It knows no line numbers,
and cannot go on after a stray quote, so in any other block the `csv` module cuts the records.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spectre.files.places import excerpt
from spectre.files.text.json_lines import is_object
from spectre.files.text.layout import Layout, Row, rows_of
from spectre.files.text.quotes import is_well_quoted, needs_escapes, without_escapes
from spectre.files.text.records import FENCE, BadRecord, Block, Records
from spectre.files.values.text import matches, raw_bytes, trim
from spectre.older import true_count

_MOST_ARROW_BYTES = 1 << 30
_OPEN_QUOTE = 'a quote (") opens here, and is not closed at the end of its field; quotes pair up'


class DelimitedParser:
    def __init__(self, layout: Layout, note: Callable[[str], None], longest: int | None) -> None:
        """In a live input, a quote that is open for `longest` bytes is taken for a stray one."""
        self.layout, self._note, self._longest = layout, note, longest
        self.wanted: Sequence[str] = ()
        """If given, the other columns may be left out."""
        self._positions = {name: at for at, name in enumerate(layout.names)}

    def parse(self, block: Block) -> tuple[Records, int]:
        """Also gives the number of lines that it took. The others need those that follow."""
        plain = self._without_escapes(block)
        records = self._parse_regular(plain, block, self.wanted or self.layout.names)
        if records is not None and self.wanted:
            # Only all of its cells can show that a row is none of the table's.
            if len(self._data_rows(records)) == len(records) and not self._ends_in_totals(plain):
                return records, block.count
            records = self._parse_regular(plain, block, self.layout.names)
        taken = block.count
        if records is None:
            records, taken = self._parse_irregular(plain, block)
        every, bad, records = records, records.bad, self._data_rows(records)
        if len(records) < len(every) and len(records) < len(_without(every, repeat(""))):
            self._note(f"{block.source}: skipped rows that repeat the header")
        label = _label_of_totals(records.cells)
        if label and not (bad and bad[-1].line > records.lines[-1]):
            if block.is_last:
                self._note(f"{block.source}: skipped the last row, which holds totals ({label})")
            else:
                taken = int(records.lines[-1]) - block.first_line
            records = records[:-1]
        return replace(records, bad=bad), taken

    def _data_rows(self, records: Records) -> Records:
        """Without blank rows and repeats of the header. Mostly, one column rules these out."""
        header = [self.layout.header[self._positions[x]] for x in records.cells.column_names]
        first = trim(records.cells[0].combine_chunks())
        if not (true_count(pc.equal(first, "")) or true_count(pc.equal(first, header[0]))):
            return records
        return _without(_without(records, repeat("")), header)

    def _ends_in_totals(self, block: Block) -> bool:
        rows = rows_of([block.last_line.decode()], self.layout.delimiter)
        return any(row._replace(cells=row.cells[: len(self._positions)]).is_total for row in rows)

    def _parse_regular(self, plain: Block, block: Block, names: Sequence[str]) -> Records | None:
        """`plain` is the block without its escapes."""
        data, layout = plain.data, self.layout
        is_closed = is_well_quoted([plain.last_line], layout.delimiter)
        if not is_closed or len(data) >= _MOST_ARROW_BYTES or block.fault(data):
            return None
        numbers = [str(position) for position in range(layout.width)]
        read = [*(numbers[self._positions[name]] for name in names), *numbers[len(layout.names) :]]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=numbers
                ),
                pyarrow.csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(read, pa.string()),
                    include_columns=read,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        cells, padding = columns[: len(names)], columns[len(names) :]
        is_misquoted = b'"' in data and any(map(_has_quote_after_space, cells))
        if table.num_rows != block.count or is_misquoted or any(map(raw_bytes, padding)):
            return None
        lines = np.arange(block.first_line, block.first_line + block.count)
        return Records(
            block.source, pa.table(cells, names), lines, block.text, (), layout.delimiter
        )

    def _parse_irregular(self, plain: Block, block: Block) -> tuple[Records, int]:
        width, taken = len(self._positions), block.count
        is_text = not block.fault(block.data)
        cells: list[str] = []
        counts: dict[int, int] = {}
        bad: list[BadRecord] = []
        for row in self._cut(plain):
            line, count = block.first_line + row.start, row.end - row.start
            if not count:
                taken = row.start
            elif not row.cells:
                bad.append(block.bad(line, _OPEN_QUOTE))
            elif fault := (None if is_text else block.fault(block.text(line, count))):
                bad.append(block.bad(line, fault, count))
            elif len(row.cells) == width or len(row.cells) > width >= row.reach:
                cells += row.cells[:width]
                counts[line] = count
            elif block.text(line).strip() != FENCE:
                bad.append(block.bad(line, self._wrong_width(row, block.text(line)), count))
        records = Records(
            block.source,
            pa.table(
                {x: pa.array(cells[at::width], pa.string()) for x, at in self._positions.items()}
            ),
            np.fromiter(counts, np.int64),
            lambda line: block.text(line, counts[line]),
            bad,
            self.layout.delimiter,
        )
        return records, taken

    def _cut(self, block: Block) -> Iterator[Row]:
        """A row without cells has a stray quote, and one without lines is not whole yet."""
        lines = [line.decode(errors="replace") for line in block.lines]
        start = 0
        while start < len(lines):
            # A quote that is still open shows by taking in the added line.
            rest = chain(map(lines.__getitem__, range(start, len(lines))), ["\n"])
            for row in rows_of(rest, self.layout.delimiter, start):
                if row.end - row.start > 1:
                    own = block.lines[row.start : row.end]
                    is_short = not self._longest or sum(map(len, own)) <= self._longest
                    if is_short and row.end > len(lines) and not block.is_last:
                        yield Row(row.start, row.start, [])
                        return
                    if not (is_short and is_well_quoted(own, self.layout.delimiter)):
                        # Its quote would swallow the rows after it, so they are cut anew.
                        start = row.start + 1
                        yield Row(row.start, start, [])
                        break
                yield row
            else:
                return

    def _without_escapes(self, block: Block) -> Block:
        data, delimiter = block.data, self.layout.delimiter
        if b"\\" not in data:
            return block
        if not self.layout.has_escapes and needs_escapes(data, delimiter):
            self._note(f"{block.source}: a backslash escapes the quotes inside a field")
            self.layout = replace(self.layout, has_escapes=True)
        if self.layout.has_escapes:
            return replace(block, data=without_escapes(data, delimiter))
        return block

    def _wrong_width(self, row: Row, text: bytes) -> str:
        count, width = len(row.cells), len(self._positions)
        if self._longest and is_object(text):
            return "it is JSON, and this stream began as CSV"
        if self._longest:  # A stream shows the text beside the reason, and may do so often.
            return f"it has {count} fields, and the header has {width}"
        return (
            f"this row has {count} field(s), but there are {width} columns: "
            f"{excerpt(text.decode())}. Fields are separated by {self.layout.delimiter!r} "
            "(see --delimiter), and one that holds that character must be in quotes"
        )


def _has_quote_after_space(cells: pa.Array) -> bool:
    """Arrow takes such a quote as text."""
    raw = raw_bytes(cells)
    return b'"' in raw and b' "' in raw and true_count(matches(cells, '^ +"')) > 0


def _without(records: Records, cells: Iterable[str]) -> Records:
    """Leaves out the rows that equal `cells`."""
    tests = []
    for column, cell in zip(records.cells.itercolumns(), cells, strict=False):
        tests.append(pc.equal(trim(column.combine_chunks()), cell))
        if not true_count(tests[-1]):
            return records
    return records[np.flatnonzero(pc.invert(reduce(pc.and_, tests)))]


def _label_of_totals(cells: pa.Table) -> str | None:
    """Of the last row, if that holds totals."""
    if not cells.num_rows:
        return None
    last = Row(0, 0, [column[-1].as_py() for column in cells.columns])
    if not last.is_total:
        return None
    label = last.filled[0]
    is_usual = any(pc.index(column[:-1], label).as_py() >= 0 for column in cells.columns)
    return None if is_usual else excerpt(label)
