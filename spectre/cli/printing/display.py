"""Results and statistics, laid out for people."""

from __future__ import annotations

import dataclasses
import unicodedata
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from spectre.cli.printing.terminal import printable
from spectre.engine.spelling import is_number, to_text

_SHOWN_ROWS = 20
_WIDEST_CELL = 60


def format_table(reader: pa.RecordBatchReader) -> str:
    """The first rows, and the number of all."""
    rows: list[tuple[str, ...]] = []
    total = 0
    for batch in reader:
        total += len(batch)
        if shown := batch[: _SHOWN_ROWS - len(rows)]:
            cells = (to_text(column).fill_null("NULL").to_pylist() for column in shown.columns)
            rows += zip(*cells, strict=True)
    columns = [
        _format_column(field, [row[at] for row in rows]) for at, field in enumerate(reader.schema)
    ]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if total > len(rows):
        lines.append(f"({len(rows)} of {total:,} rows; -o FILE or --format csv gives them all)")
    else:
        lines.append(f"({total} row{'' if total == 1 else 's'})")
    return "\n".join(lines) + "\n"


def format_stats(stats: Any, total_seconds: float, more: Mapping[str, object] | None = None) -> str:
    """`stats` is a dataclass with at least `events` and `seconds`."""
    values = {**dataclasses.asdict(stats), **(more or {})}
    figures = {name: _format_figure(value) for name, value in values.items()}
    if stats.seconds > 0:
        figures["throughput"] = f"{stats.events / stats.seconds:,.0f} events/s"
    figures["total_seconds"] = f"{total_seconds:.3f} (with start-up, reading and writing)"
    width = max(map(len, figures)) + 2
    return "\n".join(f"{name + ':':{width}}{figure}" for name, figure in figures.items())


def _format_figure(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _format_column(field: pa.Field, cells: list[str]) -> list[str]:
    texts = [printable(text).replace("\n", "\\n") for text in [field.name, *cells]]
    texts = [text if len(text) <= _WIDEST_CELL else f"{text[:_WIDEST_CELL]}..." for text in texts]
    width = max(map(_width, texts))
    texts.insert(1, "-" * width)
    gaps = [" " * (width - _width(text)) for text in texts]
    pairs = (
        zip(gaps, texts, strict=True) if is_number(field.type) else zip(texts, gaps, strict=True)
    )
    return list(map("".join, pairs))


def _width(text: str) -> int:
    """In the cells of a terminal."""
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
