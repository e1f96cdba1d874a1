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
            rows += _cells(pa.Table.from_batches([shown]))
    lines = _lines(list(reader.schema), rows)
    if total > len(rows):
        lines.append(f"({len(rows)} of {total:,} rows; -o FILE or --format csv gives them all)")
    else:
        lines.append(f"({total} row{'' if total == 1 else 's'})")
    return "\n".join(lines) + "\n"


def format_difference(missing: pa.Table, unexpected: pa.Table) -> str:
    """The first rows of each, in one table."""
    signed = [("-", missing), ("+", unexpected)]
    rows = [(sign, *row) for sign, table in signed for row in _cells(table[:_SHOWN_ROWS])]
    legend = f"(- {len(missing):,} expected and not found, + {len(unexpected):,} not expected)"
    return "\n".join([*_lines([pa.field("", pa.string()), *unexpected.schema], rows), legend])


def format_by_rule(figures: pa.Table) -> str:
    """All rows, the slowest rule first."""
    figures = figures.sort_by([("seconds", "descending")])
    columns = [["" if x is None else _format_figure(x) for x in c.to_pylist()] for c in figures]
    return "\n".join(_lines(list(figures.schema), list(zip(*columns, strict=True))))


def format_stats(stats: Any, total_seconds: float, more: Mapping[str, object] | None = None) -> str:
    """`stats` is a dataclass with at least `events` and `seconds`."""
    values = {**dataclasses.asdict(stats), **(more or {})}
    figures = {name: _format_figure(value) for name, value in values.items()}
    if stats.seconds > 0:
        figures["throughput"] = f"{stats.events / stats.seconds:,.0f} events/s"
    figures["total_seconds"] = f"{total_seconds:.3f} (with start-up, reading and writing)"
    width = max(map(len, figures)) + 2
    return "\n".join(f"{name + ':':{width}}{figure}" for name, figure in figures.items())


def _cells(table: pa.Table) -> list[tuple[str, ...]]:
    texts = (to_text(column.combine_chunks()).fill_null("NULL") for column in table.columns)
    return list(zip(*(text.to_pylist() for text in texts), strict=True))


def _lines(fields: list[pa.Field], rows: list[tuple[str, ...]]) -> list[str]:
    columns = [_format_column(field, [row[at] for row in rows]) for at, field in enumerate(fields)]
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _format_figure(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def _format_column(field: pa.Field, cells: list[str]) -> list[str]:
    texts = [printable(text).replace("\n", "\\n") for text in [field.name, *cells]]
    texts = [text if len(text) <= _WIDEST_CELL else f"{text[:_WIDEST_CELL]}..." for text in texts]
    width = max(map(_width, texts))
    texts.insert(1, "-" * width if field.name else "")
    gaps = [" " * (width - _width(text)) for text in texts]
    pairs = (
        zip(gaps, texts, strict=True) if is_number(field.type) else zip(texts, gaps, strict=True)
    )
    return list(map("".join, pairs))


def _width(text: str) -> int:
    """In the cells of a terminal."""
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
