"""Parses blocks of JSON Lines, and one JSON array of objects.

Arrow parses a block whose lines all have the shape of those before. Left to find a shape itself,
it would make a column of every key, at any depth, and it cannot read a field whose type changes.
So the `json` module parses any other block, and the fields that are not read are dropped at once.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from spectre.files.needs import Needs
from spectre.files.places import excerpt
from spectre.files.text.records import FENCE, MARK, BadRecord, Block, Records
from spectre.files.values.widening import common_type

Item = dict[str, Any]

EXACT_FLOATS = 2.0**53
_DEEPEST = 64
_TOO_DEEP = f"it is nested more than {_DEEPEST} levels deep, which is the limit"
_SHAPE_LINES = 32
_SHARE_BYTES = 1 << 20
_MOST_SPARE_FIELDS = 100
_MOST_FIELDS = 1000
"""With more, some keys are data, and even the objects that are read lose those that are not."""


class JsonParser:
    def __init__(self, needs: Needs, is_live: bool) -> None:
        """In a live input, no value may depend on its neighbours, so 5.0 is the same as 5."""
        self._needs, self._is_live = needs, is_live
        self._shape: pa.DataType | None = None
        self._decoder = json.JSONDecoder(
            object_pairs_hook=_without_duplicates, parse_float=narrowest if is_live else None
        )

    def parse(self, block: Block) -> tuple[Records, int]:
        """Also gives the number of lines that it took, which is all."""
        if self._shape is None and len(block.data) > 1 << 14 and block.count > _SHAPE_LINES:
            first = block.data.split(b"\n", _SHAPE_LINES)[:-1]
            self._parse_irregular(replace(block, data=b"\n".join(first)))
        records = self._parse_regular(block)
        return self._parse_irregular(block) if records is None else records, block.count

    def parse_array(self, block: Block) -> Records:
        try:
            items = self._load(block.data, block.fault)
        except ValueError as error:
            line = block.first_line + getattr(error, "lineno", 1) - 1
            bad = BadRecord(block.source, line, _reason(error), block.data)
            return replace(self._records(block, {}), bad=[bad])
        rows = dict(enumerate(items, 1))
        others = [row for row, item in rows.items() if not isinstance(item, dict)]

        def text_of(row: int) -> bytes:
            return json.dumps(items[row - 1]).encode()

        reason = "each item of the array must be an object, and item {} is not"
        first = block.first_line
        faults = [BadRecord(block.source, first, reason.format(x), text_of(x)) for x in others]
        objects = {row: item for row, item in rows.items() if isinstance(item, dict)}
        return replace(self._records(block, objects), text_of=text_of, bad=faults)

    def _parse_regular(self, block: Block) -> Records | None:
        data, shape = block.data, self._shape
        if shape is None or block.fault(data):
            return None
        codes = np.frombuffer(data, np.uint8)
        starts = np.append(0, np.flatnonzero(codes[:-1] == ord("\n")) + 1)
        firsts = codes[starts]
        lines = block.first_line + np.flatnonzero(firsts == ord("{"))
        # Each object has a slot for every field of the shape, whether it has that field or not.
        is_sparse = _count_fields(shape) * np.count_nonzero(codes == ord("{")) > 8 * len(data)
        if is_sparse or len(firsts) != block.count or not np.isin(firsts, list(b"{\r\n")).all():
            return None
        # A file's blocks are parsed side by side already. Arrow needs each line within a share.
        is_shared = self._is_live and len(data) > 2 * _SHARE_BYTES
        is_shared = is_shared and np.diff(starts, append=len(data)).max() < _SHARE_BYTES // 2
        size = _SHARE_BYTES if is_shared else len(data) + 1
        try:
            table = pyarrow.json.read_json(
                pa.py_buffer(data),
                pyarrow.json.ReadOptions(use_threads=is_shared, block_size=size),
                pyarrow.json.ParseOptions(
                    explicit_schema=pa.schema(shape), unexpected_field_behavior="error"
                ),
            )
        except pa.ArrowException:
            return None
        wanted = [name for name in table.column_names if self._needs.wants(name)]
        floats = (table[name] for name in wanted if table[name].type == pa.float64())
        is_rounded = any(pc.any(pc.greater_equal(pc.abs(x), EXACT_FLOATS)).as_py() for x in floats)
        if is_rounded or table.num_rows != len(lines):
            return None
        texts = (field.name for field in table.schema if field.type == pa.string())
        cells = table.select(list(dict.fromkeys([*wanted, *self._spare(texts)])))
        return Records(block.source, cells, lines, block.text, fields=table.column_names)

    def _parse_irregular(self, block: Block) -> Records:
        items, bad = {}, []
        for number, line in enumerate(block.lines, block.first_line):
            if not (text := tidied(line)):
                continue
            try:
                item = self._load(text, block.fault)
                if not isinstance(item, dict):
                    shown = excerpt(line.decode().strip())
                    raise ValueError(f"each line must hold one object, not {shown}")
                items[number] = item
            except ValueError as error:
                bad.append(block.bad(number, _reason(error)))
        return replace(self._records(block, items), bad=bad)

    def _load(self, data: bytes, fault: Callable[[bytes], str | None]) -> Any:
        try:
            value = self._decoder.decode(data.decode())
            if data.count(b"{") + data.count(b"[") > _DEEPEST and _is_too_deep(value):
                raise RecursionError
            if b"\\ud" in data or b"\\uD" in data:  # Half of a surrogate pair is no character.
                json.dumps(value, ensure_ascii=False).encode()
        except UnicodeError as error:
            raise ValueError(fault(data) or str(error)) from None
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None
        return value

    def _records(self, block: Block, items: dict[int, Item]) -> Records:
        fields = dict.fromkeys(chain.from_iterable(items.values()))
        first = next(iter(items.values()), {})
        spare = self._spare(name for name, value in first.items() if isinstance(value, str))
        kept = [name for name in fields if name in spare or self._needs.wants(name)]
        objects = list(items.values())
        with suppress(pa.ArrowException, OverflowError):
            inferred = pa.infer_type(objects or [{}])
            shape = pa.struct([inferred[name] for name in fields])  # pyarrow 14 sorts them.
            self._shape = common_type([self._shape or shape, shape]) or shape
        if self._shape is not None and _count_fields(self._shape) > _MOST_FIELDS:
            objects = list(map(self._needs.pruned, objects))
        cells, mixed = to_cells(objects, kept, self._is_live)
        lines = np.fromiter(items, np.int64)
        return Records(block.source, cells, lines, block.text, fields=fields, mixed=mixed)

    def _spare(self, texts: Iterable[str]) -> list[str]:
        """Text that is not read may still show how a file writes its dates and numbers."""
        return [] if self._is_live else list(texts)[:_MOST_SPARE_FIELDS]


def to_cells(
    items: list[Item], names: Iterable[str], is_flat: bool = False
) -> tuple[pa.Table, set[str]]:
    """Also gives the fields whose values have several types. They become text.

    With `is_flat`, so do lists and objects.
    """
    columns, mixed = {}, set()
    for name in names:
        values = [item.get(name) for item in items]
        kinds = set(map(type, values)) - {type(None)}
        if (len(kinds) < 2 or kinds == {int, float}) and not (is_flat and kinds & {dict, list}):
            with suppress(pa.ArrowException, OverflowError):
                columns[name] = pa.array(values)
        if name not in columns:
            columns[name] = to_text(values)
            mixed.add(name)
    return pa.table(columns), mixed


def to_text(values: Iterable[object]) -> pa.Array:
    texts = [
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values
    ]
    return pa.array(texts, pa.string())


def tidied(line: bytes) -> bytes:
    """Without what people leave in, and what cannot be data: a fence, a comment, a last comma."""
    text = line.removeprefix(MARK).rstrip()
    if text.endswith(b",}"):
        text = text[:-2] + b"}"
    return b"" if text.lstrip().startswith((FENCE, b"//")) else text


def narrowest(number: str) -> float:
    value = float(number)
    return int(value) if value.is_integer() and abs(value) < EXACT_FLOATS else value


def is_object(line: bytes) -> bool:
    try:
        return line.lstrip().startswith(b"{") and isinstance(json.loads(tidied(line)), dict)
    except (ValueError, RecursionError):
        return False


def _reason(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    place = excerpt(error.doc[max(0, error.pos - 20) : error.pos + 30])
    return (
        f"it is not JSON with one object a line: {error.msg.removesuffix(' at')} "
        f"at character {error.colno}, near {place}"
    )


def _without_duplicates(pairs: list[tuple[str, object]]) -> Item:
    item = dict(pairs)
    if len(item) < len(pairs):
        names = sorted(name for name, _ in pairs)
        twice = next(name for name, after in pairwise(names) if name == after)
        raise ValueError(f"an object has the field {twice!r} twice")
    return item


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(_DEEPEST):
        inner = (one.values() if isinstance(one, dict) else one for one in level)
        level = [one for one in chain.from_iterable(inner) if isinstance(one, dict | list)]
    return bool(level)


def _count_fields(type_: pa.DataType) -> int:
    return 1 + sum(_count_fields(type_.field(at).type) for at in range(type_.num_fields))
