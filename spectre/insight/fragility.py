"""What a result rests on besides its rows: the order of ties, NULL keys, and the input's end."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from spectre.engine.as_of import latest_watermark
from spectre.insight.subject import Subject, counted, number_output, rows_passing
from spectre.language.expressions import Call, ColumnValue, Expr, Input, Kind, Place, RowNumber
from spectre.language.inputs import decoded_column
from spectre.language.types import type_of

_BEFORE = Place(shift=-1)


def describe_fragility(subject: Subject) -> list[str]:
    matches, ties = subject.count(), count_ties(subject)
    lines = [f"{counted(matches, 'match', 'matches')} in {counted(len(subject.events), 'event')}"]
    if unsettled := count_unsettled(subject, matches):
        lines.append(f"Matches that rest on the end of the input (see as_of): {unsettled:,}")
    lines += _describe_null_keys(subject)
    return [*lines, f"Rows that tie on ORDER BY with the one before: {ties:,}"] if ties else lines


def _describe_null_keys(subject: Subject) -> Iterator[str]:
    keys = subject.plan.partition_by
    where = "one partition" if len(keys) == 1 else "one partition for each value of the other keys"
    for key in keys:
        if (nulls := decoded_column(key.read(subject.events)).null_count) > 1:
            yield f"Rows whose {key.name} is NULL: {nulls:,}"
            yield f"  (gathered into {where}, so they match each other; filter out unrelated ones)"


def count_ties(subject: Subject) -> int | None:
    """The rows that ORDER BY cannot tell from the one before. `None` if there is no ORDER BY."""
    plan = subject.plan
    if not plan.order_by:
        return None
    keys = [key.input for key in plan.order_by if type_of(key.input.type).family != "null"]
    is_tied = _test("and", _test("not", _test("is_null", RowNumber(_BEFORE))), *map(_same, keys))
    ties = replace(plan.only_ordering(is_tied), outputs=(number_output("row", Place()),))
    return rows_passing(Subject(ties, subject.events, subject.workers).prepare(), 0)[0]


def count_unsettled(subject: Subject, matches: int) -> int:
    """Those of its `matches` that more rows, from the input's latest time on, could change."""
    if subject.is_open or not matches:
        return 0
    watermark = latest_watermark(subject.plan, subject.events)
    return matches - replace(subject, is_open=True, watermark=watermark).count()


def _same(key: Input) -> Expr:
    here, before = (ColumnValue(type_of(key.type).kind, key, at) for at in (Place(), _BEFORE))
    alike = _test("eq", here, before)
    if here.kind is Kind.FLOAT:  # NaN
        alike = _test("or", alike, _test("and", *(_test("ne", v, v) for v in (here, before))))
    return _test("coalesce", alike, _test("and", *(_test("is_null", v) for v in (here, before))))


def _test(name: str, *args: Expr) -> Expr:
    return Call(name, Kind.BOOL, args)
