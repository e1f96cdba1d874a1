"""Types an expression and lowers it. Navigation is pushed down to each column that it encloses."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from spectre.language import types
from spectre.language.binding.columns import Columns
from spectre.language.checking.checker import CheckedQuery
from spectre.language.diagnostics import Mistake, listed, shortened, suggestion
from spectre.language.expressions import (
    Classifier,
    Expr,
    Input,
    MatchNumber,
    PeriodNumber,
    Place,
    RowNumber,
)
from spectre.language.lowering import AGGREGATES, FUNCTIONS, Fold, Site, in_session
from spectre.language.navigation import LOGICAL, MATCH_FUNCTIONS, PHYSICAL, label_of
from spectre.language.syntax import Apply, Cast, Chain, Field, Node, Reference
from spectre.language.types import Typed
from spectre.language.user.calls import UserCall, settle

# Further than any input reaches, and small enough to add to a row number.
_FARTHEST = 2**60
_SOURCE_CHARACTERS = 200
_CURRENT_ROW = Place()


@dataclass(frozen=True, eq=False)
class Scope:
    query: CheckedQuery
    columns: Columns
    labels: Mapping[str, frozenset[int]]
    defining: int | None = None
    """The variable that the current row is being tested for. In HAVING, a number that none has."""
    place: Place = _CURRENT_ROW
    folding: bool = False
    """Inside an aggregate, where every column is read from the folded row."""

    def condition(self, node: Node) -> Expr:
        def checked(value: Typed) -> Typed:
            if value.family not in ("boolean", "null"):
                message = f"a condition must be BOOLEAN, not {value.type}"
                raise Mistake(f"{message}; compare it with something", node.start)
            return value

        return settle([self._operand(node)], checked).expr

    def bind(self, node: Node) -> Typed:
        dialect = self.query.dialect
        match node:
            case Reference():
                if call := self._without_parentheses(node):
                    return self._apply(call)
                return self._seen(
                    node, self.columns.value(self._column(node), self._place_of(node))
                )
            case Field():
                return self._seen(node, self._field(node))
            case Apply():
                return self._apply(node)
            case Cast():
                return dialect.cast(self._site(node, "CAST"), self.bind(node.children[0]), node)
            case Chain():
                value = self.bind(node.children[0])
                for operator, operand in zip(node.operators, node.children[1:], strict=True):
                    site = self._site(node, operator, operand.end)
                    value = dialect.calculate(site, operator, value, self.bind(operand))
                return value
        return dialect.literal(node, self._seen(node, self.query.values.of(node)))

    def settled(self, node: Node, name: str, lower: Callable[[Site, Typed], Typed]) -> Typed:
        """The value of a clause, which `lower` checks. It gives a user's function its type."""
        return settle([self._operand(node)], partial(lower, self._site(node, name)))

    def _seen(self, node: Node, value: Typed) -> Typed:
        return in_session(self._site(node, ""), value) if value.type.zone else value

    def _operand(self, node: Node) -> Typed | UserCall:
        """As `bind`, but leaves the type of a user's function to the operation around it."""
        if not isinstance(node, Apply) or node.function not in self.query.functions:
            return self.bind(node)
        arguments = [self.bind(child) for child in node.children]
        return UserCall(
            self._site(node, node.title), self.query.functions[node.function], arguments
        )

    def _site(self, node: Node, name: str, end: int | None = None) -> Site:
        text = self.query.text[node.start : min(end or node.end, node.start + _SOURCE_CHARACTERS)]
        zone = self.query.session_zone or self.query.dialect.zone
        return Site(name, shortened(" ".join(text.split())), node.start, self.columns.inputs, zone)

    def _without_parentheses(self, node: Reference) -> Apply | None:
        """Snowflake lets a measure say MATCH_NUMBER for MATCH_NUMBER(). A column goes first."""
        name = node.name
        if not name or name.quoted or node.qualifier or name in self.columns.names:
            return None
        in_measures = bool(self.labels) and self.defining is None
        if in_measures and not self.folding and name.text.lower() in MATCH_FUNCTIONS:
            return Apply(node.start, node.end, (), name.text.lower())
        return None

    def _column(self, node: Reference) -> Input:
        qualifier, name, query = node.qualifier, node.name, self.query.syntax
        assert name is not None
        if qualifier is None or qualifier.key in self.labels:
            return self.columns.named(name)
        if qualifier in self.columns.names:
            return self.columns.field(self.columns.named(qualifier), name)
        tables = (*query.table[-1:], query.table_alias)
        if any(table and table.key == qualifier.key for table in tables):
            return self.columns.named(name)
        known = list(self.labels)
        message = f"{qualifier.text} is no variable of the pattern and no column"
        choices = f"; the variables are {listed(known)}" if known else ""
        hint = suggestion(qualifier.text, [*known, *self.columns.names.names])
        raise Mistake(message + choices + hint, node.start)

    def _field(self, node: Field) -> Typed:
        owner = self.bind(node.children[0])
        if owner.source is None or owner.rows is None or owner.family == "array":
            raise Mistake(f"{owner.type} has no field {node.name.text!r}", node.name.start)
        field = self.columns.field(owner.source, node.name)
        if not isinstance(owner.rows, RowNumber):
            message = f"name the field inside the function, as in MAX_BY(x.{node.name.text}, y)"
            raise Mistake(message, node.name.start)
        return self.columns.value(field, owner.rows.at)

    def _variables_of(self, node: Node) -> frozenset[int] | None:
        label = label_of(node, self.labels)
        return None if label is None else self.labels[label]

    def _variables_in(self, root: Node) -> frozenset[int] | None:
        """The checker has seen to it that the first column speaks for all."""
        for node, _ in root.walk():
            if isinstance(node, Reference) or getattr(node, "function", "") == "classifier":
                return self._variables_of(node)
        return None

    def _place_of(self, node: Node) -> Place:
        return _CURRENT_ROW if self.folding else self._among(self._variables_of(node))

    def _among(self, variables: frozenset[int] | None) -> Place:
        place = self.place
        # The last row of the variable under test is the current row, which needs no match to find.
        if variables and self.defining in variables and place.from_last and place.index == 0:
            variables = None
        return replace(place, variables=variables)

    def _apply(self, node: Apply) -> Typed:
        function = node.function
        if function in self.query.functions:
            return settle([self._operand(node)], lambda value: value)
        site = self._site(node, node.title)
        if function in PHYSICAL or function in LOGICAL:
            return self._navigate(node, site)
        if function in AGGREGATES:
            return self._aggregate(node, site)
        match function:
            case "classifier":
                return Typed(Classifier(self._place_of(node)), types.VARCHAR)
            case "match_number":
                return Typed(MatchNumber(), types.BIGINT)
            case "period_number":
                return Typed(PeriodNumber(), types.BIGINT)
            case "match_sequence_number":
                return AGGREGATES["count"].lower(Fold(site))
            case "match_rowtime":
                return self._rowtime(node, site)
        arguments: list[Typed | UserCall] = []
        for child in node.children:
            items = self.query.values.list_of(child)
            arguments.extend([self._operand(child)] if items is None else items)
        return settle(arguments, partial(self.query.dialect.functions[function].lower, site))

    def _rowtime(self, node: Apply, site: Site) -> Typed:
        """Flink's name for the time of the match's last row."""
        times = (*node.children, *(key.value for key in self.query.syntax.order_by))
        if not times:
            raise site.error("MATCH_ROWTIME reads the first ORDER BY column; add ORDER BY")
        return replace(self, place=Place(running=self.defining is not None)).bind(times[0])

    def _navigate(self, node: Apply, site: Site) -> Typed:
        operand, *options = node.children
        offset = int(node.function in PHYSICAL)
        if options:
            offset = min(self.query.values.count(options[0], "an offset", 0), _FARTHEST)
        if node.function in PHYSICAL:
            place = replace(self.place, shift=PHYSICAL[node.function] * offset)
        else:
            running = node.semantics != "FINAL"
            place = Place(None, LOGICAL[node.function], offset, running, self.place.shift)
        inner = replace(self, place=place)
        value = inner.bind(operand)
        if len(options) < 2:
            return value
        row = value.rows or RowNumber(inner._among(self._variables_in(operand)))
        missing = FUNCTIONS["<is null>"].lower(site, Typed(row, types.BIGINT))
        return self.query.dialect.functions["if"].lower(site, missing, self.bind(options[1]), value)

    def _aggregate(self, node: Apply, site: Site) -> Typed:
        inner = replace(self, folding=True)
        operands = (c for c in node.children if not isinstance(c, Reference) or c.name is not None)
        fold = Fold(site, self._variables_in(node), node.distinct, node.semantics != "FINAL")
        lower = partial(self.query.dialect.aggregates[node.function].lower, fold)
        return settle(list(map(inner._operand, operands)), lower)
