"""Turns a plan into what the core reads. native/match/plan.hpp explains the fields."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from spectre.engine.conditions import Condition, having_node, row_condition, variable_conditions
from spectre.engine.graph import NO_NODE, Graph, Node, sees_first_row_only
from spectre.engine.guards import guarded
from spectre.engine.overtaking import Overtaking, overtaking_of
from spectre.engine.patterns import simplified, walk
from spectre.language.expressions import Input, Kind, Shape
from spectre.language.plan import Output, Pattern, Plan
from spectre.language.types import type_of

_NO_CONDITION = -1


@dataclass(frozen=True)
class CoreWindow:
    opens: str
    measure: str
    size: int | float
    hop: int | float
    scale: int
    when: int
    until: int
    before: int
    before_step: Fraction
    periods: int
    limit: int | None
    key_name: str
    watermark: int | float | None


@dataclass(frozen=True)
class CorePlan:
    inputs: list[Input]
    nodes: list[Node]
    sets: list[list[bool]]
    partition_by: list[int]
    order_by: list[tuple[int, bool, bool]]
    conditions: list[Condition]
    pattern: Pattern
    having: int
    contiguous: bool
    window: CoreWindow
    skip_to: str
    skip_set: int
    skip_duration: int | float
    rows: str
    measures: list[int]
    measure_shapes: list[Shape]
    columns_in_order: list[int]
    search_steps: int
    search_memory: int
    consumes: bool
    defines_read_match_number: bool
    windows_interact: bool
    windows_wait: bool
    overtaking: Overtaking
    monotone: bool
    skips_errors: bool = False

    @property
    def chains_on_bitmaps(self) -> bool:
        """Windows depend on each other, and the bitmaps alone decide how."""
        beyond = [self.having, self.window.before, *(each.residual for each in self.conditions)]
        return self.windows_interact and all(node == NO_NODE for node in beyond)


def lower(
    plan: Plan,
    *,
    is_open: bool = False,
    watermark: int | float | None = None,
    overtaking: Overtaking = "never",
) -> CorePlan:
    """`is_open`: more rows may follow, but none before `watermark`, in the window's units.

    `overtaking` is the boldest kind that the caller can use.
    """
    graph = Graph(len(plan.variables), guarded, is_open=is_open)
    conditions = variable_conditions(graph, plan)
    window = _lower_window(plan, graph, conditions, watermark)
    having = having_node(graph, plan)
    reads_number = any(node.op == "match_number" for node in graph.nodes)
    computed = [output for output in plan.outputs if output.value is not None]
    measures = [guarded(graph, graph.add(each.value)) for each in computed if each.value]

    in_order = set(graph.inputs.values())
    order_by = [(graph.column_of(k.input), k.descending, k.nulls_first) for k in plan.order_by]
    if plan.is_timed:
        in_order.add(order_by[0][0])
    partition_by = [graph.column_of(key) for key in plan.partition_by]
    skip_set = graph.set_of(plan.skip.variables or None)

    skips_windows = plan.window.opens in ("row", "variable") and plan.skip.to != "next_row"
    interact = bool(plan.consume) or skips_windows or reads_number
    numbers = any(node.op == "match_number" for node in graph.nodes)
    overtaking = "never" if numbers else overtaking_of(plan, graph, conditions, overtaking)
    return CorePlan(
        inputs=list(graph.inputs),
        nodes=graph.nodes,
        sets=[[v in members for v in range(len(plan.variables))] for members in graph.sets],
        partition_by=partition_by,
        order_by=order_by,
        conditions=conditions,
        pattern=simplified(plan.pattern),
        having=having,
        contiguous=plan.contiguous,
        window=window,
        skip_to=plan.skip.to,
        skip_set=skip_set,
        skip_duration=plan.skip.duration * plan.window.scale,
        rows=plan.rows,
        measures=measures,
        measure_shapes=[_shape_of(output) for output in computed],
        columns_in_order=sorted(in_order),
        search_steps=plan.limits.search_steps,
        search_memory=plan.limits.search_memory,
        consumes=bool(plan.consume),
        defines_read_match_number=reads_number,
        windows_interact=interact,
        windows_wait=interact or numbers or plan.rows == "all_with_unmatched",
        overtaking=overtaking,
        monotone=_is_monotone(plan, graph, conditions),
    )


def _lower_window(
    plan: Plan, graph: Graph, conditions: list[Condition], watermark: int | float | None
) -> CoreWindow:
    """Appends the window's own conditions."""
    window = plan.window
    numbers = []
    for name, condition in (("WHEN", window.when), ("UNTIL", window.until)):
        numbers.append(_NO_CONDITION if condition is None else len(conditions))
        if condition is not None:
            conditions.append(row_condition(graph, name, condition))
    return CoreWindow(
        opens=window.opens,
        measure=window.measure,
        size=window.size,
        hop=window.hop,
        scale=window.scale,
        when=numbers[0],
        until=numbers[1],
        before=guarded(graph, graph.add(window.before.value)) if window.before else NO_NODE,
        before_step=window.before.step if window.before else Fraction(1),
        periods=window.periods,
        limit=None if window.limit is None else min(window.limit, 2**62),
        key_name=plan.order_by[0].input.name if plan.order_by else "",
        watermark=watermark,
    )


def _shape_of(output: Output) -> Shape:
    assert output.value is not None
    if output.value.kind is not Kind.LIST:
        return Shape(output.value.kind)
    return Shape(Kind.LIST, (Shape(Kind.INT),)) if output.source else type_of(output.type).shape


def _is_monotone(plan: Plan, graph: Graph, conditions: list[Condition]) -> bool:
    if plan.contiguous or any(node.op == "not" for node in walk(plan.pattern)):
        return False
    if plan.having or any(condition.residual_can_fail for condition in conditions):
        return False
    return sees_first_row_only(graph.nodes, [condition.residual for condition in conditions])
