"""Runs the LALR table that Lark generated. The tree grows as rules reduce, without recursion."""

from __future__ import annotations

import json
from functools import cache
from pkgutil import get_data
from typing import Any, NamedTuple

END = "$END"


class Token(str):
    """The text of a lexeme, with the terminal that it was taken as."""

    type: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self)


class Rule(NamedTuple):
    symbol: str
    length: int
    recipe: list[int | None]
    """The builder's parts: i is that child, ~i are its parts, and None is an absent option."""
    method: str | None
    """Of the builder. Without one, the parts are the value."""
    passes_single: bool
    """Whether a single part is the value, without a call."""


class Table:
    def __init__(self, data: dict[str, Any]) -> None:
        self.spellings: dict[str, str] = dict(data["spellings"])
        rules = [Rule(*fields) for fields in data["rules"]]
        lookaheads = [symbols.split() for symbols in data["lookaheads"]]
        self.actions: list[dict[str, Any]] = []
        """By state and symbol: the state to shift to, or the rule to reduce by."""
        for actions, reductions in data["states"]:
            for rule, symbols in reductions:
                actions.update(dict.fromkeys(lookaheads[symbols], rules[rule]))
            self.actions.append(actions)


@cache
def table() -> Table:
    return Table(json.loads(get_data(__name__, "table.json") or b""))


class Automaton:
    def __init__(self, builder: object) -> None:
        self._actions = table().actions
        self._accepting = self._actions[0]["start"]
        self._builder = builder
        self._states = [0]
        self._values: list[Any] = []

    def takes(self, terminal: str) -> bool:
        """Follows the reductions without building anything, as a lookahead may overpromise."""
        height, top = len(self._states), self._states[-1]
        while isinstance(rule := self._actions[top].get(terminal), Rule):
            # No rule is empty, so only the top of the stack is ever imagined.
            height -= rule.length - 1
            top = self._actions[self._states[height - 2]][rule.symbol]
        return rule is not None or (top == self._accepting and terminal == END)

    def expected(self) -> list[str]:
        symbols = self._actions[self._states[-1]]
        return [symbol for symbol in symbols if symbol.isupper() and self.takes(symbol)]

    def feed(self, terminal: str, text: str, start: int) -> None:
        """The terminal is one that `takes` allows."""
        states, values = self._states, self._values
        while isinstance(action := self._actions[states[-1]].get(terminal), Rule):
            values[-action.length :] = [self._build(action, values[-action.length :])]
            del states[-action.length :]
            states.append(self._actions[states[-1]][action.symbol])
        if action is not None:
            token = Token(text)
            token.type, token.start = terminal, start
            states.append(action)
            values.append(token)

    def result(self) -> Any:
        return self._values[-1]

    def _build(self, rule: Rule, children: list[Any]) -> Any:
        parts: list[Any] = []
        for index in rule.recipe:
            if index is None or index >= 0:
                parts.append(None if index is None else children[index])
            elif parts:
                parts.extend(children[~index])
            else:
                parts = children[~index]  # Not copied, or a long list would take quadratic time.
        if rule.passes_single and len(parts) == 1:
            return parts[0]
        return getattr(self._builder, rule.method)(parts) if rule.method else parts
