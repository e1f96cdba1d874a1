"""Runs a rule set over a whole table."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

import spectre._core as _core
from spectre.engine.execution import Engine, Strategy
from spectre.engine.lowering import lower
from spectre.engine.rules.compiled import BoundRules, Faults, as_member
from spectre.engine.rules.indexed import Group, IndexedRules, blaming
from spectre.engine.rules.tables import Tables
from spectre.engine.tuning import current_tuning


@dataclass
class Outcome:
    """By rule, in no particular order."""

    tables: dict[str, pa.Table] = field(default_factory=dict)
    """Of those that have rows."""
    counters: dict[str, dict[str, Any]] = field(default_factory=dict)


def run_rules(
    bound: BoundRules, events: pa.Table, workers: int, strategy: Strategy, as_of: object = None
) -> Outcome:
    outcome = Outcome()
    if as_of is None:
        _run(bound.indexed, events, workers, strategy, False, outcome)
        return outcome

    from spectre.engine.as_of import past_of

    engines = open_engines(bound, events, as_of)
    for groups in _by_clock(bound):
        own = {name: engines[name] for group in groups for name in group}
        # If any rule measures on the times, a NULL among them must reach it.
        past = past_of(max((e.plan for e in own.values()), key=lambda p: p.is_timed), events, as_of)
        with past.in_input_rows():
            _run(IndexedRules(own, groups), past.events, workers, strategy, True, outcome)
    return outcome


def open_engines(bound: BoundRules, events: pa.Table, as_of: object) -> dict[str, Engine]:
    """For an input that goes on at `as_of`."""
    from spectre.engine.as_of import moment_of, watermark_at

    faults = Faults(bound.engines)
    engines = {}
    for name, engine in bound.engines.items():
        with faults.of(name):
            watermark = watermark_at(engine.plan, moment_of(engine.plan, events, as_of))
            engines[name] = Engine(
                engine.plan, lower(engine.plan, is_open=True, watermark=watermark)
            )
    faults.raise_any()
    members = {name for group in bound.groups if len(group) > 1 for name in group}
    return {name: as_member(each) if name in members else each for name, each in engines.items()}


def _by_clock(bound: BoundRules) -> list[list[Group]]:
    """The groups, by what decides which rows are past."""
    alike: dict[Hashable, list[Group]] = {}
    for group in bound.groups:
        key = bound.engines[group[0]].plan.order_by[0]
        alike.setdefault((key.input.identity, key.nulls_first), []).append(group)
    return list(alike.values())


def _run(
    rules: IndexedRules,
    events: pa.Table,
    workers: int,
    strategy: Strategy,
    is_open: bool,
    outcome: Outcome,
) -> None:
    indexed = rules.read(events, workers, is_open=is_open)
    tables = Tables(events, workers)
    for groups in rules.arrangements.values():
        numbers = list(map(rules.numbered, groups))
        outputs = _core.Arrangement(indexed, numbers[0][0], workers).run(
            numbers, strategy, current_tuning(), workers
        )
        for group, output in zip(groups, outputs, strict=True):
            with blaming(group):
                for name, (batches, counters) in zip(group, output.take(), strict=True):
                    outcome.counters[name] = counters
                    if batches:
                        tables.add(name, rules.engines[name].plan, batches)
    del indexed  # The tables may need its memory.
    for name, matches in tables.build().items():
        with blaming((name,)):
            if finished := rules.engines[name].finished(matches):
                outcome.tables[name] = finished
