"""Switches for tests and experiments. None of them, but `validate_commits`, changes a result.

The fields mirror those in match/plan.hpp, speculate/settings.hpp and stream/stream_plan.hpp under
native/, which explain them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Simulation:
    seed: int = 0
    step_cost: float = 10e-9
    cycle_cost: float = 200e-9
    visit_cost: float = 5e-9
    wake_cost: float = 10e-6
    jitter: float = 0.02
    stall_chance: float = 0
    late_update_chance: float = 0


@dataclass(frozen=True)
class Tuning:
    vector: bool = True
    bulk: bool = True
    memo: bool = True
    index: bool = True
    lookahead: bool = True
    buckets: bool = True
    bucketed_rows: int = 1 << 20
    """From so many rows on, keys are grouped in buckets where that pays; at 0, always."""
    patience: float = math.inf
    """The seconds after which matching ends in a TimeoutError."""
    sparse_share: float = 1 / 16
    """In a rule set, a filter with more of the rows for candidates runs on whole columns."""
    resident_keys: int = 1 << 14
    few_windows: int = 16
    long_span: int = 4096

    windows_per_version: int = 0
    rows_per_slice: int = 0
    row_cost: float = 0
    fixed_probability: float | None = None
    contrary_model: bool = False
    foresight: bool = False
    most_versions: int = 0
    most_buffered_bytes: int = 64 << 20
    oversubscribe: bool = False
    validate_commits: bool = True
    never_yields: bool = False
    only_relay: bool = False
    elastic: bool = True
    simulation: Simulation | None = None


_DEFAULT = Tuning()
_current = ContextVar("tuning", default=_DEFAULT)


def current_tuning() -> Tuning:
    return _current.get()


@contextmanager
def tuned(**changes: Any) -> Iterator[None]:
    token = _current.set(replace(_current.get(), **changes))
    try:
        yield
    finally:
        _current.reset(token)
