"""Turns the lines of a stream into records: the values of one event, by column name."""

from __future__ import annotations

import codecs
import csv
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from spectre.cli.stream_inputs import Channel, Lines
from spectre.errors import DataError
from spectre.files.options import ReadOptions

_DELIMITERS = ",;\t|"


class Record(NamedTuple):
    source: str
    line: int
    text: bytes
    values: dict[str, Any]


class Rejection(NamedTuple):
    record: Record
    reason: str


class Parser:
    """The first record decides the format for all."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.is_json: bool | None = None
        self.delimiter = options.delimiter
        self._headers: list[Record] = []
        self._encoding = options.encoding or "utf-8"
        try:
            is_usable = "a\n".encode(codecs.lookup(self._encoding).name).endswith(b"a\n")
        except LookupError:
            is_usable = False
        if not is_usable:
            raise DataError(f"a stream cannot be read as {self._encoding!r}; try utf-8 or cp1252")

    def parse(self, lines: Lines) -> Iterator[Record | Rejection]:
        channel, skipped = lines.channel, self._options.skip_lines or 0
        for number, line in enumerate(lines.lines, lines.first):
            if number <= skipped or not line or line.isspace():
                continue
            try:
                text = line.decode(self._encoding).rstrip("\r").removeprefix("\ufeff")
                is_json = self.is_json or (text.lstrip().startswith("{") and _is_object(text))
                if is_json and self.is_json is False:
                    raise ValueError("it is JSON, and this stream began as CSV")
                values = _object_in(text) if is_json else self._fields_in(text, channel)
            except (ValueError, RecursionError, csv.Error) as error:
                yield Rejection(Record(channel.name, number, line, {}), _reason(error))
                continue
            if values is None:
                if self.is_json is None:
                    self._headers.append(Record(channel.name, number, line, {}))
                continue
            if self.is_json is None:  # A feed may be joined in the middle of a line.
                self.is_json = is_json
                yield from (Rejection(each, "it is not JSON") for each in self._headers if is_json)
            yield Record(channel.name, number, line, values)

    def _fields_in(self, text: str, channel: Channel) -> dict[str, Any] | None:
        """`None` for a header, also a repeated one, which joined files have."""
        if channel.header is None and "\r" in text and not self._options.columns:
            message = "its lines end in a carriage return alone; a stream needs line feeds"
            raise DataError(message, channel.name)
        if channel.header is None and len(text) == len("sep=;") and text.startswith("sep="):
            self.delimiter = self.delimiter or text[-1]  # As Excel writes it.
            return None
        self.delimiter = self.delimiter or max(_DELIMITERS, key=text.count)
        if '"' in text:
            fields = next(csv.reader([text], delimiter=self.delimiter, strict=True))
        else:
            fields = text.split(self.delimiter)
        header = self._options.columns or channel.header
        if header is None:
            channel.header = fields
            return None
        if len(fields) != len(header):
            raise ValueError(f"it has {len(fields)} fields, and the header has {len(header)}")
        return None if fields == header else dict(zip(header, fields, strict=True))


def _object_in(text: str) -> dict[str, Any]:
    values = json.loads(text)
    if not isinstance(values, dict):
        raise ValueError("each line must hold one object")
    return values


def _is_object(text: str) -> bool:
    try:
        _object_in(text)
    except ValueError:
        return False
    return True


def _reason(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return f"it is not {error.encoding}; see --encoding"
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON: {error.msg.removesuffix(' at')} at character {error.colno}"
    if isinstance(error, csv.Error):
        return f"its quotes do not pair up ({error})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
