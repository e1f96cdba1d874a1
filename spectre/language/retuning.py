"""How one query differs from another: not at all, only in values that can be retuned, or more."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import fields, is_dataclass
from enum import Enum

from spectre.language.checking.checker import CheckedQuery
from spectre.language.navigation import LOGICAL, PHYSICAL
from spectre.language.stored_values import spelled, spellings
from spectre.language.syntax import Apply, Interval, Name, Node, Parameter, Value
from spectre.language.types import Typed
from spectre.language.values import Values

_RETUNABLE_CLAUSES = ("measures", "definitions", "having")
_LAYOUT = ("start", "end", "offsets")

_Setting = frozenset[tuple[str, Hashable]]
"""A value, or those of a list, each with the family of its type."""


class Difference(Enum):
    NONE = 0
    """But perhaps in layout, comments, the case of words, or the order of a list."""
    VALUES = 1
    """Of literals, lists and parameters in DEFINE, HAVING and MEASURES, which keep their types."""
    MORE = 2


def difference(old: CheckedQuery, new: CheckedQuery) -> Difference:
    if old.dialect is not new.dialect:
        return Difference.MORE
    if old is new or (old.text == new.text and _arguments(old) == _arguments(new)):
        return Difference.NONE
    (old_form, before), (new_form, after) = _taken_apart(old), _taken_apart(new)
    if old_form != new_form or not all(map(_keeps_type, before, after)):
        return Difference.MORE
    return Difference.NONE if before == after else Difference.VALUES


def _arguments(query: CheckedQuery) -> dict[str, object]:
    return {
        name: spelled(value) if isinstance(value, Typed) else spellings(value)
        for name, value in query.values.used.items()
    }


def _keeps_type(before: _Setting, after: _Setting) -> bool:
    """An empty list has any."""
    families = [{family for family, _ in setting} - {""} for setting in (before, after)]
    return not all(families) or families[0] == families[1]


def _taken_apart(query: CheckedQuery) -> tuple[list[object], list[_Setting]]:
    """All that a retune must keep, and the values that it may change, in the order of a walk."""
    form: list[object] = []
    settings: list[_Setting] = []
    pending: list[tuple[object, bool]] = [(query.syntax, False)]
    while pending:
        part, is_retunable = pending.pop()
        if isinstance(part, Node) and (setting := _setting_in(part, query.values)) is not None:
            form.append(_Setting if is_retunable else setting)
            settings += [setting] * is_retunable
            if _is_membership(part):
                pending.append((part.children[0], is_retunable))
        elif isinstance(part, Name):
            form.append((part.key, part.quoted))
        elif isinstance(part, Apply) and part.function in (*PHYSICAL, *LOGICAL):
            form.append((part.function, part.semantics))
            pending += [(part.children[:1], is_retunable), (part.children[1:], False)]
        elif isinstance(part, tuple):
            form.append(len(part))
            pending += [(item, is_retunable) for item in part]
        elif is_dataclass(part):
            form.append(type(part))
            pending += [
                (getattr(part, field.name), is_retunable or field.name in _RETUNABLE_CLAUSES)
                for field in fields(part)
                if field.name not in _LAYOUT
            ]
        else:
            form.append(part)
    return form, settings


def _is_membership(node: Node) -> bool:
    return isinstance(node, Apply) and node.function in ("<in>", "<in list>")


def _setting_in(node: Node, values: Values) -> _Setting | None:
    """For a value, or a test against a list of values."""
    if not _is_membership(node):
        return _value_of(node, values)
    items = [_value_of(item, values) for item in node.children[1:]]
    if None in items:
        return None
    # A NULL among the items has no type of its own.
    members = (member for item in items for member in item or ())
    return frozenset(("" if family == "null" else family, value) for family, value in members)


def _value_of(node: Node, values: Values) -> _Setting | None:
    if isinstance(node, Value | Parameter):
        listed = values.list_of(node)
        given = (values.of(node),) if listed is None else listed
        return frozenset((text.partition(" ")[0], text) for text in spellings(given))
    is_negation = isinstance(node, Apply) and node.function == "<minus>"
    if not (is_negation or isinstance(node, Interval)):
        return None
    if (amount := _value_of(node.children[0], values)) is None:
        return None
    if not isinstance(node, Interval):
        return frozenset((family, ("-", value)) for family, value in amount)
    units = [unit and unit.key for unit in (node.unit, node.last_unit)]
    return frozenset([("interval", (amount, *units, node.negative))])
