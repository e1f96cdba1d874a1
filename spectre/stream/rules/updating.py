"""What an update does to each rule. Only the rules whose texts or values differ are looked into."""

from __future__ import annotations

import json
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.results import output_schema
from spectre.engine.rules.compiled import CompiledRules, Faults
from spectre.errors import LimitError, QueryError
from spectre.language import CheckedQuery, Plan
from spectre.language.retuning import Difference, difference
from spectre.stream.changes import with_change
from spectre.stream.clock import has_clock
from spectre.stream.rules.rule_list import Cut, Edition, Rule, RuleList


@dataclass(frozen=True)
class Changes:
    """The names of the rules that an update has changed."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    retuned: tuple[str, ...] = ()
    restarted: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.retuned or self.restarted)


class _Fate(Enum):
    STAYS = auto()
    REFITS = auto()
    """Its later windows get other limits or functions."""
    RETUNES = auto()
    STARTS = auto()


def updated(
    old: RuleList, rules: CompiledRules, schema: pa.Schema, cut: Cut, *, repairs: bool
) -> tuple[RuleList, Changes]:
    """Raises `RulesError` for the rules that do not fit the stream."""
    if not rules.rules:
        raise QueryError("a live stream needs at least one rule")
    groups = {name: (name,) for name in rules.rules} | {n: g for g in rules.shared for n in g}
    fates = {
        name: _fate(old.rules.get(name), query, groups[name], schema)
        for name, query in rules.rules.items()
    }
    starting = {groups[name] for name, fate in fates.items() if fate is _Fate.STARTS}
    fresh = {name: query for name, query in rules.rules.items() if groups[name] in starting}
    bound = CompiledRules(fresh, [g for g in rules.shared if g in starting]).bound(schema)
    plans = {name: engine.plan for name, engine in bound.engines.items()}
    clock = _checked_clock(old.clock, plans, rules, repairs=repairs)

    numbers, keyings = count(old.numbers + 1), dict(old.keyings)
    pools = {name: number for pool, number in zip(bound.groups, numbers) for name in pool}  # noqa: B905
    new: dict[str, Rule] = {}
    for name, query in rules.rules.items():
        if name in fresh:
            keying = keyings.get(keys := _keying_of(plans[name])) or next(numbers)
            keyings[keys], first = keying, Edition(next(numbers), query, cut)
            new[name] = Rule(groups[name], pools[name], keying, cut, (first,))
        elif fates[name] is _Fate.STAYS:
            new[name] = old.rules[name]
        else:
            new[name] = old.rules[name].retuned(query, next(numbers), cut)
    used = {rule.keying for rule in new.values()}
    keyings = {keys: number for keys, number in keyings.items() if number in used}
    if (last := next(numbers) - 1) > old.numbers:
        model = next(iter(new.values())).query.engine(schema).plan
        _check_without_clock(model, len(keyings), is_repairing=repairs and cut.arrived > 0)
    return RuleList(new, clock, keyings, last), Changes(
        added=tuple(name for name in fresh if name not in old.rules),
        removed=tuple(name for name in old.rules if name not in new),
        retuned=tuple(n for n, fate in fates.items() if fate is _Fate.RETUNES and n not in fresh),
        restarted=tuple(name for name in fresh if name in old.rules),
    )


def _fate(rule: Rule | None, query: Compiled, group: tuple[str, ...], schema: pa.Schema) -> _Fate:
    """But for what the others of its group do."""
    if rule is None or not rule.editions or rule.group != group:
        return _Fate.STARTS
    old, new = rule.query.checked, query.checked
    if old is new:
        return _Fate.STAYS
    found = difference(old, new)
    if found is Difference.MORE:
        return _Fate.STARTS
    is_equipped_alike = _equipment(old) == _equipment(new)
    is_same = found is Difference.NONE and is_equipped_alike
    if not (is_same and old.text == new.text) and not _keeps_shape(rule.query, query, schema):
        return _Fate.STARTS
    if is_same:
        return _Fate.STAYS
    if rule.fault:
        return _Fate.STARTS
    return _Fate.RETUNES if found is Difference.VALUES else _Fate.REFITS


def _equipment(query: CheckedQuery) -> object:
    return query.limits, {name: each.identity for name, each in query.functions.items()}


def _keeps_shape(old: Compiled, new: Compiled, schema: pa.Schema) -> bool:
    """A value can change the type of a measure, or fold away the test that made windows wait."""
    try:
        engines = old.engine(schema), new.engine(schema)
    except (QueryError, LimitError):
        return False  # If it is the new one, starting it raises this again, with its name.
    before, after = ((output_schema(x.plan), x.core_plan.windows_wait) for x in engines)
    return before == after


def _check_without_clock(plan: Plan, keyings: int, *, is_repairing: bool) -> None:
    if has_clock(plan) or not plan.order_by:
        return
    advice = "begin ORDER BY with an ascending time or number"
    if keyings > 1:
        raise QueryError(
            "these rules have no watermark, so an event could be late for only some of them; give "
            f"all the same PARTITION BY and ORDER BY, or {advice}"
        )
    if is_repairing:
        raise QueryError(
            "without a watermark, a repair could not tell whether an event belongs before a "
            f'change of the rules or after it; {advice}, or do without late="repair"'
        )


def _keying_of(plan: Plan) -> str:
    partition = sorted([key.name, *sorted(key.columns)] for key in plan.partition_by)
    order = [[key.input.name, key.descending, key.nulls_first] for key in plan.order_by]
    return json.dumps([partition, order])


def _clock_of(plan: Plan) -> str:
    if not plan.order_by:
        return "no ORDER BY"
    key = plan.order_by[0]
    return f"ORDER BY {key.input.name}{' DESC' * key.descending}{' NULLS FIRST' * key.nulls_first}"


def _checked_clock(
    clock: str | None, plans: dict[str, Plan], rules: CompiledRules, *, repairs: bool
) -> str | None:
    faults = Faults(plans)
    for name, plan in plans.items():
        clock, query = clock or _clock_of(plan), rules.rules[name].checked
        with faults.of(name):
            if repairs:
                with_change(output_schema(plan))
            if _clock_of(plan) != clock:
                raise QueryError(
                    "the rules of a live stream begin ORDER BY alike, since they have one "
                    f"watermark; this one has {_clock_of(plan)}, and the stream {clock}",
                    query.text,
                    query.syntax.offsets.get("order_by", query.syntax.offsets["pattern"]),
                )
    faults.raise_any()
    return clock
