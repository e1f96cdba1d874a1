"""Has Lark compile grammar.lark into table.json.

That takes several times as long as importing SPECTRE, so it is done ahead of time.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from lark import Lark
from lark.grammar import Rule
from lark.parsers.lalr_analysis import Shift

_FOLDER = Path(__file__).parent


def table_text() -> str:
    """A walk in a fixed order numbers the states and rules, so that the text is stable."""
    grammar = (_FOLDER / "grammar.lark").read_text(encoding="utf-8")
    lark = Lark(grammar, parser="lalr", lexer="basic")
    automaton = lark.parse_interactive("").parser_state.parse_conf
    walk = [automaton.start_state]
    numbers = {automaton.start_state: 0}
    rules: dict[Rule, int] = {}
    lookaheads: dict[str, int] = {}
    states = []
    for state in walk:
        shifts = {}
        reductions: dict[int, list[str]] = {}
        for symbol, (action, target) in sorted(automaton.states[state].items()):
            if action is not Shift:
                reductions.setdefault(rules.setdefault(target, len(rules)), []).append(symbol)
                continue
            if target not in numbers:
                numbers[target] = len(walk)
                walk.append(target)
            shifts[symbol] = numbers[target]
        shared = [
            (rule, lookaheads.setdefault(" ".join(symbols), len(lookaheads)))
            for rule, symbols in reductions.items()
        ]
        states.append((shifts, shared))
    sections: dict[str, list[Any]] = {
        "spellings": sorted((terminal.name, terminal.pattern.value) for terminal in lark.terminals),
        "rules": list(map(_rule, rules)),
        "lookaheads": list(lookaheads),
        "states": states,
    }
    lines = (
        f'"{name}": [\n' + ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows) + "]"
        for name, rows in sections.items()
    )
    return "{" + ",\n".join(lines) + "}\n"


def _rule(rule: Rule) -> tuple[object, ...]:
    """The fields of `automaton.Rule`."""
    symbols = iter(enumerate(rule.expansion))
    recipe: list[int | None] = []
    for is_absent in rule.options.empty_indices or [False] * len(rule.expansion):
        if is_absent:
            recipe.append(None)
            continue
        index, symbol = next(symbols)
        if not symbol.is_term:
            recipe.append(~index if symbol.name.startswith("_") else index)
        elif rule.options.keep_all_tokens or not getattr(symbol, "filter_out", False):
            recipe.append(index)
    name = rule.origin.name
    method = None if name.startswith("_") else rule.alias or name
    return name, len(rule.expansion), recipe, method, rule.options.expand1 and not rule.alias


if __name__ == "__main__":
    (_FOLDER / "table.json").write_text(table_text(), encoding="utf-8")
