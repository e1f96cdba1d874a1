"""Reads a checkpoint of version 1, which kept a sample of records in place of their types."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.files.live.column import RAW, TEXT
from spectre.files.live.sample import find_columns
from spectre.files.live.types import LiveTypes
from spectre.files.queries import Queries
from spectre.files.text.layout import Layout, unique_names
from spectre.files.text.reader import Setup, TextReader
from spectre.files.values.text import BLANKS
from spectre.service.parts import Checkpoint, State
from spectre.stream import snapshots


def from_version_1(query: Queries, setup: Setup, state: State, snapshot: bytes) -> Checkpoint:
    matcher, lengths = state["matcher"], state["outputs"]["lengths"]
    files = {name: _file(setup, matcher, file) for name, file in state["input"].items()}
    operator = _types(query, setup, matcher, snapshot).save() if matcher["sample"] else {}
    sinks = {role: {"lengths": lengths} for role in ("matches", "rejects")}
    operator = operator and {**operator, "snapshot": snapshot}
    return Checkpoint({"folder": files}, operator, sinks, state["closed"])


def _types(query: Queries, setup: Setup, matcher: State, snapshot: bytes) -> LiveTypes:
    """This is the last time that they are inferred."""
    stored = snapshots.decode(snapshot)[1].schema
    items, delimiter = matcher["sample"], None if matcher["is_json"] else matcher["delimiter"]
    if delimiter:
        items = [dict(zip(_layout(delimiter, [*x]).names, x.values(), strict=True)) for x in items]
    columns = find_columns(query, setup, items, delimiter, lambda row: ("its sample", row + 1))
    texts = {field.name for field in stored if field.type == pa.string()}
    for at, column in enumerate(columns):
        if column.name in texts and column.family != RAW:
            columns[at] = replace(column, type=pa.string(), family=TEXT, styles=())
    return LiveTypes(query, setup, columns)


def _file(setup: Setup, matcher: State, file: State) -> State:
    header = None if matcher["is_json"] else setup.options.columns or file["header"]
    layout = _layout(matcher["delimiter"], list(header)) if header and matcher["sample"] else None
    reader = TextReader(file["name"], setup, layout).save()
    position = {key: file[key] for key in ("status", "was_renamed", "is_refused")}
    if not file["lines"] or not (layout or matcher["is_json"]):  # It has given no record yet.
        return {**position, "offset": 0, "tail": 0, "reader": None}
    reader |= {"lines": file["lines"], "is_json": bool(matcher["is_json"])}
    return {**position, "offset": file["offset"], "tail": file["tail"], "reader": reader}


def _layout(delimiter: str, cells: list[str]) -> Layout:
    header = [cell.strip(BLANKS) for cell in cells]
    return Layout(delimiter, header, unique_names(header, lambda _: None), len(header), 0)
