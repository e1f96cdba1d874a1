"""The names that stand for sets of pattern variables: the variables themselves, and SUBSETs."""

from __future__ import annotations

from collections.abc import Set

from spectre.language.diagnostics import Mistake, listed, suggestion
from spectre.language.syntax import Name, Query


class Labels:
    def __init__(self, query: Query, indices: dict[str, int], binding: Set[int]) -> None:
        self.binding = frozenset(binding)
        self.members = {key: frozenset({index}) for key, index in indices.items()}
        subsets = {}
        for name, members in query.subsets:
            if name.key in self.members or name.key in subsets:
                message = f"{name.text} already names a variable or a SUBSET; choose another name"
                raise Mistake(message, name.start)
            subsets[name.key] = frozenset().union(*map(self.find, members))
        self.members |= subsets
        defined = set()
        for name, _ in query.definitions:
            if name.key in subsets:
                raise Mistake(f"{name.text} is a SUBSET; define its members instead", name.start)
            if name.key in defined:
                message = f"{name.text} is defined twice; join the conditions with AND or OR"
                raise Mistake(message, name.start)
            defined.add(name.key)

    def find(self, name: Name) -> frozenset[int]:
        if name.key not in self.members:
            known = list(self.members)
            choices = f"; the variables are {listed(known)}" if known else ""
            message = f"{name.text} is no variable of the pattern{choices}"
            raise Mistake(message + suggestion(name.text, known), name.start)
        return self.members[name.key]

    def find_bound(self, name: Name, clause: str) -> frozenset[int]:
        variables = self.find(name) & self.binding
        if not variables:
            advice = f"name a variable that binds rows in {clause}"
            raise Mistake(f"only NOT uses {name.text}, so it binds no row; {advice}", name.start)
        return variables
