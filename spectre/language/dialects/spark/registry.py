"""The functions that Spark computes otherwise, and the note that each makes of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from spectre.language import lowering
from spectre.language.lowering import Fold, Site
from spectre.language.lowering.registry import Entry, Lowering, register
from spectre.language.types import Typed

FUNCTIONS: dict[str, Entry] = {}
AGGREGATES: dict[str, Entry] = {}


def function(*names: str) -> Callable[[Lowering], Lowering]:
    """It must take every number of arguments that the default dialect's takes."""
    return lambda lower: register(FUNCTIONS, names, lower)


def aggregate(*names: str) -> Callable[[Lowering], Lowering]:
    return lambda lower: register(AGGREGATES, names, lower)


def by_default(site: Site, *arguments: Typed | None) -> Typed:
    """The same function or operator in the default dialect. `None` is an absent argument."""
    name = site.name.lower()
    entry = lowering.FUNCTIONS.get(name) or lowering.FUNCTIONS[f"<{name}>"]
    return entry.lower(site, *filter(None, arguments))


def folded_by_default(fold: Fold, *arguments: Typed | None) -> Typed:
    return lowering.AGGREGATES[fold.site.name.lower()].lower(fold, *filter(None, arguments))


class Difference(NamedTuple):
    offset: int
    expression: str
    by_default: str
    in_spark: str
    """Like `by_default`, it continues a sentence that begins with the expression."""


@dataclass(frozen=True, eq=False)
class WatchedSite(Site):
    differences: list[Difference] = field(default_factory=list)


def differs(site: Site, by_default: str, in_spark: str) -> None:
    """Both dialects can give a value here, and not the same one."""
    if isinstance(site, WatchedSite):
        site.differences.append(Difference(site.offset, site.source, by_default, in_spark))
