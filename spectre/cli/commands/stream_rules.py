"""What `spectre stream` does with a folder of rules: it reloads them, and reports on them."""

from __future__ import annotations

import signal
from collections.abc import Callable

import click

from spectre.cli.arguments.rules import RuleFolder
from spectre.cli.printing.display import format_by_rule
from spectre.cli.printing.failures import describe
from spectre.cli.printing.terminal import tell, tell_note
from spectre.errors import SpectreError
from spectre.files.needs import Needs
from spectre.files.text.reader import Setup
from spectre.language.diagnostics import listed
from spectre.rules.rule_set import compiled_rules_of
from spectre.service.reloading import Reloading
from spectre.service.rule_matcher import RuleMatcher, needs_of_live
from spectre.stream.hosted import Lateness
from spectre.stream.rules.core import ErrorPolicy
from spectre.stream.rules.updating import Changes

_KINDS_OF_CHANGE = ("added", "removed", "retuned", "restarted")


class LiveFolder:
    """From the start, it takes SIGHUP to reload and SIGUSR1 to print statistics, until `close`."""

    def __init__(self, folder: RuleFolder, *, watches: bool) -> None:
        self._folder = folder
        self._reloading = Reloading(folder.files) if watches else Reloading()
        self._wants_stats = False
        handlers = {
            signal.SIGHUP: lambda *_: self._reloading.request(),
            signal.SIGUSR1: lambda *_: setattr(self, "_wants_stats", True),
        }
        self._usual = {number: signal.signal(number, own) for number, own in handlers.items()}

    def close(self) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, handler)

    def start(
        self,
        setup_for: Callable[[Needs], Setup],
        lateness: Lateness,
        workers: int | None,
        on_error: ErrorPolicy,
    ) -> tuple[RuleMatcher, Setup]:
        rules = compiled_rules_of(self._folder.compile())
        setup = setup_for(needs_of_live(rules))
        self._matcher = RuleMatcher(
            rules,
            setup,
            lateness,
            workers,
            on_error=on_error,
            on_restore=_tell_of_restore,
            on_suspend=_tell_of_suspension,
        )
        return self._matcher, setup

    def attend(self) -> bool:
        """Whether the rules have been replaced."""
        if self._wants_stats:
            self._wants_stats = False
            self.tell_stats()
        if not self._reloading.is_due():
            return False
        try:
            changes = self._matcher.update(compiled_rules_of(self._folder.compile()))
        except (SpectreError, click.ClickException, OSError) as error:
            tell(f"warning: the rules were not reloaded, and the old ones go on: {describe(error)}")
            return False
        outcome = "none had run yet" if changes is None else _in_words(changes) or "none changed"
        tell_note(f"reloaded the rules: {outcome}")
        return True

    def tell_stats(self) -> None:
        if (stats := self._matcher.stats()) is not None:
            tell(format_by_rule(stats))

    def tell_of_end(self, with_stats: bool) -> None:
        if with_stats:
            self.tell_stats()
        if names := list(self._matcher.suspended):
            tell(f"warning: still suspended: {listed(names)}")


def _in_words(changes: Changes) -> str:
    named = ((kind, getattr(changes, kind)) for kind in _KINDS_OF_CHANGE)
    return "; ".join(f"{kind} {listed(names)}" for kind, names in named if names)


def _tell_of_restore(changes: Changes) -> None:
    if words := _in_words(changes):
        tell_note(f"the rules differ from the checkpoint's: {words}")


def _tell_of_suspension(name: str, error: SpectreError) -> None:
    tell(f"warning: suspended {name} until it is edited: {describe(error)}")
