"""Says, for `explain`, when a stream's matches can come later than their last rows, and why."""

from __future__ import annotations

from spectre.engine.graph import NO_NODE, sees_first_row_only
from spectre.engine.lowering import CorePlan, lower
from spectre.engine.patterns import leading_variable
from spectre.language.plan import Plan


def waiting_of(plan: Plan) -> list[str]:
    core = lower(plan, is_open=True, overtaking="by_rows")
    lines = _between_windows(plan, core)
    in_repair = lower(plan, is_open=True, overtaking="by_tie")
    if in_repair.overtaking != core.overtaking:
        is_tied = in_repair.overtaking == "by_tie"
        rivals = _tied_windows(in_repair) if is_tied else "all earlier windows"
        lines.append(f'with late="repair", a match waits for {rivals}')
    if plan.window.opens in ("every", "when"):
        lines.append("within a window, a match waits until the starts before it are decided")
    if any(node.place.shift > 0 for node in core.nodes):
        lines.append("a match waits for the rows that NEXT reads")
    return lines


def _between_windows(plan: Plan, core: CorePlan) -> list[str]:
    if not core.windows_wait:
        return ["windows do not wait for each other"]
    if core.overtaking == "by_tie":
        return [f"a match waits only for {_tied_windows(core)}, which choose first"]
    if core.overtaking == "never":
        return [
            "a match waits until all earlier windows are decided,",
            f"since {_cause(plan, core)}",
        ]
    lines = ["a match waits only while an earlier window may yet use one of its rows"]
    if names := " or ".join(_undecidable(plan, core)):
        lines += [
            "a window that waits itself, or can backtrack, is taken to want every row that may be",
            f"{names}; an equality with the first row would narrow that",
        ]
    return lines


def _cause(plan: Plan, core: CorePlan) -> str:
    is_anchored = plan.window.opens in ("row", "variable")
    causes = {
        "their matches may skip its start; AFTER MATCH SKIP TO NEXT ROW skips none": (
            is_anchored and plan.skip.to != "next_row"
        ),
        "its MATCH_NUMBER, which the default measures include, counts their matches": any(
            node.op == "match_number" for node in core.nodes
        ),
        "WITH UNMATCHED ROWS must know which rows they use": plan.rows == "all_with_unmatched",
        "they can start at any of its rows, and consume them": not is_anchored,
        "one that is CONTIGUOUS and still open holds its rows": plan.contiguous,
        "no condition tells their rows from its own, and they choose first": True,
    }
    return next(cause for cause, applies in causes.items() if applies)


def _tied_windows(core: CorePlan) -> str:
    tie = core.nodes[max(condition.tie_of_row for condition in core.conditions)]
    name = core.inputs[tie.column].name if tie.op == "column" else "value in the equality"
    return f"earlier windows with the same {name}"


def _undecidable(plan: Plan, core: CorePlan) -> list[str]:
    """The variables that read more of the match than its first row, and are not tied to that."""
    leader, is_single = leading_variable(plan.pattern)
    return [
        condition.name
        for variable, condition in enumerate(core.conditions[: len(plan.variables)])
        if condition.tie_of_row == NO_NODE
        and not (is_single and variable == leader)
        and not sees_first_row_only(core.nodes, [condition.residual])
    ]
