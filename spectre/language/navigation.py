"""The functions that move among rows or read the match itself."""

from __future__ import annotations

from collections.abc import Container

from spectre.language.syntax import Apply, Field, Name, Node, Reference

PHYSICAL = {"prev": -1, "lag": -1, "next": 1, "lead": 1}
"""With the direction in which each moves over the input."""
LOGICAL = {"first": False, "first_value": False, "last": True, "last_value": True}
"""With whether each counts from the last bound row."""
MATCH_FUNCTIONS = {
    "classifier": (0, 1),
    "match_number": (0, 0),
    "match_sequence_number": (0, 0),
    "match_rowtime": (0, 1),
}
"""With the least and the most arguments."""
PERIOD_NUMBER = "period_number"
"""Unlike these, it gives way to a user's function of its name."""


def label_of(node: Node, labels: Container[str]) -> str | None:
    """The pattern variable or SUBSET that `A.x`, `A.*` or `CLASSIFIER(A)` names."""
    name = None
    if isinstance(node, Reference):
        name = node.qualifier
    elif isinstance(node, Apply) and node.children:
        argument = node.children[0]
        if isinstance(argument, Reference) and not argument.qualifier:
            name = argument.name
    return name.key if name and name.key in labels else None


def path_of(node: Node, labels: Container[str]) -> tuple[str | None, list[Name]]:
    """The variable that `A.x.y` begins with, and the names after it, if it is such a chain."""
    fields: list[Name] = []
    while isinstance(node, Field):
        fields.insert(0, node.name)
        node = node.children[0]
    if not isinstance(node, Reference) or node.name is None:
        return None, []
    label = label_of(node, labels)
    return label, [*filter(None, [None if label else node.qualifier]), node.name, *fields]
