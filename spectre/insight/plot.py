"""Draws a column over time, with the matches coloured by variable and consumed rows ringed."""

from __future__ import annotations

import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from spectre.errors import DataError
from spectre.insight.scenes import Scene, choose_scenes, default_column, named_column
from spectre.insight.subject import Subject
from spectre.language import types

_GREY = "#b4b4b4"
_MOST_CATEGORIES = 13
_MOST_IN_LEGEND = 18
_RING: dict[str, Any] = {"marker": "o", "ls": "", "mfc": "none", "mec": "black"}
# Names and values are the user's text, in which a dollar sign begins no formula.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "date.converter": "concise",
}


def draw(subject: Subject, column_name: str | None) -> Figure:
    plan, schema = subject.plan, subject.events.schema
    column = named_column(schema, column_name) if column_name else default_column(plan, schema)
    scenes, heading = choose_scenes(subject, column)
    palette = [color for at, color in enumerate(colormaps["tab10"](range(10))) if at != 7]
    colors = {each.name: palette[at % len(palette)] for at, each in enumerate(plan.variables)}
    consumed = [plan.variables[index].name for index in plan.consume]
    with rc_context(_STYLE):
        figure = Figure(figsize=(11, 1.6 + 2.3 * max(len(scenes), 1.4)), layout="constrained")
        figure.suptitle(heading, fontweight="bold")
        for at, scene in enumerate(scenes):
            axes = figure.add_subplot(len(scenes), 1, at + 1)
            _draw_scene(axes, scene, colors, consumed)
            axes.set_ylabel(column.name if column else "row")
            axes.set_title(scene.title, loc="left", fontsize="medium")
            axes.set_xlabel(scene.x_label)
        present = {name for scene in scenes for name in scene.variables}
        names = [name for name in colors if name in present][:_MOST_IN_LEGEND]
        marks = [Line2D([], [], marker="o", ls="", color=colors[name]) for name in names]
        if present & {*consumed}:
            names, marks = [*names, "consumed"], [*marks, Line2D([], [], ms=10, **_RING)]
        marks.append(Line2D([], [], marker=".", ls="", color=_GREY))
        figure.legend(marks, [*names, "other rows"], loc="outside lower center", ncols=10)
        for text in figure.findobj(Text):
            text.set_text(_legible(text.get_text()))
    return figure


def _legible(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return re.sub("[\0-\t\v-\x1f\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], text)


def format_of(path: str | os.PathLike[str]) -> str:
    format_ = os.path.splitext(path)[1][1:].lower()
    if format_ not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise DataError("a plot's name must end in .png, .svg, .pdf or .jpg", os.fspath(path))
    return format_


def render(figure: Figure, format_: str) -> bytes:
    picture = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format=format_, dpi=110)
    return picture.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    picture = render(figure, format_of(path))
    try:
        Path(path).write_bytes(picture)
    except OSError as error:
        raise DataError(f"cannot be written: {error.strerror}", os.fspath(path)) from error


def _draw_scene(axes: Axes, scene: Scene, colors: dict[str, Any], consumed: list[str]) -> None:
    x, y = _coordinates(scene.x), _coordinates(scene.y)
    is_categorical = y.dtype == object
    if is_categorical:
        y = _categories(axes, y, scene)
    is_crowded = len(x) > 400
    size = 4.5 if is_crowded else 7
    is_line = scene.is_series and not is_categorical
    axes.plot(x, y, ".-" if is_line else ".", color=_GREY, lw=0.8, ms=size * 0.7)
    if is_line or not is_crowded:
        for rows in np.split(scene.bound, np.flatnonzero(np.diff(scene.matches)) + 1):
            axes.plot(x[rows], y[rows], color="#444444", lw=size / 7)
    # A row that is in several matches shows each of its variables, one dot inside the other.
    layers = np.zeros(len(x))
    for name, color in colors.items():
        if len(rows := np.unique(scene.bound[scene.variables == name])):
            is_rare = is_crowded and len(rows) * 20 < len(scene.bound)
            areas = (size * (2 if is_rare else 1.1) * 0.55 ** layers[rows]) ** 2
            axes.scatter(x[rows], y[rows], areas, color=color, zorder=3 + is_rare, label=name, lw=0)
            layers[rows] += 1
    if len(rows := np.unique(scene.bound[np.isin(scene.variables, consumed)])):
        ring: dict[str, Any] = (
            {"ms": size * 1.3, "mew": 0.4} if is_crowded else {"ms": size * 1.8, "mew": 0.8}
        )
        axes.plot(x[rows], y[rows], zorder=5, label="consumed", **(_RING | ring))
    axes.margins(x=0.02, y=0.12)


def _coordinates(column: pa.ChunkedArray) -> Any:
    import pyarrow.compute as pc

    type = types.type_of(column.type)
    if type.family in types.NUMERIC:
        return column.cast(pa.float64(), safe=False).to_numpy()
    if type.family in types.MOMENTS:
        return (pc.local_timestamp(column) if type.zone else column).to_numpy()
    return column.cast(pa.string()).fill_null("NULL").to_numpy()


def _categories(axes: Axes, texts: Any, scene: Scene) -> Any:
    """One line for each value, with those that were matched first."""
    names = list(dict.fromkeys([*texts[scene.bound], *texts]))
    if len(names) > _MOST_CATEGORIES:
        names[_MOST_CATEGORIES - 1 :] = ["(others)"]
    axes.set_yticks(range(len(names)), [_legible(name[:30]) for name in names], fontsize="small")
    lines = {name: line for line, name in enumerate(names)}
    return np.array([lines.get(text, len(names) - 1) for text in texts])
