"""A family of values, such as numbers, with the styles in which people write it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa


@dataclass(frozen=True)
class Family:
    name: str
    """Mostly, the type name under which a user asks for it."""
    noun: str
    """For messages: "'x' is not a number"."""
    parse: Callable[[pa.Array, str], pa.Array]
    """Reads trimmed cells in one style, in the narrowest type. Raises `ValueError` if it cannot."""
    styles: Mapping[str, str] = field(default_factory=lambda: {"": ""})
    """Each style with the option that selects it. One style holds for a whole column."""
    looks: re.Pattern[str] | None = None
    """Loosely, what a value looks like."""
