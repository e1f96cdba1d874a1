"""Types a call of a user's function, and chooses how it is computed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

from spectre.language import types
from spectre.language.diagnostics import Mistake
from spectre.language.expressions import ColumnValue, Constant, HostCall
from spectre.language.lowering.conversions import convert
from spectre.language.lowering.site import Site
from spectre.language.types import Type, Typed, constant
from spectre.language.user.blocks import RowCalls
from spectre.language.user.compiled import Compiled
from spectre.language.user.conversion import to_python
from spectre.language.user.declaration import Function
from spectre.language.user.vectorized import ColumnCalls

_C_TYPES = {"d": types.DOUBLE, "l": types.BIGINT, "i": types.INTEGER, "b": types.BOOLEAN}
_MOST_MIXED_GUESSES = 3


@dataclass(frozen=True)
class UserCall:
    """A call whose type may rest on where it stands."""

    site: Site
    function: Function
    arguments: Sequence[Typed]

    @property
    def guesses(self) -> list[Type]:
        """The types that it may have, the likeliest first."""
        declared, call = self.function._result, self.function._call
        if not isinstance(call, Compiled):
            return [declared] if declared else [types.DOUBLE, types.BOOLEAN, types.VARCHAR]
        possible = {"d": [types.DOUBLE], "b": [types.BOOLEAN]}.get(
            call.result, [types.BIGINT, types.BOOLEAN]
        )
        if declared and declared not in possible:
            raise self.site.error(f"{self.site.name} is compiled to return {possible[0]}")
        return [declared] if declared else possible

    def typed(self, result: Type) -> Typed:
        site, function = self.site, self.function
        arguments = [self._argument(position) for position in range(len(self.arguments))]
        if any(argument.is_null for argument in arguments):
            return constant(None, result)
        fixed = {}
        if function._vectorized and not all(argument.is_constant for argument in arguments):
            fixed = {
                position: to_python([argument.expr.value], argument.type)[0]
                for position, argument in enumerate(arguments)
                if isinstance(argument.expr, Constant)
            }
        varying = [argument for at, argument in enumerate(arguments) if at not in fixed]
        taken = tuple(argument.type for argument in varying)
        name = site.name.lower()
        calls = site.inputs.shared(
            (function, taken, result, repr(fixed)),
            lambda: (
                ColumnCalls(name, function, taken, result, fixed)
                if function._vectorized
                else RowCalls(name, function, taken, result)
            ),
        )
        calls.identity = repr((id(function._call), function._vectorized, taken, result, fixed))
        args = tuple(argument.expr for argument in varying)
        in_blocks = Typed(HostCall(calls, result.kind, args, site.source), result)
        if isinstance(calls, ColumnCalls) and (ahead := self._ahead(calls, varying, result)):
            return site.call("coalesce", result, ahead, in_blocks)
        return in_blocks

    def _argument(self, position: int) -> Typed:
        site, value, call = self.site, self.arguments[position], self.function._call
        if value.type.is_opaque or value.family == "months":
            raise site.error(f"{site.name} cannot take {value.type}; pass plain values or fields")
        if isinstance(call, Compiled):
            letter = call.letters(len(self.arguments))[position]
            if letter == "s":
                return site.string(value)
            target = _C_TYPES[letter]
            families = types.NUMERIC if letter == "d" else (target.family,)
            return convert(site, site.expect(value, *families, null_as=target), target)
        annotation = self.function._annotation(position)
        # Python cannot multiply a float by the Decimal that a literal such as 0.5 would be.
        is_literal = value.family == "decimal" and value.is_constant and annotation is not Decimal
        meets_decimal = any(a.family == "decimal" and not a.is_constant for a in self.arguments)
        wants_float = annotation is float or (is_literal and not meets_decimal)
        if wants_float and value.family in types.NUMERIC:
            return convert(site, value, types.DOUBLE)
        return value

    def _ahead(self, calls: ColumnCalls, arguments: list[Typed], result: Type) -> Typed | None:
        """The call as a derived column, if its arguments are columns of one row."""
        columns = [each.expr for each in arguments if isinstance(each.expr, ColumnValue)]
        if len(columns) != len(arguments) or len({column.at for column in columns}) != 1:
            return None
        if [types.type_of(each.input.type) for each in columns] != [a.type for a in arguments]:
            return None
        sources = [column.input for column in columns]
        derived = self.site.inputs.derived(
            self.site.source, result.arrow, calls.identity, sources, calls.on_table
        )
        return Typed(ColumnValue(result.kind, derived, columns[0].at), result)


def settle(operands: Sequence[Typed | UserCall], lower: Callable[..., Typed]) -> Typed:
    """Lowers an operation with the first guesses at its operands' types that it accepts."""
    failure = None
    for attempt in _attempts(operands):
        typed = [
            operand.typed(next(attempt)) if isinstance(operand, UserCall) else operand
            for operand in operands
        ]
        try:
            return lower(*typed)
        except Mistake as mistake:
            failure = failure or mistake
    assert failure is not None
    raise failure


def _attempts(operands: Sequence[Typed | UserCall]) -> Iterator[Iterator[Type]]:
    guesses = [operand.guesses for operand in operands if isinstance(operand, UserCall)]
    if sum(len(each) > 1 for each in guesses) <= _MOST_MIXED_GUESSES:
        return map(iter, product(*guesses))
    alike = ([each[min(rank, len(each) - 1)] for each in guesses] for rank in range(3))
    return map(iter, alike)
