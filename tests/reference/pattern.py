"""A pattern as a graph of program points, and the options that it offers at each.

Everything is spelled out: a quantifier into copies of its body, PERMUTE into all of its orders.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from tests.reference.outcomes import UndecidedError


@dataclass(eq=False)
class Point:
    kind: str  # "bind", "each", "guard", "fork", "start_anchor", "end_anchor" or "accept"
    successors: tuple = ()  # in order of preference
    variables: tuple = ()  # several only for the unbound members of a SET
    excluded: bool = False

    def after(self, variable):
        """The point that follows once `variable` is bound here."""
        rest = list(self.variables)
        rest.remove(variable)
        if rest:
            return Point("bind", self.successors, tuple(rest), self.excluded)
        return self.successors[0]


class Option(NamedTuple):
    point: Point
    guards: tuple


def build(pattern):
    return _link(pattern, Point("accept"), excluded=False)


def options(point, *, at_start, at_end, has_having):
    """The options at `point`, the preferred first, up to the first unguarded accept.

    `at_start` and `at_end` say whether the anchors hold; `at_end` is None if nobody knows yet.
    No point is passed twice under the same guards, which is what ends a loop that matches nothing.
    """
    found, passed, stack = [], set(), [Option(point, ())]
    while stack:
        point, guards = option = stack.pop()
        if (point, frozenset(guards)) in passed:
            continue
        passed.add((point, frozenset(guards)))
        if point.kind in ("bind", "each", "accept"):
            found.append(option)
            if point.kind == "accept" and not guards and not has_having:
                break
        elif point.kind == "guard":
            stack.append(Option(point.successors[0], guards + point.variables))
        elif point.kind == "end_anchor" and at_end is None:
            raise UndecidedError
        elif {"fork": True, "start_anchor": at_start, "end_anchor": at_end}[point.kind]:
            stack.extend(Option(successor, guards) for successor in reversed(point.successors))
    return found


def _link(node, then, excluded):
    """The entry point of `node`, when `then` follows it."""
    children = node.children
    match node.data:
        case "variable":
            return Point("bind", (then,), tuple(children), excluded)
        case "set":
            return Point("bind", (then,), tuple(children[0]), excluded)
        case "each" | "guard" | "start_anchor" | "end_anchor":
            return Point(node.data, (then,), tuple(children), excluded)
        case "exclusion":
            return _link(children[0], then, excluded=True)
        case "sequence":
            return _chain(children, then, excluded)
        case "alternation":
            return Point("fork", tuple(_link(child, then, excluded) for child in children))
        case "permute":
            orders = permutations(children)
            return Point("fork", tuple(_chain(order, then, excluded) for order in orders))
        case "repeat":
            body, (least, most), reluctant = children
            return _repeat(body, least, most, reluctant, then, excluded)
    raise NotImplementedError(node.data)


def _chain(nodes, then, excluded):
    for node in reversed(nodes):
        then = _link(node, then, excluded)
    return then


def _repeat(body, least, most, reluctant, then, excluded):
    def again_or_leave(again):
        return (then, again) if reluctant else (again, then)

    if most is None:
        # X{m,} is m - 1 copies and then X+; X* is (X+)?.
        loop = Point("fork")
        entry = _link(body, loop, excluded)
        loop.successors = again_or_leave(entry)
        if least == 0:
            return Point("fork", again_or_leave(entry))
        return _chain([body] * (least - 1), entry, excluded)
    # X{m,n} is m copies and then (X (X ...)?)?.
    entry = then
    for _ in range(most - least):
        entry = Point("fork", again_or_leave(_link(body, entry, excluded)))
    return _chain([body] * least, entry, excluded)
