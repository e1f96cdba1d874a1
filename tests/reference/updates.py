"""A rule set, and what an update to another does to each of its rules."""

from dataclasses import dataclass, field, replace

from lark import Tree

from tests.reference.syntax import parse

_NAVIGATIONS = ("PREV", "NEXT", "FIRST", "LAST")


@dataclass(frozen=True)
class RuleSet:
    """`rules` maps each name to its text, in the set's order."""

    rules: dict
    shared: list = field(default_factory=list)
    params: dict = field(default_factory=dict)

    def query(self, name):
        return parse(self.rules[name], self.params)

    def group_of(self, name):
        """The names that consume from one pool with `name`, in the set's order, with its own."""
        members = next((group for group in self.shared if name in group), [name])
        return tuple(other for other in self.rules if other in members)


def changes(old, new):
    """The sets of names that are "added", "removed", "retuned" and "restarted"."""
    both = {name: (old.query(name), new.query(name)) for name in new.rules if name in old.rules}
    afresh = {
        name
        for name, (before, after) in both.items()
        if old.group_of(name) != new.group_of(name) or _form(before) != _form(after)
    }
    restarted = {name for name in both if afresh.intersection(new.group_of(name))}
    return {
        "added": new.rules.keys() - old.rules.keys(),
        "removed": old.rules.keys() - new.rules.keys(),
        "retuned": {name for name, (before, after) in both.items() if before != after} - restarted,
        "restarted": restarted,
    }


def _form(query):
    """All that a retune keeps."""
    return replace(
        query,
        defines={name: _without_values(tree) for name, tree in query.defines.items()},
        having=_without_values(query.having),
        measures=[(name, _without_values(tree)) for name, tree in query.measures.items()],
    )


def _without_values(node):
    """An expression, with the type of each value in its place."""
    if not isinstance(node, Tree):
        return node
    if node.data == "literal":
        return type(node.children[0])
    children = [_without_values(child) for child in node.children]
    if node.data == "negative" and isinstance(children[1], type):
        return children[1]
    if node.data == "call" and children[1] in _NAVIGATIONS:
        children[4:] = node.children[4:]
    if node.data == "in_list":
        items = children[2:]
        if not isinstance(node.children[2], Tree):
            items = [type(value) for value in node.children[2]]
        if all(isinstance(item, type) for item in items):
            children[2:] = [set(items) - {type(None)}]
    return node.data, children
