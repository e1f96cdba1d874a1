"""`spectre run` with a folder of rules."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import click
import pyarrow as pa

from spectre.cli.arguments.job import master_for, open_input
from spectre.cli.arguments.outputs import choose_output, deliver
from spectre.cli.arguments.rules import RuleFolder
from spectre.cli.printing.display import format_by_rule, format_stats, format_table
from spectre.cli.printing.insight import read_events
from spectre.cli.printing.terminal import progress, tell, tell_note
from spectre.engine.rules.matches import Matches
from spectre.engine.stats import Stats
from spectre.files.finding.stores import Uri
from spectre.files.memory import refuse_beyond_memory
from spectre.files.writing.output import Output
from spectre.insight.subject import counted
from spectre.rules.rule_set import RuleSet, compiled_rules_of

_FIGURES = ("events", "windows", "matches", "seconds", "strategy")


def run_rules(
    folder: RuleFolder,
    inputs: Sequence[str],
    reading: Mapping[str, Any],
    target: tuple[str | None, str | None, bool],
    show_stats: bool,
    master: str | None,
    ranges: int | None,
    options: Mapping[str, Any],
) -> None:
    """`target` are the arguments of `choose_output`, and `options` those of `RuleSet.run`."""
    started, rules = time.perf_counter(), folder.compile()
    compiled = compiled_rules_of(rules)
    by_rule = _outputs_by_rule(rules, *target, is_on_spark=master is not None)
    outputs = list(by_rule.values()) or [choose_output(*target)]
    with open_input(compiled, inputs, reading) as opened:
        for output in outputs:
            output.protect([*opened.source.paths, *([] if by_rule else folder.files())])
            output.protect([*folder.function_files, *folder.list_files])
        if by_rule:
            refuse_beyond_memory(*opened, "write to one file, and it runs on Spark")
        elif master is None:
            master = master_for(opened)
        if master is None:
            events = read_events(opened)
            with progress("Matching", counts_rows=False):
                found, by_name = rules.profile(events, **options)
            _deliver(found, by_rule, outputs[0])
            matches = sum(each.matches for each in by_name.values())
            figures = partial(_format_figures, by_name, len(events))
        else:
            from spectre.cli.commands.on_spark import run_on_spark

            with progress("Matching on Spark", counts_rows=False):
                rows, stats = run_on_spark(
                    compiled, opened.source, master=master, ranges=ranges, **options
                )
            deliver(rows, outputs[0])
            matches, figures = stats.matches, partial(format_stats, stats)
    if show_stats:
        tell(figures(time.perf_counter() - started))
    if not matches:
        tell_note("no rule matched; run the file of one alone to see why")


def _format_figures(by_name: Mapping[str, Stats], events: int, total_seconds: float) -> str:
    columns = {name: [getattr(each, name) for each in by_name.values()] for name in _FIGURES}
    return "\n".join(
        [
            format_by_rule(pa.table({"rule": list(by_name), **columns})),
            f"events: {events}",
            f"total_seconds: {total_seconds:.3f} (with start-up, reading and writing)",
        ]
    )


def _outputs_by_rule(
    rules: RuleSet, path: str | None, format_: str | None, safe: bool, *, is_on_spark: bool
) -> dict[str, Output]:
    """Empty unless the output is a folder."""
    if path in (None, "-") or Uri.parse(path) or not (path.endswith(os.sep) or os.path.isdir(path)):
        return {}
    if is_on_spark:
        raise click.UsageError("with --master, all rules' matches go to one file; name that")
    if format_ == "table":
        raise click.UsageError("a table is for the terminal; choose another --format for a folder")
    os.makedirs(path, exist_ok=True)
    names = {name: os.path.join(path, f"{name}.{format_ or 'csv'}") for name in rules.names}
    return {name: Output.to(file, format_, safe) for name, file in names.items()}


def _deliver(found: Matches, by_rule: Mapping[str, Output], output: Output) -> None:
    if by_rule:  # Also of the rules that matched nothing, or an earlier run's file would stay.
        for name, own in by_rule.items():
            own.write(found[name].to_reader())
    elif output.format != "table":
        output.write(found.combined().to_reader())
    else:
        tables = [f"{name}\n{format_table(found[name].to_reader())}" for name in found.matched]
        tables.append(f"({len(found.matched):,} of {counted(len(found), 'rule')} matched)\n")
        with output.open() as stream:
            stream.write("\n".join(tables).encode())
