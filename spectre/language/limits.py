"""The budgets that a query and its searches stay within."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

from spectre.errors import QueryError
from spectre.language.diagnostics import suggestion

_LARGEST = 2**62


@dataclass(frozen=True)
class Limits:
    query_length: int = 1_000_000
    """Characters of query text."""
    nesting: int = 100
    """Depth of an expression or a pattern."""
    quantifier: int = 10_000_000
    """The largest bound of a quantifier."""
    search_steps: int = 20_000_000
    """Steps of the search from one start row, on top of an allowance for each row it reaches."""
    search_memory: int = 1 << 30
    """Bytes that one worker's search holds."""
    stream_memory: int = 4 << 30
    """Bytes of events and state that a live stream holds between pushes."""

    @classmethod
    def with_overrides(cls, overrides: Mapping[str, int] | None) -> Limits:
        names = [field.name for field in fields(cls)]
        for name, value in (overrides or {}).items():
            if name not in names:
                known = f"the limits are {', '.join(names)}{suggestion(str(name), names)}"
                raise QueryError(f"there is no limit {name!r}; {known}")
            if isinstance(value, bool) or not isinstance(value, int) or value < 1:
                raise QueryError(f"the limit {name} must be a positive integer, not {value!r}")
        return cls(**{name: min(value, _LARGEST) for name, value in (overrides or {}).items()})
