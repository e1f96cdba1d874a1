"""Turns the bytes of one text input, in pieces of any size, into records."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from spectre.errors import DataError
from spectre.files.needs import Needs
from spectre.files.options import ReadOptions
from spectre.files.places import LineError
from spectre.files.suffixes import split_suffixes
from spectre.files.text.delimited import DelimitedParser
from spectre.files.text.encoding import Decoder
from spectre.files.text.json_lines import JsonParser, is_object
from spectre.files.text.layout import SAMPLE_ROWS, Layout, find_layout
from spectre.files.text.records import MARK, BadRecord, Block, Records, end_of_lines

_JSON_START = re.compile(rb"\s*((```|//).*\s*)?(\[\s*)?\{")
_ARRAY_START = re.compile(rb"\s*\[\s*[{\]]")
_LINE_END = re.compile(rb"\r\n?|\n")
_SHOWN_OF_OVERLONG = 1000
_SAMPLE_BYTES = 1 << 20
_LEAST_SAMPLE_LINES = 20


@dataclass(frozen=True)
class Setup:
    """What the readers of all inputs share."""

    options: ReadOptions
    needs: Needs
    note: Callable[[str], None]
    longest_line: int | None = None
    """Given only for live inputs, whose records come out as soon as they are certain."""
    kept: Sequence[str] = ()
    """The columns that a live input is to have, though no query reads them."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process has no user to tell, and this one has told."""
        return Setup, (self.options, self.needs, lambda _: None, self.longest_line)


