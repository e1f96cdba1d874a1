"""Feeds a case to a rule stream, with its updates, and compares what comes out."""

from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal

import spectre
from tests import reference
from tests.stream.feeding import split


def compiled(rule_set):
    return spectre.compile_rules(rule_set.rules, params=rule_set.params, shared=rule_set.shared)


class Fed:
    """A stream, and the rows that each of its rules has given."""

    def __init__(self, rules, schema, **options):
        self.rules, self.stream = rules, rules.stream(schema, **options)
        self.rows = defaultdict(list)

    def take(self, found):
        assert list(found) == list(self.rules.names)
        for name in found.matched:
            self.rows[name] += found[name].to_pylist()

    def push(self, rng, table, restores=0.0):
        for batch in split(rng, table):
            self.take(self.stream.push(batch))
            if rng.maybe(restores):
                assert not self.restore(self.rules)

    def restore(self, rules):
        self.rules, self.stream = rules, rules.restore(self.stream.snapshot())
        return self.stream.changes

    def update(self, rules):
        self.rules = rules
        return self.stream.update(rules)

    def close(self):
        self.take(self.stream.close())
        return self.rows


def feed(case, rng, parts, *, restores=0.0, **options):
    """`parts` are the events before each update, and after the last. Half are made by a restore."""
    fed, rule_set = Fed(compiled(case.rule_set), case.table.schema, **options), case.rule_set
    fed.push(rng, parts[0], restores)
    for update, part in zip(case.updates, parts[1:], strict=True):
        fed.take(fed.stream.advance(update.time))
        changes = rng.pick(fed.update, fed.restore)(compiled(update.rule_set))
        expected = reference.changes(rule_set, update.rule_set)
        if not fed.stream.suspended and options.get("on_error") != "suspend":
            # To the reference, a list in another order has other values.
            assert set(changes.retuned) <= expected.pop("retuned"), case
            assert {kind: set(getattr(changes, kind)) for kind in expected} == expected, case
        rule_set = update.rule_set
        fed.push(rng, part, restores)
    fed.close()
    return fed


def parts_of(case):
    cuts = [0, *(update.cut for update in case.updates), len(case.table)]
    return [case.table[start:end] for start, end in zip(cuts, cuts[1:])]  # noqa: B905, RUF007


def rounded(value):
    """The reference computes floats by other formulas."""
    if isinstance(value, dict | list):
        return tuple(map(rounded, value.items() if isinstance(value, dict) else value))
    if isinstance(value, tuple):
        return value[0], rounded(value[1])
    return f"{round(float(value), 9) + 0.0:.7g}" if isinstance(value, float | Decimal) else value


def total(rows):
    """The rows as a bag, or what the changes of a repairing stream add up to."""
    bag = Counter()
    for row in map(dict, rows):
        change = row.pop("change", 1)
        bag[rounded(row)] += change
        assert bag[rounded(row)] >= 0, f"{row} is retracted, but never came out"
    return +bag


def assert_gives(case, expected, rows, names=None):
    """A rule that goes may have let a window overtake one that the reference waits for."""
    for name in expected if names is None else names:
        wanted, got = total(expected[name]), total(rows[name])
        assert not wanted - got, f"{name} lacks {wanted - got}\n{case}"
        extra = got - wanted
        for kept in range(len(case.updates)) if extra else ():
            uncut = replace(case, updates=case.updates[:kept]).expected().get(name, [])
            if _ends(name, case, kept) and isinstance(uncut, list):
                extra -= total(uncut) - wanted
        assert not extra, f"{name} has {extra} too\n{case}"


def _ends(name, case, update):
    sets = [case.rule_set, *(each.rule_set for each in case.updates)]
    changes = reference.changes(sets[update], sets[update + 1])
    return name in changes["removed"] | changes["restarted"]
