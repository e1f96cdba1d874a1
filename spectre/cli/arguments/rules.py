"""A folder of rules in the place of a query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from spectre.cli.arguments.functions import offered_functions, run_files
from spectre.cli.arguments.parameters import list_files, read_parameters
from spectre.errors import LimitError, QueryError
from spectre.files.needs import words_in
from spectre.language import Limits
from spectre.language.diagnostics import reported_in
from spectre.language.dialects import DialectName, dialect_named
from spectre.language.parsing.scanner import Lexeme
from spectre.rules.folder import SETTINGS, read_text, rule_files
from spectre.rules.rule_set import RuleSet, compile_rules


def is_rule_folder(path: str) -> bool:
    return Path(path).is_dir() and any(x.suffix.lower() == ".sql" for x in Path(path).iterdir())


class RuleFolder:
    """With the command's options. It can be compiled again, but Python files are run only once."""

    def __init__(
        self,
        path: str,
        params: Mapping[str, str],
        limits: Mapping[str, int],
        function_files: Sequence[str],
        dialect: DialectName,
    ) -> None:
        self._path, self._params, self._limits, self._dialect = Path(path), params, limits, dialect
        self.function_files, self.list_files = function_files, list_files(params)
        self._definitions = run_files(function_files)
        self._is_first = True

    def files(self) -> list[str]:
        """All that `compile` reads."""
        own = [self._path / SETTINGS]
        with suppress(QueryError):
            own += rule_files(self._path).values()
        return [*map(str, own), *self.list_files]

    def compile(self) -> RuleSet:
        lexemes, is_whole = self._lexemes() if self._params or self._definitions else ([], True)
        # An edit may remove the last use of a parameter, and a faulty rule may hide one.
        values = read_parameters(self._params, lexemes, all_used=self._is_first and is_whole)
        self._is_first = False
        return compile_rules(
            self._path,
            params=values,
            functions=offered_functions(self._definitions, words_in(lexemes)),
            limits=self._limits,
            dialect=self._dialect,
        )

    def _lexemes(self) -> tuple[list[Lexeme], bool]:
        """Of all rules, and whether each could be scanned. Compiling reports those that cannot."""
        lexemes: list[Lexeme] = []
        nesting, is_whole = Limits.with_overrides(self._limits).nesting, True
        for path in rule_files(self._path).values():
            try:
                with reported_in(text := read_text(path)):
                    lexemes += dialect_named(self._dialect).scan(text, nesting)
            except (QueryError, LimitError):
                is_whole = False
        return lexemes, is_whole
