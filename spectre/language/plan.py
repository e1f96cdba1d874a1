"""A checked query, bound to a schema: names are resolved, defaults filled in, sugar removed."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import pyarrow as pa

from spectre.language.expressions import Expr, Input
from spectre.language.limits import Limits
from spectre.language.syntax import SkipTo


@dataclass(frozen=True)
class Pattern:
    """A node of the pattern. Variables are indices into `Plan.variables`.

    variable, not, each   one of `variables`
    set                   the members, in `variables`
    sequence              `children`; with none it is the empty pattern
    alternation, permute  `children`
    repeat                one child, `minimum` to `maximum` (`None`: unbounded) times
    exclude               one child
    start, end            the anchors
    """

    op: Literal[
        "variable", "not", "each", "set", "sequence", "alternation", "permute", "repeat",
        "exclude", "start", "end",
    ]  # fmt: skip
    variables: tuple[int, ...] = ()
    children: tuple[Pattern, ...] = ()
    minimum: int = 1
    maximum: int | None = 1
    greedy: bool = True


@dataclass(frozen=True)
class Variable:
    name: str
    """As CLASSIFIER gives it."""
    condition: Expr | None
    """Of kind BOOL; `None` holds on every row."""


@dataclass(frozen=True)
class SortKey:
    input: Input
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True)
class Deadline:
    value: Expr
    """A number. On a floating-point key, it is of kind FLOAT."""
    step: Fraction = Fraction(1)
    """What a 1 of it is in the key's stored unit."""


@dataclass(frozen=True)
class Window:
    opens: Literal["row", "variable", "every", "when"] = "row"
    """`variable` means the one that the pattern begins with."""
    measure: Literal["none", "events", "distance"] = "none"
    """A distance, durations included, is measured on the first sort key."""
    size: int | float = 0
    hop: int | float = 0
    scale: int = 1
    """On a floating-point key, `size` and `hop` are floats. On any other they are integers, in
    1/scale of the key's stored unit, so that 500 ms on a column of seconds stays exact."""
    when: Expr | None = None
    until: Expr | None = None
    limit: int | None = None
    before: Deadline | None = None
    periods: int = 1
    """If there are several, each is `hop` long, and `size` is that of all."""

    @property
    def closes_in_order(self) -> bool:
        return self.before is None and self.periods == 1


@dataclass(frozen=True)
class Skip:
    to: SkipTo
    variables: frozenset[int] = frozenset()
    duration: int | float = 0
    """In the first sort key's stored unit. Unless that is a float, it is rounded up."""


@dataclass(frozen=True)
class Output:
    name: str
    type: pa.DataType
    value: Expr | None
    """`None` is the output's own row: the current one in ALL ROWS PER MATCH, else the start row."""
    source: Input | None = None
    """If set, `value` is a row number or a list of them, and the values are fetched from here."""


@dataclass(frozen=True)
class Plan:
    partition_by: tuple[Input, ...]
    order_by: tuple[SortKey, ...]
    variables: tuple[Variable, ...]
    pattern: Pattern
    contiguous: bool
    window: Window
    skip: Skip
    consume: frozenset[int]
    rows: Literal["one", "all", "all_omit_empty", "all_with_unmatched"]
    outputs: tuple[Output, ...]
    limits: Limits
    having: Expr | None = None
    sets_rows_apart: bool = False
    """The last key of `partition_by` is the input's WHERE, so no match sees a row that fails it."""
    result: Plan | None = None
    """If set, it runs on the `outputs`, and gives what comes out."""

    @property
    def is_timed(self) -> bool:
        """Whether something is measured on the first sort key."""
        has_deadlines = self.window.before is not None
        return self.window.measure == "distance" or has_deadlines or self.skip.to == "for"

    @property
    def arrangement(self) -> tuple[Hashable, Hashable]:
        """Equal for plans that partition and order the rows alike."""
        order = tuple((k.input.identity, k.descending, k.nulls_first) for k in self.order_by)
        return frozenset(key.identity for key in self.partition_by), order

    def only_ordering(self, condition: Expr | None = None) -> Plan:
        """The same partitions and order, with one variable for a pattern and no output."""
        return replace(
            self,
            variables=(Variable("A", condition),),
            pattern=Pattern("variable", (0,)),
            having=None,
            window=Window(),
            skip=Skip("next_row"),
            consume=frozenset(),
            rows="one",
            outputs=(),
            result=None,
        )


def plan_of_rows(condition: Expr | None, outputs: Sequence[Output]) -> Plan:
    """Each row on which the condition holds is a match."""
    return Plan(
        partition_by=(),
        order_by=(),
        variables=(Variable("A", condition),),
        pattern=Pattern("variable", (0,)),
        contiguous=True,
        window=Window(),
        skip=Skip("next_row"),
        consume=frozenset(),
        rows="one",
        outputs=tuple(outputs),
        limits=Limits(),
    )
