"""Parses blocks of CSV and its relatives, with every cell as text.

Arrow parses a block in which each line is a record of the usual width. It knows no line numbers,
and cannot go on after a stray quote, so in any other block the `csv` module cuts the records.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from spectre.files.places import excerpt
from spectre.files.text.json_lines import is_object
from spectre.files.text.layout import Layout, Row, rows_of
from spectre.files.text.records import FENCE, BadRecord, Block, Records, end_of_lines
from spectre.files.values.text import matches, raw_bytes, trim

_OPEN_QUOTE = 'a quote (") opens here, and its field ends without the second of the two quotes'


class DelimitedParser:
    def __init__(self, layout: Layout, note: Callable[[str], None], longest: int | None) -> None:
        """In a live input, a quote that is open for `longest` bytes is taken for a stray one."""
        self.layout, self._note, self._longest = layout, note, longest
        self._schema = pa.schema([(name, pa.string()) for name in layout.names])
        # A quoted field as Spark writes it. The end of the block may cut it short.
        edge = re.escape(layout.delimiter.encode()) + rb"\r\n"
        self._escaped = re.compile(
            rb'"(?<![^%b]")((?:[^"\\]|\\.)*+)("(?![^%b])|\Z)' % (edge, edge), re.DOTALL
        )

    def parse(self, block: Block) -> tuple[Records, int]:
        """Also gives the number of lines that it took. The others need those that follow."""
        plain = self._without_escapes(block)
        cells, taken = self._parse_regular(plain), block.count
        if cells is None:
            records, taken = self._parse_irregular(plain, block)
        else:
            lines = np.arange(block.first_line, block.first_line + taken)
            records = Records(block.source, cells, lines, block.text, (), self.layout.delimiter)
        bad = records.bad
        records = _without(records, [""] * len(self._schema))
        count = len(records)
        records = _without(records, self.layout.header)
        if len(records) < count:
            self._note(f"{block.source}: skipped rows that repeat the header")
        label = _label_of_totals(records.cells)
        if label and not (bad and bad[-1].line > records.lines[-1]):
            if block.is_last:
                self._note(f"{block.source}: skipped the last row, which holds totals ({label})")
            else:
                taken = int(records.lines[-1]) - block.first_line
            records = records[:-1]
        return replace(records, bad=bad), taken

    def _parse_regular(self, block: Block) -> pa.Table | None:
        if block.fault(block.data):
            return None
        names = [str(position) for position in range(self.layout.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block.data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block.data) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.layout.delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            ).combine_chunks()
        except pa.ArrowInvalid:
            return None
        cells, padding = table.columns[: len(self._schema)], table.columns[len(self._schema) :]
        if table.num_rows != block.count or any(raw_bytes(x.chunk(0)) for x in padding):
            return None
        if b'"' in block.data:
            last_line = block.data[end_of_lines(block.data[:-2]) :]
            if not self._is_well_quoted([last_line]) or any(map(_has_quote_after_space, cells)):
                return None
        return pa.table(cells, schema=self._schema)

    def _parse_irregular(self, plain: Block, block: Block) -> tuple[Records, int]:
        width, taken = len(self._schema), block.count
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
            pa.table([cells[at::width] for at in range(width)], schema=self._schema),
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
                    if not (is_short and self._is_well_quoted(own)):
                        # Its quote would swallow the rows after it, so they are cut anew.
                        start = row.start + 1
                        yield Row(row.start, start, [])
                        break
                yield row
            else:
                return

    def _without_escapes(self, block: Block) -> Block:
        """Rewrites \\" as "", once the input has a record that can be read in no other way."""
        data = block.data
        if b"\\" not in data:
            return block
        if not self.layout.has_escapes and b'\\"' in data and self._needs_escapes(data):
            self._note(f"{block.source}: a backslash escapes the quotes inside a field")
            self.layout = replace(self.layout, has_escapes=True)
        if not self.layout.has_escapes:
            return block

        def rewrite(field: re.Match[bytes]) -> bytes:
            parts = field[1].split(b"\\\\")
            return b'"' + b"\\".join(part.replace(b'\\"', b'""') for part in parts) + field[2]

        return replace(block, data=self._escaped.sub(rewrite, data))

    def _needs_escapes(self, data: bytes) -> bool:
        for field in self._escaped.finditer(data):
            if b'\\"' in field[1]:
                start, end = data.rfind(b"\n", 0, field.start()), data.find(b"\n", field.end())
                lines = data[start + 1 : end if end >= 0 else None].splitlines(keepends=True)
                if not self._is_well_quoted(lines):
                    return True
        return False

    def _is_well_quoted(self, lines: list[bytes]) -> bool:
        text = (line.decode(errors="replace") for line in lines)
        try:
            list(
                csv.reader(
                    text, delimiter=self.layout.delimiter, skipinitialspace=True, strict=True
                )
            )
        except csv.Error:
            return False
        return True

    def _wrong_width(self, row: Row, text: bytes) -> str:
        if self._longest and is_object(text):
            return "it is JSON, and this stream began as CSV"
        if self._longest:  # A stream shows the text beside the reason, and may do so often.
            return f"it has {len(row.cells)} fields, and the header has {len(self._schema)}"
        return (
            f"this row has {len(row.cells)} field(s), but there are {len(self._schema)} columns: "
            f"{excerpt(text.decode())}. Fields are separated by {self.layout.delimiter!r} "
            "(see --delimiter), and one that holds that character must be in quotes"
        )


def _has_quote_after_space(cells: pa.ChunkedArray) -> bool:
    """Arrow takes such a quote as text."""
    return b' "' in raw_bytes(cells.chunk(0)) and pc.any(matches(cells, '^ +"')).as_py()


def _without(records: Records, cells: Sequence[str]) -> Records:
    """Leaves out the rows that equal `cells`. Most blocks are cleared by their first column."""
    tests = []
    for column, cell in zip(records.cells.itercolumns(), cells, strict=True):
        tests.append(pc.equal(trim(column.combine_chunks()), cell))
        if not tests[-1].true_count:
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
