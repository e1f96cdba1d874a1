"""How far attempts get, found by matching ever longer beginnings of the pattern."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

from spectre.engine.explain import spelled
from spectre.engine.patterns import fewest_rows
from spectre.engine.tuning import tuned
from spectre.errors import DataError, LimitError
from spectre.insight.subject import MOST_LINES, Subject, aligned, counted, number_output
from spectre.language.diagnostics import shortened
from spectre.language.expressions import Expr, Place
from spectre.language.plan import Pattern, Skip

_PATIENCE_SECONDS = 5


def describe_attempts(subject: Subject) -> list[str]:
    lines: list[tuple[str, str]] = []
    try:
        for text, count in _progress(replace(subject, is_open=False, watermark=None)):
            text = text if len(text) <= 60 else f"... {text[-56:].partition(' ')[2] or text[-56:]}"
            lines.append((text, counted(count, "time") if count else "never"))
        is_held_back = subject.is_open and lines[-1][1] != "never" and not subject.count()
        ending = ["  (but rows from as_of on could still change these)"] if is_held_back else []
    except TimeoutError:
        ending = [f"  (stopped after {_PATIENCE_SECONDS} seconds; a part of the input is quicker)"]
    except (DataError, LimitError) as error:
        ending = [f"  (stopped: {shortened(error.message)})"]
    return ["How far attempts get (not overlapping):", *aligned(lines[-MOST_LINES:]), *ending]


def _progress(subject: Subject) -> Iterator[tuple[str, int]]:
    """Beginnings that occur, and how often; then the shortest one that does not."""
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def shown(*parts: Pattern) -> str:
        return spelled(subject.plan, _sequence(*parts))

    def occurrences(*parts: Pattern, having: Expr | None = None) -> int:
        if (left := deadline - time.monotonic()) < 0:
            raise TimeoutError
        # A beginning can take far longer than the whole, which may fail at a glance.
        with tuned(patience=left):
            return _occurrences(subject, parts, having)

    parts = _parts(subject.plan.pattern) or [_sequence()]
    ends = [at for at, part in enumerate(parts) if part.op != "not" and fewest_rows(part)]
    ends = sorted({*ends, len(parts) - 1})
    # Of a long pattern, only the surroundings of the place where attempts end are shown.
    low, high = 0, len(ends) - 1
    while high - low >= MOST_LINES // 2:
        middle = (low + high) // 2
        low, high = (middle, high) if occurrences(*parts[: ends[middle] + 1]) else (low, middle)
    for end in ends[low : high + 1]:
        *before, last = parts[: end + 1]
        if count := occurrences(*before, last):
            yield shown(*before, last), count
            continue
        reached, missed = 0, last.minimum if last.op == "repeat" else 0
        while missed - reached > 1:
            middle = (reached + missed) // 2
            if found := occurrences(*before, replace(last, minimum=middle, maximum=middle)):
                reached, count = middle, found
            else:
                missed = middle
        if reached:
            yield shown(*before, replace(last, minimum=reached, maximum=reached)), count
        yield shown(*before, last), 0
        return
    if having := subject.plan.having:
        yield f"{shown(*parts)} with HAVING", occurrences(*parts, having=having)


def _occurrences(subject: Subject, parts: tuple[Pattern, ...], having: Expr | None) -> int:
    *before, last = parts
    window = subject.plan.window
    if window.periods > 1:  # The first period decides whether there is a match.
        window = replace(window, size=window.hop, periods=1)
    if last.op == "each" and not having:
        last = replace(last, op="variable")
    plan = replace(
        subject.plan,
        pattern=_sequence(*before, last),
        having=having,
        window=window,
        skip=Skip("past_last_row"),
        consume=frozenset(),
        rows="one",
        outputs=(number_output("start", Place(from_last=False, running=False)),),
    )
    if plan.window.opens in ("row", "variable"):
        return subject.with_plan(plan).count()
    import pyarrow.compute as pc

    # Windows that overlap find the same rows again.
    return int(pc.count_distinct(subject.with_plan(plan).find().table()["start"]).as_py())


def _parts(pattern: Pattern) -> list[Pattern]:
    is_once = pattern.op == "repeat" and pattern.minimum == pattern.maximum == 1
    if pattern.op in ("sequence", "exclude") or is_once:
        return [part for child in pattern.children for part in _parts(child)]
    return [pattern]


def _sequence(*parts: Pattern) -> Pattern:
    return Pattern("sequence", children=parts)
