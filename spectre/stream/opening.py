"""The core for a stream that is new, or that goes on from a snapshot, perhaps with other rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import pyarrow as pa

from spectre.engine.arrow import as_schema
from spectre.engine.compiled import Compiled
from spectre.engine.execution import Strategy
from spectre.engine.rules.compiled import CompiledRules
from spectre.errors import DataError, QueryError
from spectre.language.dialects import TRINO
from spectre.stream import snapshots
from spectre.stream.core import Core, Effort, Held
from spectre.stream.progress import LatePolicy, Settings
from spectre.stream.query_core import QueryCore
from spectre.stream.rules import stored
from spectre.stream.rules.core import ErrorPolicy, RuleCore, RuleOptions
from spectre.stream.rules.retuned import NAME, RetunedCore, is_of_query
from spectre.stream.rules.rule_list import Cut, RuleList
from spectre.stream.rules.updating import Changes, updated
from spectre.stream.snapshots import Snapshot

AllKeys = Callable[[Held], Held]
"""Adds the keys that a runtime keeps apart. A stream takes all of them when its rules change."""


class Restoring(NamedTuple):
    snapshot: object
    schema: pa.Schema | None
    effort: Effort
    all_keys: AllKeys | None = None

    @classmethod
    def checked(
        cls, snapshot: object, schema: object, workers: int | None, strategy: Strategy
    ) -> Restoring:
        expected = None if schema is None else as_schema(schema)
        return cls(snapshot, expected, Effort.checked(workers, strategy))


def new_rules(
    rules: CompiledRules,
    schema: pa.Schema,
    options: tuple[object, LatePolicy, object, object],
    effort: Effort,
    on_error: ErrorPolicy,
) -> tuple[RuleCore, Settings]:
    """`options` are the lateness, the policy for late events, the retention and the sources."""
    repairs = options[1] == "repair"
    rule_list, _ = updated(RuleList(), rules, schema, Cut(), repairs=repairs)
    settings = Settings.checked(next(iter(rules.rules.values())).engine(schema).plan, *options)
    return RuleCore(rule_list, schema, RuleOptions(effort, repairs, _checked(on_error))), settings


def restored_query(
    query: Compiled, how: Restoring, *, retune: bool
) -> tuple[Core[pa.Table], Snapshot]:
    header, saved = snapshots.decode(how.snapshot)
    if not is_of_query(header):
        raise DataError("the snapshot was taken of a rule set, and this is one query")
    is_plain = "rule_list" not in header
    is_same = is_plain and _is_same(query, header, retune=retune)
    if how.schema is not None:
        snapshots.check_schema(saved.schema, how.schema)
    repairs = saved.settings.late == "repair"
    if is_same:
        return QueryCore(query, saved.schema, how.effort, repairs=repairs), saved

    old = (
        _rule_list_of_plain(query, header, saved)
        if is_plain
        else _rule_list_in(header, {NAME: query})
    )
    rule_list, changes = _updated(old, CompiledRules({NAME: query}), saved)
    if changes.restarted:
        raise _another_query(retune=retune)
    if changes and not retune:
        raise DataError(f"the snapshot was taken of this query with other values; {_RETUNE}")
    saved, options = _completed(
        saved, how, RuleOptions(how.effort, repairs), is_plain or bool(changes)
    )
    core = RetunedCore(rule_list, saved.schema, options)
    return core, saved._replace(held=core.adopted(saved.held)) if is_plain else saved


def restored_rules(
    rules: CompiledRules, how: Restoring, on_error: ErrorPolicy | None
) -> tuple[RuleCore, Snapshot, Changes]:
    """Another schema may have more columns, or fewer."""
    header, saved = snapshots.decode(how.snapshot)
    if is_of_query(header):
        raise DataError("the snapshot was taken of one query, and this is a rule set")
    is_resized = how.schema is not None and how.schema.names != saved.schema.names
    if how.schema is not None:
        snapshots.check_schema(saved.schema, how.schema, may_resize=True)
    wide = saved.widened(how.schema) if is_resized else saved
    rule_list, changes = _updated(_rule_list_in(header, rules.rules), rules, wide)
    policy = header["on_error"] if on_error is None else _checked(on_error)
    options = RuleOptions(how.effort, saved.settings.late == "repair", policy)
    saved, options = _completed(saved, how, options, is_resized or bool(changes))
    saved = saved.widened(how.schema) if is_resized else saved
    return RuleCore(rule_list, saved.schema, options), saved, changes


_RETUNE = "to let its open windows end with those and go on with these, ask for a retune"


def _checked(on_error: ErrorPolicy) -> ErrorPolicy:
    if on_error not in get_args(ErrorPolicy):
        raise QueryError(f"on_error is one of {', '.join(get_args(ErrorPolicy))}, not {on_error!r}")
    return on_error


def _is_same(query: Compiled, header: dict[str, Any], *, retune: bool) -> bool:
    """Raises unless it is, or a retune is worth a try."""
    own, name = snapshots.identity(query.checked), query.checked.dialect.name
    if (dialect := header.get("dialect", TRINO.name)) != name:
        message = f"the snapshot was taken in the dialect {dialect!r}"
        raise DataError(f"{message}, and this query is in {name!r}")
    differs = [part for part in ("query", "parameters") if header[part] != own[part]]
    if differs and not retune and "query" in differs:
        raise _another_query(retune=False)
    if differs and not retune:
        raise DataError(f"the snapshot was taken of this query with other parameters; {_RETUNE}")
    return not differs


def _another_query(*, retune: bool) -> DataError:
    limit = "; a retune changes only values in DEFINE, HAVING and MEASURES, and not their types"
    return DataError(f"the snapshot was taken of another query{limit * retune}")


def _rule_list_of_plain(query: Compiled, header: dict[str, Any], saved: Snapshot) -> RuleList:
    if "source" not in header:
        raise DataError(
            "the snapshot is of an earlier release, and lacks the old values that a retune needs; "
            "restore it with its own query, take a snapshot of that, and retune this one"
        )
    if (old := snapshots.query_from(header["source"], query.checked)) is None:
        raise _another_query(retune=True)
    rules = CompiledRules({NAME: Compiled(old)})
    return updated(RuleList(), rules, saved.schema, Cut(), repairs=saved.settings.late == "repair")[
        0
    ]


def _rule_list_in(header: dict[str, Any], successors: dict[str, Compiled]) -> RuleList:
    return stored.load(header["rule_list"], successors)


def _updated(old: RuleList, rules: CompiledRules, saved: Snapshot) -> tuple[RuleList, Changes]:
    cut = Cut(saved.progress.watermark, saved.held.arrived)
    return updated(old, rules, saved.schema, cut, repairs=saved.settings.late == "repair")


def _completed(
    saved: Snapshot, how: Restoring, options: RuleOptions, has_changed: bool
) -> tuple[Snapshot, RuleOptions]:
    if how.all_keys is None:
        return saved, options
    if has_changed:
        return saved._replace(held=how.all_keys(saved.held)), options
    return saved, options._replace(has_all_keys=False)
