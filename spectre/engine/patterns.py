"""Facts about a pattern that decide which shortcuts are sound."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spectre.language.plan import Pattern


def walk(pattern: Pattern) -> Iterator[Pattern]:
    yield pattern
    for child in pattern.children:
        yield from walk(child)


def simplified(pattern: Pattern) -> Pattern:
    """Without needless groups, so that the core sees a repeated variable for what it is."""
    children = tuple(map(simplified, pattern.children))
    is_once = pattern.op == "repeat" and pattern.minimum == pattern.maximum == 1
    is_group = pattern.op in ("sequence", "alternation", "permute") and len(children) == 1
    return children[0] if is_once or is_group else replace(pattern, children=children)


def fewest_rows(pattern: Pattern) -> int:
    inner = [fewest_rows(child) for child in pattern.children]
    if pattern.op in ("variable", "each", "set"):
        return len(pattern.variables)
    return min(inner) if pattern.op == "alternation" else sum(inner) * pattern.minimum


def leading_variable(pattern: Pattern) -> tuple[int | None, bool]:
    """The variable that every match begins with, and whether that is the only row it can bind."""
    head, repeats = pattern, False
    while head.children and head.op in ("sequence", "exclude", "repeat") and head.minimum > 0:
        repeats |= head.maximum != 1
        head = head.children[0]
    if head.op != "variable":
        return None, False
    (variable,) = head.variables
    uses = sum(node.variables.count(variable) for node in walk(pattern))
    return variable, uses == 1 and not repeats
