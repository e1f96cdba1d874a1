"""`spectre test`"""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spectre.cli.arguments.options import query_options, reading_options
from spectre.cli.printing.failures import describe
from spectre.cli.printing.terminal import printable, tell_note
from spectre.errors import DataError, SpectreError
from spectre.language.dialects import DialectName

if TYPE_CHECKING:
    from collections.abc import Callable

    from spectre.files.options import ReadOptions
    from spectre.rules.rule_set import RuleSet
    from spectre.testing.examples import Example

_EPILOG = """\b
Examples:
  spectre test queries/rules
  spectre test queries/rules card_testing --write
"""


@click.command(epilog=_EPILOG, short_help="Test a folder of rules on their examples.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False))
@click.argument("names", metavar="[RULE]...", nargs=-1)
@click.option(
    "--write",
    is_flag=True,
    help="Where the expected file differs or is missing, write it from what is found.",
)
@click.option("--require-examples", is_flag=True, help="A rule without an example fails.")
@query_options
@reading_options
def test(
    folder: str,
    names: tuple[str, ...],
    write: bool,
    require_examples: bool,
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    dialect: DialectName,
    **reading: Any,
) -> None:
    """Run each rule in FOLDER, or each RULE, on its examples, and show what differs.

    The example of NAME.sql is NAME.events.csv, with the matches in NAME.expected.csv.
    """
    from spectre.cli.arguments.rules import RuleFolder
    from spectre.files.options import ReadOptions
    from spectre.files.places import Notes
    from spectre.language.diagnostics import suggestion
    from spectre.testing.examples import find_examples

    rules = RuleFolder(folder, params, limits, function_files, dialect).compile()
    for name in sorted(set(names) - set(rules.names)):
        raise click.UsageError(f"there is no rule {name!r}{suggestion(name, rules.names)}")
    chosen = dict.fromkeys(names or rules.names)
    examples, strays = find_examples(Path(folder), dict.fromkeys(rules.names))
    examples = [example for example in examples if example.rule in chosen]
    options, counts = ReadOptions(**reading), Counter[str]()

    def report(outcome: str, name: str, *details: str) -> None:
        counts[outcome] += 1
        lines = [f"{' ' * 10}{line}" for detail in details for line in detail.splitlines()]
        click.echo(printable("\n".join([f"{outcome:10}{name}", *lines])))

    with closing(Notes(tell_note)) as note:
        for example in examples:
            report(*_outcome(rules, example, options, write, note))
    for stray in () if names else strays:
        report("FAILED", Path(stray.file or "").name, stray.message)
    tested = {example.rule for example in examples}
    for name in (name for name in chosen if name not in tested):
        report("FAILED" if require_examples else "untested", f"{name} (no {name}.events.csv)")
    click.echo(", ".join(f"{count:,} {outcome.lower()}" for outcome, count in counts.items()))
    if not examples:
        raise SpectreError("nothing was tested: there is no example")
    sys.exit(1 if counts["FAILED"] else 0)


def _outcome(
    rules: RuleSet, example: Example, options: ReadOptions, write: bool, note: Callable[[str], None]
) -> tuple[str, ...]:
    """A word, the example, and any details."""
    from spectre.cli.printing.display import format_difference
    from spectre.insight.subject import counted
    from spectre.testing.running import difference_of, matches_of, write_expected

    try:
        matches = matches_of(rules, example, options, note)
        title = f"{example.name} ({counted(matches.num_rows, 'row')})"
        if write:
            with suppress(DataError):
                if not difference_of(example, matches, options):
                    return "passed", title
            return "written", title, str(write_expected(example, matches))
        if difference := difference_of(example, matches, options):
            return "FAILED", title, format_difference(*difference)
    except SpectreError as error:
        return "FAILED", example.name, describe(error)
    return "passed", title
