"""What a run reports about itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The figures of one run. Later releases may add fields."""

    strategy: str
    """"sequential", "parallel" or "speculative": what ran for most of the time."""
    reason: str
    """Why, in words."""
    workers: int
    events: int
    windows: int
    matches: int
    groups_created: int
    """Searches that bound at least one row: partial matches."""
    groups_completed: int
    """Those of them that became matches."""
    versions_created: int
    versions_dropped: int
    rollbacks: int
    max_tree_size: int
    commits_under_completion: int
    """Committed versions that had rightly assumed an open group to complete ..."""
    commits_under_abandon: int
    """... or to be abandoned."""
    seconds: float
    tree_seconds: float = 0.0
    """For which the dependency tree ran."""
    version_seconds: float = 0.0
    """That all workers together spent on its versions ..."""
    dropped_seconds: float = 0.0
    """... and on those that were then dropped."""

    @property
    def workers_used(self) -> float:
        """On average while the tree ran; `workers` if it did not."""
        return self.version_seconds / self.tree_seconds if self.tree_seconds else self.workers


def stats_from(counters: Mapping[str, Any], *, events: int, seconds: float) -> Stats:
    """Picks the public figures from the core's counters."""
    known = {**counters, "events": events, "seconds": seconds}
    return Stats(**{field.name: known[field.name] for field in fields(Stats)})
