"""Turns the bytes of one text input, in pieces of any size, into records."""

from __future__ import annotations

import re
from collections.abc import Callable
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
from spectre.files.text.records import MARK, Block, Records, end_of_lines

_JSON_START = re.compile(rb"\s*((```|//).*\s*)?(\[\s*)?\{")
_ARRAY_START = re.compile(rb"\s*\[\s*[{\]]")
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
        """The next line, if it is too long. The reader does not pass it."""
        self._decoder = Decoder(name, setup.options.encoding, setup.note)
        self._pending = b""
        self._is_after_return = False
        self._is_live = setup.longest_line is not None
        if layout:
            self.parser = DelimitedParser(layout, setup.note, setup.longest_line)

    @property
    def is_holding(self) -> bool:
        """Whether it has text that waits for what follows."""
        return bool(self._decoder.held or self._pending.strip())

    def read(self, data: bytes, *, is_last: bool = False) -> list[Records]:
        """After `is_last`, nothing is held back. More may come even so, as a new line."""
        block = self.add(data, is_last=is_last)
        if self.parser is None or not block.data or (self.is_array and not block.is_last):
            return []
        if isinstance(self.parser, JsonParser) and self.is_array:
            records, taken = self.parser.parse_array(block), block.count
        else:
            records, taken = self.parser.parse(block)
        self._pass(block, taken)
        return [records] if len(records) or records.bad else []

    def add(self, data: bytes, *, is_last: bool = False) -> Block:
        """Looks for the format, but parses nothing. Gives the whole lines that are waiting."""
        self._pending += self._decoder.decode(data, is_last)
        if self._is_after_return and self._pending:
            self._pending, self._is_after_return = self._pending.removeprefix(b"\n"), False
        if not self.lines:
            self._pending = self._pending.removeprefix(MARK)
        block = self._whole_lines(is_last)
        if self.parser is None and block.data.strip():
            self.parser = self._choose_parser(block)
        above = self._setup.options.skip_lines or 0 if self._is_live else 0
        if isinstance(self.parser, DelimitedParser):
            above = self.parser.layout.lines_before_data
        if self.parser and self.lines < above:
            self._pass(block, min(above - self.lines, block.count))
            return self._whole_lines(is_last)
        return block

    def save(self) -> dict[str, Any]:
        layout = asdict(self.parser.layout) if isinstance(self.parser, DelimitedParser) else None
        return {
            "lines": self.lines,
            "pending": self._pending.hex(),
            "is_after_return": self._is_after_return,
            "decoder": self._decoder.save(),
            "is_json": isinstance(self.parser, JsonParser) and not self.is_array,
            "layout": layout,
        }

    def load(self, saved: dict[str, Any]) -> None:
        self.lines, self._is_after_return = saved["lines"], saved["is_after_return"]
        self._pending = bytes.fromhex(saved["pending"])
        self._pending += self._decoder.load(saved["decoder"], bool(self.lines or self._pending))
        if saved["is_json"]:
            self.parser = JsonParser(self._setup.needs, self._is_live)
        elif saved["layout"]:
            layout = Layout(**saved["layout"])
            self.parser = DelimitedParser(layout, self._setup.note, self._setup.longest_line)

    def _whole_lines(self, is_last: bool) -> Block:
        data, longest = self._pending, self._setup.longest_line
        end = len(data) if is_last else end_of_lines(data)
        self.overlong = None
        if longest and len(data) + len(self._decoder.held) > longest:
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
        named_format, _ = split_suffixes(self.name)
        skipped = options.skip_lines or 0
        most = SAMPLE_ROWS if self._is_live else 10 * SAMPLE_ROWS
        if len(block.data) >= _SAMPLE_BYTES:
            most = min(
                most, max(_LEAST_SAMPLE_LINES, block.count * _SAMPLE_BYTES // len(block.data))
            )
        lines = block.lines[: skipped + most]
        is_enough = block.is_last or len(lines) == skipped + most
        if self._is_live:
            # A feed may be joined in the middle of a line, so only a whole object tells.
            first = next((line for line in lines[skipped:] if not line.isspace()), b"")
            is_json = is_object(first) or bool(_ARRAY_START.match(block.data))
        else:
            is_json = named_format is None and bool(_JSON_START.match(block.data))
        if not (is_json or named_format == "jsonl"):
            if not (is_enough or self._is_live):
                return None
            notes: list[str] = []
            text = [line.decode(errors="replace") for line in lines]
            layout, is_certain = find_layout(self.name, text, options, needs, notes.append)
            is_json = self._is_live and not is_certain and any(map(is_object, lines[skipped:]))
            if not is_json:
                if not (is_certain or is_enough):
                    if block.count > skipped + 1:
                        note(
                            f"{self.name}: waiting for a header with the query's columns, and a row"
                        )
                    return None
                return self._delimited_parser(layout, notes, lines)
        self.is_array = bool(_ARRAY_START.match(block.data))
        is_undecided = block.data.strip() == b"[" and not block.is_last
        return None if is_undecided else JsonParser(needs, self._is_live)

    def _delimited_parser(
        self, layout: Layout | None, notes: list[str], lines: list[bytes]
    ) -> DelimitedParser | None:
        if layout is None:
            if self._is_live:
                return None
            raise DataError("there is no header, and there are no rows", self.name)
        for number, line in enumerate(lines[: layout.lines_before_data], 1):
            if not self._is_live and (fault := self._decoder.fault(line)):
                raise LineError(fault, self.name, number)
        for message in notes:
            self._setup.note(f"{self.name}: {message}")
        return DelimitedParser(layout, self._setup.note, self._setup.longest_line)
