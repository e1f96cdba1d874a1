"""Builds a lambda. Its parameters hide columns and pattern variables of their names."""

from __future__ import annotations

from dataclasses import replace

from spectre.language.diagnostics import Mistake
from spectre.language.syntax import Apply, Field, Lambda, LambdaParameter, Name, Node, Reference


def lambda_of(head: Node, body: Node) -> Lambda:
    is_list = isinstance(head, Apply) and head.function == "row"
    names = tuple(map(_parameter, head.children if is_list else [head]))
    keys = {name.text.casefold() for name in names}
    if len(keys) < len(names):
        raise Mistake("two parameters of this lambda have one name", head.start)
    resolved: dict[Node, Node] = {}
    for node, _ in reversed(list(body.walk())):
        resolved[node] = _resolved(node, keys, resolved)
    return Lambda(head.start, body.end, (resolved[body],), names)


def _parameter(node: Node) -> Name:
    if not isinstance(node, Reference) or node.qualifier or not node.name:
        raise Mistake("a lambda is written x -> ..., or (x, y) -> ...", node.start)
    return node.name


def _resolved(node: Node, keys: set[str], resolved: dict[Node, Node]) -> Node:
    if isinstance(node, Reference) and node.name:
        if (first := node.qualifier or node.name).text.casefold() not in keys:
            return node
        value = LambdaParameter(node.start, node.end, (), first)
        return Field(node.start, node.end, (value,), node.name) if node.qualifier else value
    node = replace(node, children=tuple(resolved[child] for child in node.children))
    if not isinstance(node, Apply):
        return node
    order = tuple(replace(key, value=resolved[key.value]) for key in node.order)
    return replace(node, order=order, only=node.only and resolved[node.only])
