"""Builds expressions. Each method is named for a rule of the grammar and takes its children."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from spectre.language.diagnostics import Mistake
from spectre.language.parsing.automaton import Token
from spectre.language.parsing.lambdas import lambda_of
from spectre.language.parsing.literals import literal_of, name_of, whole_number
from spectre.language.syntax import (
    Apply,
    Cast,
    Chain,
    Field,
    Interval,
    Name,
    Named,
    Node,
    Reference,
    Value,
)

Parts = list[Any]

_COMPARISONS = {"==": "=", "!=": "<>", "^=": "<>"}
# With this many arguments, the first may be a bare word, as in DATEDIFF(minute, a, b).
_UNIT_FIRST = {
    **dict.fromkeys(("date_part", "date_trunc"), 2),
    **dict.fromkeys(("date_add", "dateadd", "timeadd", "timestampadd"), 3),
    **dict.fromkeys(("date_diff", "datediff", "timediff", "timestampdiff"), 3),
}


def _span(parts: Parts) -> tuple[int, int]:
    present = [part for part in parts if isinstance(part, Token | Node | Name)]
    return present[0].start, present[-1].end


def _apply(function: str, parts: Parts, *arguments: Node | None) -> Apply:
    """Without `arguments`, they are the nodes among `parts`."""
    nodes = tuple(node for node in arguments or parts if isinstance(node, Node))
    return Apply(*_span(parts), nodes, function)


def _negated(negation: object, node: Node) -> Node:
    return _apply("<not>", [node]) if negation else node


def _word_as_text(node: Node) -> Node:
    if isinstance(node, Reference) and node.name and not node.qualifier:
        return Value(node.start, node.end, (), node.name.text)
    return node


def _named_fields(function: str, fields: tuple[Node, ...]) -> tuple[Node, ...]:
    """ROW(x AS a, y) is NAMED_STRUCT('a', x, 'field1', y)."""
    arguments: list[Node] = []
    for at, field in enumerate(fields):
        if function not in ("row", "struct") and isinstance(field, Named):
            message = "among arguments, only those of ROW take AS; is a ) missing before it?"
            raise Mistake(message, field.name.start)
        name = field.name.text if isinstance(field, Named) else f"field{at}"
        value = field.children[0] if isinstance(field, Named) else field
        arguments += Value(field.start, field.end, (), name), value
    return tuple(arguments)


class ExpressionBuilder:
    def name(self, parts: Parts) -> Name:
        return name_of(parts[0])

    def literal(self, parts: Parts) -> Node:
        return literal_of(parts[0])

    def exprs(self, parts: Parts) -> tuple[Any, ...]:
        return tuple(parts)

    branches = arguments = fallbacks = exprs

    def expr(self, parts: Parts) -> Node:
        return _apply("<or>", parts)

    def conjunction(self, parts: Parts) -> Node:
        return _apply("<and>", parts)

    def negation(self, parts: Parts) -> Node:
        return _apply("<not>", parts)

    def comparison(self, parts: Parts) -> Node:
        if parts[1] == "<=>":
            return _negated(True, _apply("<distinct>", parts))
        return _apply(_COMPARISONS.get(parts[1], str(parts[1])), parts)

    def between(self, parts: Parts) -> Node:
        return _negated(parts[1], _apply("<between>", parts))

    def membership(self, parts: Parts) -> Node:
        if parts[3] != "(":
            return _negated(parts[1], _apply("<in list>", parts, parts[0], literal_of(parts[3])))
        return _negated(parts[1], _apply("<in>", parts, parts[0], *parts[4]))

    def like(self, parts: Parts) -> Node:
        function = {"LIKE": "<like>", "ILIKE": "<ilike>"}.get(parts[2].upper(), "<rlike>")
        return _negated(parts[1], _apply(function, parts))

    def truth_test(self, parts: Parts) -> Node:
        return _negated(parts[2], _apply(f"<is {parts[3].lower()}>", parts))

    def distinctness(self, parts: Parts) -> Node:
        return _negated(parts[2], _apply("<distinct>", parts))

    def text(self, parts: Parts) -> Node:
        return _apply("concat", parts)

    def sum(self, parts: Parts) -> Node:
        return Chain(*_span(parts), tuple(parts[::2]), tuple(map(str, parts[1::2])))

    product = sum

    def signed(self, parts: Parts) -> Node:
        sign, operand = parts
        if sign == "-" and isinstance(operand, Value) and type(operand.value) is int:
            return Value(*_span(parts), (), -operand.value)
        return _apply("<minus>" if sign == "-" else "<plus>", parts)

    def reference(self, parts: Parts) -> Node:
        return Reference(*_span(parts), (), None, parts[0] if isinstance(parts[0], Name) else None)

    def member(self, parts: Parts) -> Node:
        owner, _, name = parts
        name = name if isinstance(name, Name) else None
        if isinstance(owner, Reference) and owner.name and not owner.qualifier:
            return Reference(*_span(parts), (), owner.name, name)
        if name is None:
            raise Mistake("expected the name of a field", parts[2].start)
        return Field(*_span(parts), (owner,), name)

    def subscript(self, parts: Parts) -> Node:
        return _apply("<subscript>", parts)

    def at_time_zone(self, parts: Parts) -> Node:
        return _apply("at_timezone", parts)

    def parenthesized(self, parts: Parts) -> Node:
        if len(parts[1]) > 1:
            return Apply(*_span(parts), parts[1], "row")
        inner: Node = parts[1][0]
        return replace(inner, start=parts[0].start, end=parts[2].end)

    def array(self, parts: Parts) -> Node:
        return Apply(*_span(parts), parts[2] or (), "<array>")

    def case(self, parts: Parts) -> Node:
        _, operand, branches, _, otherwise, _ = parts
        return _apply("<case of>" if operand else "<case>", parts, operand, *branches, otherwise)

    def type(self, parts: Parts) -> Cast:
        tokens = parts[1:]
        arguments = tuple(whole_number(token) for token in tokens if token.type == "NUMBER")
        zoned = next((token.upper() == "WITH" for token in tokens if token.type == "ZONED"), None)
        return Cast(*_span(parts), (), parts[0], arguments, zoned)

    def nested_type(self, parts: Parts) -> Cast:
        return Cast(*_span(parts), (), parts[0], members=tuple(parts[2::2]))

    def type_member(self, parts: Parts) -> tuple[Name | None, Cast]:
        return parts[0], parts[1]

    def lambda_(self, parts: Parts) -> Node:
        return lambda_of(*parts)

    def named(self, parts: Parts) -> Node:
        value, name = parts
        return Named(value.start, name.end, (value,), name)

    def json_value(self, parts: Parts) -> Node:
        """Its clauses become arguments: a NULL of its type, and what it gives if empty or wrong."""
        _, _, given, returning, fallbacks, _ = parts
        if not returning and not fallbacks:
            return Apply(*_span(parts), given, "json_value")
        if len(given) != 2:
            raise Mistake("JSON_VALUE takes a text and a path", parts[0].start)
        null = Value(*_span(parts), (), None)
        model = returning or Cast(*_span(parts), (), Name("VARCHAR", parts[0].start))
        cases = {"EMPTY": null, "ERROR": null} | dict(fallbacks or ())
        arguments = (*given, replace(model, children=(null,)), *cases.values())
        return Apply(*_span(parts), arguments, "json_value")

    def fallback(self, parts: Parts) -> tuple[str, Node]:
        word, case = parts[0].upper(), parts[-1].upper()
        if word == "ERROR":
            return case, Apply(*_span(parts), (), "<error>")
        return case, parts[1] if word == "DEFAULT" else literal_of(parts[0])

    def postfix_cast(self, parts: Parts) -> Node:
        target: Cast = parts[2]
        return replace(target, start=parts[0].start, children=(parts[0],))

    def cast(self, parts: Parts) -> Node:
        start, end = _span(parts)
        target: Cast = parts[4]
        or_null = parts[0].upper() == "TRY_CAST"
        return replace(target, start=start, end=end, children=(parts[2],), or_null=or_null)

    def typed_literal(self, parts: Parts) -> Node:
        return Cast(*_span(parts), (parts[1],), name_of(parts[0]))

    def unit(self, parts: Parts) -> Name:
        return name_of(parts[0])

    def interval(self, parts: Parts) -> Node:
        _, sign, amount, unit, _, last_unit = parts
        return Interval(*_span(parts), (amount,), unit, last_unit, sign == "-")

    def call(self, parts: Parts) -> Node:
        name, _, quantifier, given, inner_order, _, group_order, only = parts
        if inner_order and group_order:
            message = "an aggregate has one ORDER BY; leave WITHIN GROUP out"
            raise Mistake(message, group_order[0].value.start)
        function, arguments = name.text.lower(), tuple(given or ())
        if name.quoted and not function.isidentifier():
            raise Mistake(f"there is no function {name.text!r}", name.start)
        if _UNIT_FIRST.get(function) == len(arguments):
            arguments = (_word_as_text(arguments[0]), *arguments[1:])
        if any(isinstance(each, Named) for each in arguments):
            function, arguments = "named_struct", _named_fields(function, arguments)
        distinct = quantifier is not None and quantifier.upper() == "DISTINCT"
        order = inner_order or group_order or ()
        return Apply(*_span(parts[:6]), arguments, function, distinct, order=order, only=only)

    def group_order(self, parts: Parts) -> Any:
        return parts[-1]

    def with_semantics(self, parts: Parts) -> Node:
        call: Apply = parts[1]
        return replace(call, start=parts[0].start, semantics=parts[0].upper())

    def position(self, parts: Parts) -> Node:
        return _apply("position", parts, parts[2], *parts[4])

    def call_from(self, parts: Parts) -> Node:
        name, _, first, _, second, _, third, _ = parts
        match name.text.lower():
            case "extract":
                return _apply("date_part", parts, _word_as_text(first), second, third)
            case "substring" | "substr":
                return _apply("substring", parts)
            case "trim":
                return _apply("<trim>", parts, second, first, third)
        raise Mistake("only EXTRACT, SUBSTRING and TRIM take FROM", parts[3].start)

    def call_trim(self, parts: Parts) -> Node:
        function = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}[parts[2].upper()]
        return _apply(f"<{function}>", parts, parts[5], parts[3])

    def call_to(self, parts: Parts) -> Node:
        if parts[0].key != "FLOOR":
            raise Mistake("only FLOOR takes TO and a unit", parts[3].start)
        return _apply("date_trunc", parts, Value(*_span([parts[4]]), (), str(parts[4])), parts[2])
