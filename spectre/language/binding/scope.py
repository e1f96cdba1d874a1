"""Types an expression and lowers it. Navigation is pushed down to each column that it encloses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from spectre.language import types
from spectre.language.binding.columns import Columns, Names, advice_on_field
from spectre.language.binding.measures import Measures
from spectre.language.checking.checker import CheckedQuery
from spectre.language.checking.volatile import refuse_volatile
from spectre.language.diagnostics import Mistake, listed, shortened, suggestion
from spectre.language.expressions import (
    Argument,
    Classifier,
    Expr,
    Input,
    MatchNumber,
    PeriodNumber,
    Place,
    RowNumber,
    parts_of,
)
from spectre.language.lowering import (
    AGGREGATES,
    FUNCTIONS,
    TAKE_LISTS,
    Fold,
    Site,
    SortedBy,
    in_session,
)
from spectre.language.lowering.comparisons import is_in_long_list
from spectre.language.lowering.logic import any_of
from spectre.language.lowering.nested.lambdas import field_at
from spectre.language.navigation import LOGICAL, MATCH_FUNCTIONS, PHYSICAL, label_of, path_of
from spectre.language.syntax import (
    Apply,
    Cast,
    Chain,
    Field,
    Key,
    Lambda,
    LambdaParameter,
    Name,
    Node,
    Reference,
)
from spectre.language.types import Typed
from spectre.language.user.calls import UserCall, settle
from spectre.language.values import LongList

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
    measures: Measures = field(default_factory=Measures)
    parameters: Mapping[str, Typed] = field(default_factory=dict)
    """Of the lambdas around it."""
    is_tried: bool = False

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
                return self._seen(node, self._otherwise(node) or self._reference(node))
            case Field():
                return self._seen(node, self._otherwise(node) or self._field(node))
            case LambdaParameter():
                return self.parameters[node.name.text.casefold()]
            case Apply():
                return self._apply(node)
            case Cast():
                return dialect.cast(self.site(node, "CAST"), self.bind(node.children[0]), node)
            case Chain():
                value = self.bind(node.children[0])
                for operator, operand in zip(node.operators, node.children[1:], strict=True):
                    site = self.site(node, operator, operand.end)
                    value = dialect.calculate(site, operator, value, self.bind(operand))
                return value
        return dialect.literal(node, self._seen(node, self.query.values.of(node)))

    def settled(self, node: Node, name: str, lower: Callable[[Site, Typed], Typed]) -> Typed:
        """The value of a clause, which `lower` checks. It gives a user's function its type."""
        return settle([self._operand(node)], partial(lower, self.site(node, name)))

    def _seen(self, node: Node, value: Typed) -> Typed:
        return in_session(self.site(node, ""), value) if value.type.zone else value

    def _operand(self, node: Node) -> Typed | UserCall:
        """As `bind`, but leaves the type of a user's function to the operation around it."""
        if not isinstance(node, Apply) or node.function not in self.query.functions:
            return self.bind(node)
        arguments = [self.bind(child) for child in node.children]
        return UserCall(self.site(node, node.title), self.query.functions[node.function], arguments)

    def site(self, node: Node, name: str, end: int | None = None) -> Site:
        text = self.query.text[node.start : min(end or node.end, node.start + _SOURCE_CHARACTERS)]
        zone = self.query.session_zone or self.query.dialect.zone
        is_in_define = self.defining is not None and self.defining < len(self.query.variables)
        has_row = is_in_define or self.folding or not (self.labels and self.query.can_be_empty)
        source, inputs = shortened(" ".join(text.split())), self.columns.inputs
        return Site(name, source, node.start, inputs, zone, is_tried=self.is_tried, has_row=has_row)

    def _without_parentheses(self, node: Reference) -> Apply | None:
        """Snowflake lets a measure say MATCH_NUMBER for MATCH_NUMBER(). A column goes first."""
        name = node.name
        if not name or name.quoted or node.qualifier or name in self.columns.names:
            return None
        in_measures = bool(self.labels) and self.defining is None
        if in_measures and not self.folding and name.text.lower() in MATCH_FUNCTIONS:
            return Apply(node.start, node.end, (), name.text.lower())
        return None

    def _otherwise(self, node: Reference | Field) -> Typed | None:
        """What a name stands for if it begins with no column."""
        label, path = path_of(node, self.labels)
        if not path or path[0] in self.columns.names:
            return None
        if column := self.columns.dotted(path):
            variables = self.labels[label] if label and not self.folding else None
            place = _CURRENT_ROW if self.folding else self._among(variables)
            return self.columns.value(column, place)
        if label or len(path) > 2:
            return None
        is_moved = self.folding or self.place != _CURRENT_ROW
        value = self.measures.find(path[0], self.query.syntax, is_moved=is_moved)
        if value is None and len(path) == 1 and not path[0].quoted:
            refuse_volatile(path[0].text, node.start, is_call=False)
        return self._field_of(value, path[1]) if value and len(path) == 2 else value

    def _reference(self, node: Reference) -> Typed:
        return self.columns.value(self._column(node), self._place_of(node))

    def _column(self, node: Reference) -> Input:
        qualifier, name = node.qualifier, node.name
        assert name is not None
        if qualifier is None or qualifier.key in self.labels:
            return self.columns.named(name)
        if qualifier in self.columns.names:
            return self.columns.field(self.columns.named(qualifier), name)
        if qualifier.key in self.columns.tables:
            return self.columns.named(name)
        known = list(self.labels)
        message = f"{qualifier.text} is no variable of the pattern and no column"
        choices = f"; the variables are {listed(known)}" if known else ""
        hint = suggestion(qualifier.text, known) or self.columns.names.hint(qualifier, name)
        raise Mistake(message + choices + hint, node.start)

    def _field(self, node: Field) -> Typed:
        return self._field_of(self.bind(node.children[0]), node.name)

    def _field_of(self, owner: Typed, name: Name) -> Typed:
        if owner.source and isinstance(owner.rows, RowNumber):
            return self.columns.value(self.columns.field(owner.source, name), owner.rows.at)
        if owner.family == "row":
            index = Names([own for own, _ in owner.type.fields], "field").index(name)
            return field_at(self.site(Node(name.start, name.end, ()), ""), owner, index)
        if owner.family == "opaque":
            message = f"name the field inside the function, as in MAX_BY(x.{name.text}, y)"
            raise Mistake(message, name.start)
        raise Mistake(
            f"{owner.type} has no field {name.text!r}{advice_on_field(owner.type, name)}",
            name.start,
        )

    def _variables_of(self, node: Node) -> frozenset[int] | None:
        label = label_of(node, self.labels)
        return None if label is None else self.labels[label]

    def _variables_in(self, root: Node) -> frozenset[int] | None:
        """The checker has seen to it that the first prefix speaks for all."""
        for node, _ in root.walk():
            reads = isinstance(node, Reference) or getattr(node, "function", "") == "classifier"
            if reads and (variables := self._variables_of(node)) is not None:
                return variables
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
        site = self.site(node, node.title)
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
        lower = partial(self.query.dialect.functions[function].lower, site)
        if function in TAKE_LISTS:
            return self._among_items(node, site, lower)
        inner = replace(self, is_tried=True) if function == "try" else self
        return settle([inner._argument(child) for child in node.children], lower)

    def _argument(self, node: Node) -> Any:
        if not isinstance(node, Lambda):
            return self._operand(node)

        def body(*values: Typed) -> Typed:
            own = {x.text.casefold(): y for x, y in zip(node.parameters, values, strict=True)}
            return replace(self, parameters={**self.parameters, **own}).bind(node.children[0])

        return body

    def _among_items(self, node: Apply, site: Site, lower: Callable[..., Typed]) -> Typed:
        operands, found = [self._operand(node.children[0])], []
        for child in node.children[1:]:
            items, value = self.query.values.list_of(child), operands[0]
            test = None
            if isinstance(items, LongList) and isinstance(value, Typed) and "<in" in node.function:
                test = is_in_long_list(site, value, items)
            if test:
                found.append(test)
            else:
                operands += [self._operand(child)] if items is None else items
        if not found or len(operands) > 1:
            found.append(settle(operands, lower))
        return any_of(site, *found)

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
        row = RowNumber(inner._among(self._variables_in(operand)))
        row = value.rows if isinstance(value.rows, RowNumber) else row
        missing = FUNCTIONS["<is null>"].lower(site, Typed(row, types.BIGINT))
        return self.query.dialect.functions["if"].lower(site, missing, self.bind(options[1]), value)

    def _aggregate(self, node: Apply, site: Site) -> Typed:
        inner = replace(self, folding=True)
        operands = (c for c in node.children if not isinstance(c, Reference) or c.name is not None)
        fold = Fold(
            site,
            self._variables_in(node),
            node.distinct,
            node.semantics != "FINAL",
            only=Typed(inner.condition(node.only), types.BOOLEAN) if node.only else None,
            order=inner._sort_keys(node.order),
            order_of_rows=self._row_order() if node.order else (),
        )
        lower = partial(self.query.dialect.aggregates[node.function].lower, fold)
        value = settle(list(map(inner._operand, operands)), lower)
        if self.parameters and any(isinstance(part, Argument) for part in parts_of(value.expr)):
            raise site.error(
                f"{site.name} cannot read a lambda's parameter; write REDUCE or FILTER"
            )
        return value

    def _sort_keys(self, keys: Sequence[Key]) -> tuple[SortedBy, ...]:
        return tuple(
            SortedBy(self.bind(key.value), key.descending, key.nulls_first) for key in keys
        )

    def _row_order(self) -> tuple[SortedBy, ...]:
        return Scope(self.query, self.columns, {})._sort_keys(self.query.syntax.order_by)
