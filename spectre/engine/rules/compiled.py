"""Checked rules, bound to the schema of whatever they run on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, singledispatch
from typing import Any

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Engine
from spectre.engine.rules.indexed import Group, IndexedRules
from spectre.errors import LimitError, QueryError, RulesError, SpectreError
from spectre.language.checking.sharing import check_bound_member, check_member
from spectre.language.diagnostics import suggestion


class Faults:
    """Collects the first error of each rule, so that all faulty rules are reported at once."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._found: dict[str, SpectreError] = {}

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        try:
            yield
        except (QueryError, LimitError) as error:
            self._found.setdefault(name, error)

    def raise_any(self) -> None:
        if self._found:
            raise RulesError({n: self._found[n] for n in self._names if n in self._found})


def share_groups(shared: object, names: Sequence[str]) -> tuple[Group, ...]:
    """The groups, and the members of each, in the order of `names`."""

    def items_of(given: object) -> list[Any]:
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            raise QueryError('shared is a list of lists of names, such as [["a", "b"]]')
        return list(given)

    place = {name: number for number, name in enumerate(names)}
    groups = [items_of(group) for group in items_of(shared)]
    seen = set()
    for name in (name for group in groups for name in group):
        if not isinstance(name, str) or name not in place:
            raise QueryError(
                f"shared names {name!r}, which is no rule{suggestion(str(name), names)}"
            )
        if name in seen:
            raise QueryError(f"shared names {name!r} twice; a rule is in one group at most")
        seen.add(name)
    ordered = [tuple(sorted(group, key=place.__getitem__)) for group in groups if group]
    return tuple(sorted(ordered, key=lambda group: place[group[0]]))


def check_groups(rules: Mapping[str, Compiled], shared: Sequence[Group], faults: Faults) -> None:
    """`rules` may lack those that are known to be faulty."""
    for group in shared:
        members = [name for name in group if name in rules]
        for name in members:
            with faults.of(name):
                check_member(rules[name].checked, rules[members[0]].checked, members[0])


class CompiledRules:
    """What lies behind a public `RuleSet`. It keeps what it bound to the last schema."""

    def __init__(self, rules: Mapping[str, Compiled], shared: Sequence[Group] = ()) -> None:
        self.rules = dict(rules)
        self.shared = tuple(shared)
        self._last: BoundRules | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledRules, (self.rules, self.shared)

    def only(self, names: Collection[str]) -> CompiledRules:
        """These rules, in the order of the set. Only a group that consumes nothing may be split."""
        rules = {name: rule for name, rule in self.rules.items() if name in names}
        groups = [group for group in self.shared if all(name in rules for name in group)]
        return CompiledRules(rules, groups)

    def bound(self, schema: pa.Schema) -> BoundRules:
        """Raises `RulesError` for all the rules that do not fit."""
        last = self._last
        if last is None or not last.schema.equals(schema):
            last = self._last = BoundRules(self, schema)
        return last

    def columns(self, schema: pa.Schema) -> list[str]:
        """Those that some rule or its output reads, in the schema's order."""
        needed = set().union(*(engine.columns for engine in self.bound(schema).engines.values()))
        return [name for name in schema.names if name in needed]


@singledispatch
def compiled_rules(rules: object) -> CompiledRules:
    """For the layers that take a public `RuleSet` and lie under it. It registers itself."""
    if not isinstance(rules, CompiledRules):
        raise QueryError(f"a rule set is what compile_rules gives, not a {type(rules).__name__}")
    return rules


class BoundRules:
    def __init__(self, compiled: CompiledRules, schema: pa.Schema) -> None:
        self.schema = schema
        self.engines: dict[str, Engine] = {}
        """In the order of the set."""
        faults = Faults(compiled.rules)
        for name, rule in compiled.rules.items():
            with faults.of(name):
                self.engines[name] = rule.engine(schema)
        for group in compiled.shared:
            plans = {name: self.engines[name].plan for name in group if name in self.engines}
            for name, plan in plans.items():
                first = next(iter(plans))
                with faults.of(name):
                    check_bound_member(compiled.rules[name].checked, plan, plans[first], first)
        faults.raise_any()

        pool_of = {name: group for group in compiled.shared if self._pools(group) for name in group}
        for name in pool_of:
            self.engines[name] = as_member(self.engines[name])
        self.groups = list(dict.fromkeys(pool_of.get(name, (name,)) for name in self.engines))
        """What runs as one: each share group that consumes, and each other rule by itself."""

    @cached_property
    def indexed(self) -> IndexedRules:
        return IndexedRules(self.engines, self.groups)

    def _pools(self, group: Group) -> bool:
        return len(group) > 1 and any(self.engines[name].plan.consume for name in group)


def as_member(engine: Engine) -> Engine:
    """Rows vanish under a member of a share group, also if it consumes none itself."""
    if engine.core_plan.consumes:
        return engine
    core = replace(engine.core_plan, consumes=True, windows_interact=True, windows_wait=True)
    return Engine(engine.plan, core)
