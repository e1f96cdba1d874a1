"""Runs a rule on an example's events, as it runs in its set: together with its share group."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.fitting import open_for
from spectre.files.needs import Needs, name_key
from spectre.files.options import ReadOptions
from spectre.files.queries import checked_in
from spectre.files.writing.output import Output
from spectre.rules.rule_set import RuleSet, compiled_rules_of
from spectre.testing.difference import Difference, compare
from spectre.testing.examples import Example


def matches_of(
    rules: RuleSet, example: Example, options: ReadOptions, note: Callable[[str], None]
) -> pa.Table:
    if example.events is None:
        raise DataError(f"there is no {example.name}.events.csv for it", str(example.expected))
    names = next((group for group in rules.shared if example.rule in group), [example.rule])
    group = compiled_rules_of(rules).only(names)
    # One option serves all examples, though each has only the columns of its own rules.
    read = Needs.of_all(checked_in(group))
    keys = read.required if read.possible is None else read.possible
    types = {name: one for name, one in options.types.items() if name_key(name) in keys}
    with open_for(group, [str(example.events)], replace(options, types=types), note) as opened:
        source, columns = opened
        return RuleSet(group).run(source.batches(columns).read_all())[example.rule]


def difference_of(example: Example, matches: pa.Table, options: ReadOptions) -> Difference:
    if example.expected is None:
        message = f"there is no {example.name}.expected.csv; --write makes it from what is found"
        raise DataError(message, str(example.events))
    return compare(example.expected, matches, options)


def write_expected(example: Example, matches: pa.Table) -> Path:
    assert example.events
    path = example.expected or example.events.with_name(f"{example.name}.expected.csv")
    Output.to(str(path), "csv" if path.suffix.lower() == ".txt" else None).write(
        matches.to_reader()
    )
    return path
