"""The errors of single rules: what they say, and which rules hold too much."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from spectre.errors import DataError, LimitError, SpectreError
from spectre.stream.rules.bound_rules import BoundRules

if TYPE_CHECKING:
    from spectre._core import Fault, UsageByEdition


def raised_by(faults: list[Fault], bound: BoundRules) -> dict[str, Exception]:
    found: dict[str, Exception] = {}
    for fault in faults:
        try:
            fault.throw()
        except Exception as error:  # A user's function may raise any.
            found.setdefault(bound.editions[fault.edition].rule, error.with_traceback(None))
    return found


def named(rule: str, error: Exception) -> SpectreError:
    """An error of ours that names the rule. That of a user's function becomes its cause."""
    if isinstance(error, LimitError):
        return LimitError(f"rule {rule!r}: {error.message}", error.limit)
    if isinstance(error, DataError):
        return DataError(f"rule {rule!r}: {error.message}", None, error.row, error.column)
    call = getattr(error, "__spectre_function__", "a function")
    wrapped = DataError(f"rule {rule!r}: {call} raised {error!r}")
    wrapped.__cause__ = error
    return wrapped


def holdings(usage: UsageByEdition, bound: BoundRules) -> tuple[Counter[str], Counter[str]]:
    """By rule: the keys with open windows, and the bytes."""
    keys, held = Counter[str](), Counter[str]()
    for number, (own_keys, own_bytes) in usage.items():
        keys[bound.editions[number].rule] += own_keys
        held[bound.editions[number].rule] += own_bytes
    return keys, held


def past_own_limits(held: Mapping[str, int], bound: BoundRules) -> dict[str, Exception]:
    """A rule that was compiled by itself may have a lower limit than the stream."""
    limits = {name: limit for name in held if (limit := bound.limits[name]) < bound.limit}
    return {
        name: too_much(f"its open windows hold {held[name]} bytes, more than {limit}")
        for name, limit in limits.items()
        if held[name] > limit
    }


def too_much(what: str) -> LimitError:
    return LimitError(f"{what}; a shorter window would free some", "stream_memory")
