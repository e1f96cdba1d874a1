"""What `spectre stream` does with a folder of rules: it reloads them, and reports on them."""

from __future__ import annotations

import signal

import click

from spectre.cli.arguments.rules import RuleFolder
from spectre.cli.printing.display import format_by_rule
from spectre.cli.printing.failures import describe
from spectre.cli.printing.terminal import tell, tell_note
from spectre.errors import SpectreError
from spectre.language.diagnostics import listed
from spectre.rules.rule_set import compiled_rules_of
from spectre.service.operators.rule_matcher import RuleMatcher, in_words
from spectre.service.reloading import Reloading


class LiveFolder:
    """From the start, it takes SIGHUP to reload and SIGUSR1 to print statistics, until `close`."""

    matcher: RuleMatcher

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

    def attend(self) -> bool:
        """Whether the rules have been replaced."""
        if self._wants_stats:
            self._wants_stats = False
            self.tell_stats()
        if not self._reloading.is_due():
            return False
        try:
            changes = self.matcher.update(compiled_rules_of(self._folder.compile()))
        except (SpectreError, click.ClickException, OSError) as error:
            tell(f"warning: the rules were not reloaded, and the old ones go on: {describe(error)}")
            return False
        outcome = "none had run yet" if changes is None else in_words(changes) or "none changed"
        tell_note(f"reloaded the rules: {outcome}")
        return True

    def tell_stats(self) -> None:
        if (stats := self.matcher.stats()) is not None:
            tell(format_by_rule(stats))

    def tell_of_end(self, with_stats: bool) -> None:
        if with_stats:
            self.tell_stats()
        if names := list(self.matcher.suspended):
            tell(f"warning: still suspended: {listed(names)}")
