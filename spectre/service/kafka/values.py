"""Turns messages into records. Their values are parsed as one block of JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from confluent_kafka import Message

from spectre.files.needs import Needs, name_key
from spectre.files.text.json_lines import JsonParser
from spectre.files.text.records import BadRecord, Block, Numbers, Records
from spectre.service.kafka.cluster import Partition
from spectre.service.kafka.partitions import name_of

if TYPE_CHECKING:
    from spectre.service.kafka.registry import Registry

COLUMNS = ("kafka_topic", "kafka_partition", "kafka_offset", "kafka_timestamp", "kafka_key")
_LINE_BREAKS = bytes.maketrans(b"\r\n", b"  ")


class Stretch(NamedTuple):
    """Messages of one partition that came one after another."""

    partition: Partition
    start: int
    offsets: Numbers


def stretches_of(messages: Sequence[Message], topics: Sequence[str]) -> list[Stretch]:
    def numbers(values: Iterator[Any]) -> Numbers:
        return np.fromiter(values, np.int64, len(messages))

    offsets, inputs = (numbers(map(x, messages)) for x in (Message.offset, Message.partition))
    if len(topics) > 1:
        inputs = inputs * len(topics) + numbers(map(topics.index, map(Message.topic, messages)))
    bounds = [0, *(np.flatnonzero(np.diff(inputs)) + 1).tolist(), len(messages)]
    found = []
    for start, end in pairwise(bounds if messages else []):
        partition, topic = divmod(int(inputs[start]), len(topics))
        found.append(Stretch((topics[topic], partition), start, offsets[start:end]))
    return found


class Values:
    def __init__(self, needs: Needs, columns: Collection[str], registry: Registry | None) -> None:
        """`columns` are the keys of the names that may be asked for among `COLUMNS`."""
        self._parser, self._registry = JsonParser(needs, is_live=True), registry
        self._columns = [name for name in COLUMNS if name_key(name) in columns]

    def records(self, messages: Sequence[Message], stretches: Sequence[Stretch]) -> list[Records]:
        lines: list[Any] = list(map(Message.value, messages))
        faults: dict[int, str] = {}
        if (data := _as_block(lines)) is None:
            lines = [self._line(each, row, faults) for row, each in enumerate(messages)]
            data = b"\n".join([*lines, b""])
        parsed = self._parser.parse(Block("", data, 0, False, _fault_of_text))[0]
        faults |= {each.line: each.reason for each in parsed.bad}
        if len(parsed) + len(faults) < len(messages):
            unread = np.setdiff1d(np.arange(len(messages)), parsed.lines).tolist()
            faults = dict.fromkeys(unread, "it holds no JSON object") | faults
        rows = np.array(sorted(faults), np.int64)
        found = []
        for partition, start, offsets in stretches:
            name, bounds = name_of(partition), [start, start + len(offsets)]
            own = parsed[slice(*np.searchsorted(parsed.lines, bounds))]
            bad = [
                BadRecord(name, int(offsets[x - start]), faults[x], messages[x].value() or b"")
                for x in rows[slice(*np.searchsorted(rows, bounds))].tolist()
            ]
            kept = offsets[own.lines - start]
            own = self._with_columns(own, messages, partition, kept) if self._columns else own
            text_of = _finder(lines, start, offsets)
            found.append(replace(own, source=name, lines=kept, text_of=text_of, bad=bad))
        return found

    def _line(self, message: Message, row: int, faults: dict[int, str]) -> bytes:
        value = message.value()
        try:
            if value is None:
                raise ValueError("it is a tombstone: it has no value")
            if value.startswith(b"\0") and self._registry is None:
                raise ValueError("it names a schema; set schema.registry.url in --kafka-config")
            if value.startswith(b"\0") and self._registry:
                value = self._registry.as_json(value, str(message.topic()))
        except ValueError as error:
            faults[row] = str(error)
            return b""
        return bytes(value.translate(_LINE_BREAKS))

    def _with_columns(
        self, records: Records, messages: Sequence[Message], partition: Partition, offsets: Numbers
    ) -> Records:
        def own() -> Iterator[Message]:
            return map(messages.__getitem__, records.lines.tolist())

        makers: list[Callable[[], pa.Array]] = [
            lambda: pa.repeat(partition[0], len(offsets)),
            lambda: pa.repeat(partition[1], len(offsets)),
            lambda: pa.array(offsets),
            lambda: _timestamps(own()),
            lambda: pa.array([self._key_of(each) for each in own()], pa.string()),
        ]
        added = {x: make() for x, make in zip(COLUMNS, makers, strict=True) if x in self._columns}
        cells = dict(zip(records.cells.column_names, records.cells.columns, strict=True)) | added
        return replace(records, cells=pa.table(cells), added=self._columns)

    def _key_of(self, message: Message) -> str | None:
        key = message.key()
        if key and key.startswith(b"\0") and self._registry:
            with suppress(ValueError):
                text = self._registry.as_json(key, str(message.topic())).decode()
                return str(json.loads(text)) if text.startswith('"') else text
        return None if key is None else str(key.decode(errors="backslashreplace"))


def _as_block(values: list[Any]) -> bytes | None:
    """If each is a line of text."""
    try:
        data = b"\n".join([*values, b""])
    except TypeError:
        return None
    breaks = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return data if breaks == len(values) and b"\r" not in data and b"\0" not in data else None


def _fault_of_text(data: bytes) -> str | None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        return f"the byte 0x{data[error.start]:02x} is not utf-8"
    return None


def _finder(lines: list[bytes], start: int, offsets: Numbers) -> Callable[[int], bytes]:
    return lambda offset: lines[start + int(np.searchsorted(offsets, offset))]


def _timestamps(messages: Iterator[Message]) -> pa.Array:
    times = np.array([each.timestamp()[1] for each in messages], np.int64)
    return pa.array(times, pa.timestamp("ms", "UTC"), mask=times < 0)
