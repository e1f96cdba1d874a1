"""Spares a call into Python, or to a user's code, the rows that a test on its left has settled.

The core computes both sides of AND, OR, IF and COALESCE, which is cheapest for all else. A call is
not made for a NULL argument, so its first argument becomes NULL where its result would go unused.
"""

from __future__ import annotations

from dataclasses import replace

from spectre.engine.graph import NO_NODE, Graph, Node
from spectre.language.expressions import Kind

# A node, and what its value must be for the call to matter.
_Test = tuple[int, str]
_WANTED = {"and": "not false", "or": "not true", "coalesce": "null"}
_MOST_TESTS = 16


def guarded(graph: Graph, root: int) -> int:
    """A node with the same value as `root`."""
    if root == NO_NODE or not graph.nodes[root].calls_host:
        return root
    tests = _tests_before(graph, root)
    rebuilt: dict[int, int] = {}
    pending = [root]
    while pending:
        index = pending[-1]
        node = graph.nodes[index]
        own = [t for t in tests[index] if node.op == "host" and _may_guard(graph.nodes[t[0]], node)]
        needed = [*node.args, *(test for test, _ in own)]
        if missing := [each for each in needed if each in tests and each not in rebuilt]:
            pending += missing
            continue
        args = [rebuilt.get(arg, arg) for arg in node.args]
        if own:
            terms = [_holds(graph, rebuilt.get(test, test), wanted) for test, wanted in own]
            args[0] = _only_if(graph, graph.conjunction(terms), args[0])
        rebuilt[pending.pop()] = graph.intern(replace(node, args=tuple(args)))
    return rebuilt[root]


def _only_if(graph: Graph, test: int, value: int) -> int:
    """Otherwise NULL, and then a nested column is not even unpacked."""
    node = graph.nodes[value]
    if node.op == "function" and node.value == "unpack":
        return graph.intern(replace(node, args=(_only_if(graph, test, node.args[0]),)))
    return graph.intern(Node("if", node.kind, (test, value, graph.constant(node.kind, None))))


def _tests_before(graph: Graph, root: int) -> dict[int, tuple[_Test, ...]]:
    """For each node on the way to a call, the tests that every use of it stands behind."""
    tests: dict[int, tuple[_Test, ...]] = {root: ()}
    for index in range(root, -1, -1):
        if index not in tests:
            continue
        node = graph.nodes[index]
        for position, arg in enumerate(node.args):
            if graph.nodes[arg].calls_host:
                here = (*tests[index], *_tests_of(graph, node, position))[:_MOST_TESTS]
                tests[arg] = tuple(test for test in tests.get(arg, here) if test in here)
    return tests


def _tests_of(graph: Graph, node: Node, position: int) -> list[_Test]:
    if position == 0 or node.op not in ("if", *_WANTED):
        return []
    if node.op == "if":
        return [(node.args[0], "true" if position == 1 else "not true")]
    # Term by term, so that two uses in one chain have their first tests in common.
    terms = [node.args[0]]
    while graph.nodes[terms[-1]].op == node.op:
        terms[-1:] = graph.nodes[terms[-1]].args[::-1]
    return [(term, _WANTED[node.op]) for term in reversed(terms)]


def _may_guard(test: Node, call: Node) -> bool:
    """A test that varies more than the call does would make it more frequent."""
    return bool(call.args) and test.sees_row <= call.sees_row and test.sees_match <= call.sees_match


def _holds(graph: Graph, test: int, wanted: str) -> int:
    def apply(op: str, *args: int) -> int:
        return graph.intern(Node(op, Kind.BOOL, args))

    if wanted == "null":
        return apply("is_null", test)
    settled = apply("coalesce", test, graph.constant(Kind.BOOL, wanted == "not false"))
    return apply("not", settled) if wanted == "not true" else settled