class TextReader:
    def __init__(self, name: str, setup: Setup, layout: Layout | None = None) -> None:
        self.name, self._setup = name, setup
        self.parser: DelimitedParser | JsonParser | None = None
        """Once the first lines have shown the format."""
        self.is_array = False
        self.lines = 0
        """The number that are done with."""
        self.overlong: LineError | None = None
        """The next line, if it is too long. The reader passes it only when it is told to."""
        self._decoder = Decoder(name, setup.options.encoding, setup.note)
        self._pending = b""
        self._is_after_return = self._is_in_overlong = False
        self._is_live = setup.longest_line is not None
        if layout:
            self.parser = DelimitedParser(layout, setup.note, setup.longest_line)

    @property
    def waiting(self) -> int:
        """The bytes of text that wait for what follows."""
        return len(self._decoder.held) + (0 if self._pending.isspace() else len(self._pending))

    def read(self, data: bytes, *, is_last: bool = False) -> list[Records]:
        """After `is_last`, nothing is held back. More may come even so, as a new line."""
        block = self.add(data, is_last=is_last)
        if isinstance(self.parser, JsonParser) and self.is_array:
            return self._read_array(self.parser, block) if block.is_last else []
        if self.parser is None or not block.data:
            return []
        records, taken = self.parser.parse(block)
        self._pass(block, taken)
        return [records] if len(records) or records.bad else []

    def add(self, data: bytes, *, is_last: bool = False) -> Block:
        """Looks for the format, but parses nothing. Gives the whole lines that are waiting."""
        self._pending += self._decoder.decode(data, is_last)
        if self._is_in_overlong:
            self._drop_line()
        if self._is_after_return and self._pending:
            self._pending, self._is_after_return = self._pending.removeprefix(b"\n"), False
        if not self.lines:
            self._pending = self._pending.removeprefix(MARK)
        block = self._whole_lines(is_last)
        if self.parser is None and block.data.strip():
            self.parser = self._choose_parser(block)
        above = (self._setup.options.skip_lines or 0) if self._is_live else 0
        if isinstance(self.parser, DelimitedParser):
            above = self.parser.layout.lines_before_data
        if self.parser and self.lines < above:
            self._pass(block, min(above - self.lines, block.count))
            return self._whole_lines(is_last)
        return block

    def pass_overlong(self) -> BadRecord:
        """Only its start is kept. Whatever is still to come of it is dropped."""
        assert self.overlong
        line, reason = self.overlong.line, self.overlong.message
        lines = self._pending.splitlines(keepends=True)
        self._pending, self.lines = b"".join(lines[line - self.lines - 1 :]), line
        text = (self._pending + self._decoder.held)[:_SHOWN_OF_OVERLONG]
        self._drop_line()
        return BadRecord(self.name, line, reason, text)

    def _drop_line(self) -> None:
        end = _LINE_END.search(self._pending)
        self._pending, self._is_in_overlong = self._pending[end.end() :] if end else b"", not end
        self._is_after_return = bool(end and end[0] == b"\r" and not self._pending)
        if not end:
            self._decoder.held = b""

    def save(self) -> dict[str, Any]:
        layout = asdict(self.parser.layout) if isinstance(self.parser, DelimitedParser) else None
        return {
            "lines": self.lines,
            "pending": self._pending.hex(),
            "is_after_return": self._is_after_return,
            "is_in_overlong": self._is_in_overlong,
            "decoder": self._decoder.save(),
            "is_json": isinstance(self.parser, JsonParser) and not self.is_array,
            "layout": layout,
        }

    def load(self, saved: dict[str, Any]) -> None:
        self.lines, self._is_after_return = saved["lines"], saved["is_after_return"]
        self._is_in_overlong = saved["is_in_overlong"]
        self._pending = bytes.fromhex(saved["pending"])
        self._decoder.load(saved["decoder"], bool(self.lines or self._pending))
        if saved["is_json"]:
            self.parser = JsonParser(self._setup.needs, self._is_live)
        elif saved["layout"]:
            layout = Layout(**saved["layout"])
            self.parser = DelimitedParser(layout, self._setup.note, self._setup.longest_line)

    def _read_array(self, parser: JsonParser, block: Block) -> list[Records]:
        self._pass(block, block.count)
        self.is_array = False
        return [parser.parse_array(block)]

    def _whole_lines(self, is_last: bool) -> Block:
        data, longest = self._pending, self._setup.longest_line
        end = len(data) if is_last else end_of_lines(data)
        self.overlong = None
        if longest and _may_have_longer(data, longest - len(self._decoder.held)):
            lines = (data + self._decoder.held).splitlines(keepends=True)
            long = (n for n, x in enumerate(lines) if len(x) > longest < len(x.rstrip(b"\r\n")))
            if (count := next(long, None)) is not None:
                message = f"this line is longer than {longest} bytes; see --longest-line"
                self.overlong = LineError(message, self.name, self.lines + count + 1)
                end, is_last = sum(map(len, lines[:count])), True
        return Block(self.name, data[:end], self.lines + 1, is_last, self._decoder.fault)

    def _pass(self, block: Block, count: int) -> None:
        size = len(block.data) if count == block.count else sum(map(len, block.lines[:count]))
        # The line feed of a Windows line end may come with the next piece.
        self._is_after_return = size == len(self._pending) and self._pending.endswith(b"\r")
        self._pending = self._pending[size:]
        self.lines += count

    def _choose_parser(self, block: Block) -> DelimitedParser | JsonParser | None:
        """`None` while more lines could change the answer."""
        options, needs, note = self._setup.options, self._setup.needs, self._setup.note
        skipped = options.skip_lines or 0
        size = _sample_size(block, SAMPLE_ROWS if self._is_live else 10 * SAMPLE_ROWS)
        lines = block.lines[: skipped + size]
        is_enough = block.is_last or len(lines) == skipped + size
        if not (is_enough or self._is_live):
            return None
        if self._is_json(block, lines[skipped:], is_enough):
            return JsonParser(needs, self._is_live)
        notes: list[str] = []
        text = [line.decode(errors="replace") for line in lines]
        layout, is_certain = find_layout(self.name, text, options, needs, notes.append)
        # A feed may be joined in the middle of a line.
        if self._is_live and not (is_certain and needs.required) and any(map(is_object, lines)):
            return JsonParser(needs, self._is_live)
        if layout is None and not self._is_live:
            raise DataError("there is no header, and there are no rows", self.name)
        if layout is None or not (is_certain or is_enough):
            if block.count > skipped + 1 and not _ARRAY_START.match(block.data):
                note(f"{self.name}: waiting for a header with the query's columns, and a row")
            return None
        for number, line in enumerate(lines[: layout.lines_before_data], 1):
            if not self._is_live and (fault := block.fault(line)):
                raise LineError(fault, self.name, number)
        for message in notes:
            note(f"{self.name}: {message}")
        return DelimitedParser(layout, note, self._setup.longest_line)

    def _is_json(self, block: Block, lines: list[bytes], is_enough: bool) -> bool:
        named_format, _ = split_suffixes(self.name)
        is_array = bool(_ARRAY_START.match(block.data))
        if not self._is_live:
            is_json = named_format is None and bool(_JSON_START.match(block.data))
            self.is_array = is_array
            return is_json or named_format == "jsonl"
        first = next(filter(None, map(bytes.strip, lines)), b"")
        is_whole = is_enough and not any(map(is_object, lines))
        self.is_array = is_array and (first == b"[" or is_whole)
        return self.is_array or is_object(first) or (is_enough and named_format == "jsonl")


def _may_have_longer(data: bytes, longest: int) -> bool:
    """A longer line would fill one of the stretches of half that length."""
    half = max(longest // 2, 1)
    starts = range(0, len(data) - half + 1, half)
    return longest < 2 or any(data.find(b"\n", at, at + half) < 0 for at in starts)


def _sample_size(block: Block, most: int) -> int:
    """Fewer lines do if they are long."""
    if len(block.data) < _SAMPLE_BYTES:
        return most
    return min(most, max(_LEAST_SAMPLE_LINES, block.count * _SAMPLE_BYTES // len(block.data)))
