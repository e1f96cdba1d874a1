"""Names of columns. A user's name is never parsed, and ours begin with `HIDDEN`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as sf

HIDDEN = "_flow_"
TIME, END, TIE, CHANGE, CLOCK = (HIDDEN + x for x in ("time", "end", "tie", "change", "clock"))
FIRST, LAST = HIDDEN + "first", HIDDEN + "last"
"""The first and the last pane of a partial aggregate."""
Values = dict[str, Any]


def column(name: str, table: str = "") -> Column:
    return sf.col((table and f"{table}.") + "`" + name.replace("`", "``") + "`")


def columns(names: Iterable[str]) -> list[Column]:
    return [column(name) for name in names]
