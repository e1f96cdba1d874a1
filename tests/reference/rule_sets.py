"""A rule set over a table: its share groups, and the updates of a live stream.

A rule that shares nothing is a group of one. A group lives from a fresh start to the update that
ends it, and each life is evaluated on its own, on the events that it sees.
"""

from dataclasses import dataclass

import pyarrow as pa

from tests.reference.comparison import ERROR
from tests.reference.interpreter import output_of, prepare, room_to_recurse
from tests.reference.outcomes import Budget, EvaluationError, UndecidedError
from tests.reference.updates import changes
from tests.reference.windows import windows_of


@dataclass
class Life:
    names: tuple
    versions: list
    """(time, rule set): the values of the windows whose first row is not before that time. The
    first time is the fresh start's, or None for the input's start."""
    end: object = None


def run_rules(rule_set, table, as_of=None, *, updates=(), steps=None):
    """Each rule's rows, or `ERROR` if it or another of its share group reaches an error.

    `updates` are (time, rule set), by time: the events before that time have been released when
    the set takes over. A rule's rows are those of all its lives, one life after another.
    """
    found, budget = {}, Budget(steps)
    for life in _lives(rule_set, updates, as_of):
        try:
            with room_to_recurse(len(table)):
                outputs = _run_life(life, table, budget)
        except EvaluationError:
            outputs = [ERROR] * len(life.names)
        for name, rows in zip(life.names, outputs, strict=True):
            earlier = found.get(name, [])
            found[name] = ERROR if ERROR in (earlier, rows) else earlier + rows
    return found


def _lives(first, updates, as_of):
    lives, current, previous = [], {}, None
    for time, rule_set in [(None, first), *updates]:
        changed = changes(previous, rule_set) if previous else {"removed": (), "restarted": ()}
        for name in [*changed["removed"], *changed["restarted"]]:
            if life := current.pop(previous.group_of(name), None):
                life.end = time
        for names in dict.fromkeys(map(rule_set.group_of, rule_set.rules)):
            if names not in current:
                current[names] = Life(names, [], as_of)
                lives.append(current[names])
            current[names].versions.append((time, rule_set))
        previous = rule_set
    return lives


def _run_life(life, table, budget):
    start = life.versions[0][0]
    rules = [_Rule(name, life.versions, table) for name in life.names]
    if start is not None:
        times = table[rules[0].clock].to_pylist()
        kept = [table[row : row + 1] for row, time in enumerate(times) if time >= start]
        table = pa.concat_tables([table[:0], *kept])
    prepared = [prepare(rule.queries[0], table, life.end, budget) for rule in rules]
    for partitions in zip(*(partitions for partitions, _ in prepared), strict=True):
        _run_partition(rules, partitions)
    return [output_of(partitions, names) for partitions, names in prepared]


def _run_partition(rules, partitions):
    """`partitions` are the same rows, once for each rule of the group."""
    pool, windows, held_back = set(), [], set()
    for number, partition in enumerate(partitions):
        partition.consumed = pool
        windows += [(number, window) for window in windows_of(partition)]
    consumes = any(partition.query.consume != "NONE" for partition in partitions)
    # The sort is stable: ties go to the earlier rule, and then to the window that opened first.
    for number, window in sorted(windows, key=lambda pair: pair[1].first):
        if number in held_back:
            continue
        partition = partitions[number]
        partition.query = rules[number].query_at(partition.rows[window.first])
        try:
            partition.evaluate(window)
        except UndecidedError:
            if consumes:
                return
            if partition.windows_interact():
                held_back.add(number)


class _Rule:
    """One rule in one life."""

    def __init__(self, name, versions, table):
        self.queries = [rule_set.query(name) for _, rule_set in versions]
        self.update_times = [time for time, _ in versions[1:]]
        order_by = self.queries[0].order_by
        spelling = {column.upper(): column for column in table.column_names}
        self.clock = spelling.get(order_by[0][0], order_by[0][0]) if order_by else None

    def query_at(self, first_row):
        query = self.queries[sum(first_row[self.clock] >= time for time in self.update_times)]
        # Only the first query has been given the default measures.
        query.measures = query.measures or self.queries[0].measures
        return query
