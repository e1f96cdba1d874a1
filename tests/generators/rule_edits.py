"""A random rule set, and the edits that people make to one."""

import re
from itertools import count

from tests.generators.queries import RandomQuery
from tests.generators.tables import KINDS
from tests.reference import RuleSet

_CLOCKS = {"t": 10, "pos": 2, "tick": 2, "day": 1}
_TUNABLE = re.compile(
    r"^(?:MEASURES|DEFINE|HAVING) .*?(?=^[A-Z)]|\Z)", flags=re.MULTILINE | re.DOTALL
)


class RandomRules:
    """`clock` is the first ORDER BY column of every rule, or None if they may differ."""

    def __init__(self, rng, rows, *, one_clock, failing):
        self.rng = rng
        self.rows = rows
        self.failing = failing
        self.clock = rng.weighted(_CLOCKS) if one_clock else None
        self.usual_keys = [self._new_keys() for _ in range(rng.pick(1, 2, 2, 3))]
        self.names = (f"r{number}" for number in count(8))  # Not in the order of their spelling.
        self.texts, self.keys, self.shareable, self.shared = {}, {}, set(), []
        for size in rng.pick([1, 1], [2], [3, 1], [2, 2], [2, 3, 1, 1], [2, 2, 2], [4, 1]):
            keys = rng.choice(self.usual_keys)
            names = [self._write(next(self.names), keys, shared=size > 1) for _ in range(size)]
            self.shared += [names] * (size > 1)
        self._reorder()

    def rule_set(self):
        shared = [self.rng.sample(group, len(group)) for group in self.shared if len(group) > 1]
        return RuleSet(dict(self.texts), shared, dict(self.rng.params))

    def edit(self):
        edits = {self._retune: 8, self._add: 3, self._remove: 2, self._rewrite: 2}
        edits |= {self._reformat: 1, self._regroup: 2, lambda _: self._reorder(): 0.5}
        for _ in range(self.rng.pick(1, 2, 3, 5)):
            self.rng.weighted(edits)(self.rng.choice(list(self.texts)))

    def _new_keys(self):
        rng = self.rng
        tie_break = rng.pick(["id"], ["id"], ["id DESC"], ["kind", "id"], [], [])
        partition_by = rng.pick([], [], ["k"], ["k"], ["k"], ["k", "ok"])
        return partition_by, [self.clock or rng.weighted(_CLOCKS), *tie_break]

    def _write(self, name, keys, *, shared):
        rng = self.rng
        self.texts[name] = RandomQuery(
            rng,
            self.rows,
            standard=False,
            windowed=rng.maybe(0.85),
            consuming=rng.maybe(0.8 if shared else 0.4),
            partitioned=False,
            tie_free=False,
            failing=self.failing and rng.maybe(0.35),
            clocked=True,
            keys=keys,
            shared=shared,
            alerts=rng if rng.maybe(0.4) else None,
        ).sql
        self.keys[name] = keys
        (self.shareable.add if shared else self.shareable.discard)(name)
        return name

    def _add(self, _name):
        keys = self.rng.pick(*self.usual_keys, self._new_keys())
        name = self._write(next(self.names), keys, shared=self.rng.maybe(0.5))
        if self.rng.maybe(0.5):
            self._regroup(name)

    def _remove(self, name):
        if len(self.texts) > 1:
            self._leave_group(name)
            del self.texts[name]

    def _rewrite(self, name):
        self._write(name, self.keys[name], shared=name in self.shareable)

    def _reformat(self, name):
        self.texts[name] = "-- Reviewed.\n" + self.texts[name].replace(",\n  ", ",\n    ")

    def _reorder(self):
        self.texts = dict(self.rng.sample(list(self.texts.items()), len(self.texts)))

    def _regroup(self, name):
        if self._leave_group(name) or name not in self.shareable:
            return
        fit = [n for n in self.texts if n in self.shareable and self.keys[n] == self.keys[name]]
        if partners := [other for other in fit if other != name]:
            partner = self.rng.choice(partners)
            if not any(partner in group for group in self.shared):
                self.shared.append([partner])
            next(group for group in self.shared if partner in group).append(name)

    def _leave_group(self, name):
        """Whether it was in one."""
        was_in = any(name in group for group in self.shared)
        self.shared = [[other for other in group if other != name] for group in self.shared]
        return was_in

    def _retune(self, name):
        self.texts[name] = _TUNABLE.sub(lambda clause: self._retuned(clause[0]), self.texts[name])

    def _retuned(self, clause):
        rng = self.rng
        for parameter in re.findall(r"kind (?:=|IN|NOT IN) :(\w+)", clause):
            is_list = isinstance(rng.params[parameter], list)
            rng.params[parameter] = rng.some(list(KINDS), 4) if is_list else rng.choice(KINDS)
        values = {
            r"(?<=kind = )'[a-e]'": lambda: repr(rng.choice(KINDS)),
            r"(?<= IN )\('[a-e]'(, '[a-e]')*\)": lambda: f"({str(rng.some(KINDS, 4))[1:-1]})",
            r"(?<=[<>=] )\d(?![\d.e])": lambda: str(rng.randrange(10)),
        }
        for pattern, value in values.items():
            clause = re.sub(pattern, lambda m, v=value: v() if rng.maybe(0.6) else m[0], clause)
        return clause
