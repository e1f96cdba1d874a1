"""The core for a stream that is new, or that goes on from a snapshot, perhaps with other rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_args

import pyarrow as pa

from spectre.engine.arrow import as_schema
from spectre.engine.compiled import Compiled
from spectre.engine.rules.compiled import CompiledRules
from spectre.errors import DataError, QueryError
from spectre.language import CheckedQuery
from spectre.language.dialects import TRINO
from spectre.language.origins import ORIGIN_COLUMNS, joint_schema, origins_in
from spectre.language.plan import Plan
from spectre.stream import snapshots
from spectre.stream.core import Core
from spectre.stream.holder import NAME_OF_QUERY, Effort, Held
from spectre.stream.progress import Lateness, LatePolicy, Settings
from spectre.stream.query_core import QueryCore
from spectre.stream.rules import stored
from spectre.stream.rules.core import ErrorPolicy, RuleCore, RuleOptions
from spectre.stream.rules.retuned import RetunedCore, is_of_query
from spectre.stream.rules.rule_list import Cut, RuleList
from spectre.stream.rules.updating import Changes, updated
from spectre.stream.snapshots import Snapshot

AllKeys = Callable[[Held], Held]
"""Adds the keys that a runtime keeps apart. A stream takes all of them when its rules change."""


class Restoring(NamedTuple):
    header: dict[str, Any]
    saved: Snapshot
    schema: pa.Schema | None
    effort: Effort
    on_error: ErrorPolicy
    all_keys: AllKeys | None = None
    forecast: object = None
    may_resize: bool = False
    """Whether a query's stream may gain and lose columns, as that of a rule set may."""

    @classmethod
    def checked(
        cls, snapshot: object, schema: object, effort: Effort, on_error: ErrorPolicy | None
    ) -> Restoring:
        expected = None if schema is None else as_schema(schema)
        header, saved = snapshots.decode(snapshot)
        policy = header.get("on_error", "raise") if on_error is None else on_error
        forecast = saved.learned and saved.learned.described["columns"]
        return cls(header, saved, expected, effort, policy, forecast=forecast)

    @property
    def is_resized(self) -> bool:
        return self.schema is not None and set(self.schema.names) != set(self.saved.schema.names)

    @property
    def widened(self) -> Snapshot:
        return self.saved.widened(self.schema) if self.is_resized else self.saved

    def completed(self, *, has_changed: bool) -> tuple[Snapshot, bool]:
        """Also tells whether it has all keys. It takes them if they are to be stored otherwise."""
        is_same = self.on_error == self.header.get("on_error", "raise") and not self.is_resized
        if self.all_keys is None or (is_same and not has_changed):
            return self.widened, self.all_keys is None
        whole = self.saved._replace(held=self.all_keys(self.saved.held))
        return self._replace(saved=whole).widened, True


def new_query(
    query: Compiled,
    schema: pa.Schema,
    late: LatePolicy,
    effort: Effort,
    on_error: ErrorPolicy,
    forecast: object = None,
) -> QueryCore:
    skips = _checked(on_error, _OF_QUERY) == "skip"
    return QueryCore(
        query, schema, effort, repairs=late == "repair", skips_errors=skips, forecast=forecast
    )


def new_rules(
    rules: CompiledRules,
    schema: pa.Schema,
    given: Lateness,
    sources: object,
    options: RuleOptions,
) -> tuple[RuleCore, Settings]:
    _checked(options.on_error, get_args(ErrorPolicy))
    rule_list, _ = updated(RuleList(), rules, schema, Cut(), repairs=options.repairs)
    settings = Settings.checked(clock_plan(rules, schema), given, sources)
    return RuleCore(rule_list, schema, options), settings


def clock_plan(rules: CompiledRules, schema: pa.Schema) -> Plan:
    """All rules have the same clock."""
    return next(iter(rules.rules.values())).engine(schema).plan


def restored_query(
    query: Compiled, how: Restoring, *, retune: bool
) -> tuple[Core[pa.Table], Snapshot]:
    header, late = how.header, how.saved.settings.late
    if not is_of_query(header):
        raise DataError("the snapshot was taken of a rule set, and this is one query")
    is_plain = "rule_list" not in header
    is_same = is_plain and _is_same(query, header, retune=retune)
    if how.schema is not None:
        snapshots.check_schema(how.saved.schema, how.schema, may_resize=how.may_resize)
    if is_same:
        saved, has_all_keys = how.completed(has_changed=False)
        same = new_query(query, saved.schema, late, how.effort, how.on_error, how.forecast)
        same.has_all_keys = has_all_keys
        return same, saved

    wide = how.widened
    if is_plain:
        old = _rule_list_of_plain(query, header, wide)
    else:
        old = _rule_list_in(header, {NAME_OF_QUERY: query})
    rule_list, changes = _updated(old, CompiledRules({NAME_OF_QUERY: query}), wide)
    if changes.restarted:
        raise _another_query(retune=retune)
    if changes and not retune:
        raise DataError(f"the snapshot was taken of this query with other values; {_RETUNE}")
    saved, has_all_keys = how.completed(has_changed=is_plain or bool(changes))
    policy = _checked(how.on_error, _OF_QUERY)
    options = RuleOptions(how.effort, late == "repair", policy, has_all_keys, False, how.forecast)
    core = RetunedCore(rule_list, saved.schema, options)
    return core, saved._replace(held=core.adopted(saved.held)) if is_plain else saved


def restored_rules(
    rules: CompiledRules, how: Restoring, *, may_suspend: bool = True
) -> tuple[RuleCore, Snapshot, Changes]:
    """Another schema may have more columns, or fewer."""
    if is_of_query(how.header):
        raise DataError("the snapshot was taken of one query, and this is a rule set")
    if how.schema is not None:
        snapshots.check_schema(how.saved.schema, how.schema, may_resize=True)
    rule_list, changes = _updated(_rule_list_in(how.header, rules.rules), rules, how.widened)
    saved, has_all_keys = how.completed(has_changed=bool(changes))
    repairs, policy = saved.settings.late == "repair", _checked(how.on_error, get_args(ErrorPolicy))
    options = RuleOptions(how.effort, repairs, policy, has_all_keys, may_suspend, how.forecast)
    return RuleCore(rule_list, saved.schema, options), saved, changes


_OF_QUERY = ("raise", "skip")
_RETUNE = "to let its open windows end with those and go on with these, ask for a retune"


def _checked(on_error: ErrorPolicy, possible: tuple[str, ...]) -> ErrorPolicy:
    if on_error not in possible:
        raise QueryError(f"on_error is one of {', '.join(possible)}, not {on_error!r}")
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
    rules = CompiledRules({NAME_OF_QUERY: Compiled(old)})
    repairs = saved.settings.late == "repair"
    return updated(RuleList(), rules, saved.schema, Cut(), repairs=repairs)[0]


def _rule_list_in(header: dict[str, Any], successors: dict[str, Compiled]) -> RuleList:
    return stored.load(header["rule_list"], successors)


def _updated(old: RuleList, rules: CompiledRules, saved: Snapshot) -> tuple[RuleList, Changes]:
    cut = Cut(saved.progress.watermark, saved.held.arrived)
    return updated(old, rules, saved.schema, cut, repairs=saved.settings.late == "repair")


def with_sources(
    schema: pa.Schema, sources: Sequence[str] | None, queries: Sequence[CheckedQuery]
) -> tuple[pa.Schema, Sequence[str] | None]:
    """Where sources have their own columns or select lists, the schema names the source too."""
    tables = [[each.table_name for each in query.syntax.sources] for query in queries]
    united = list(dict.fromkeys(x for names in tables if len(set(names)) > 1 for x in names))
    if united and not set(ORIGIN_COLUMNS) & set(schema.names):
        schema = joint_schema(dict.fromkeys(sources or united, schema))
    return schema, origins_in(schema) if sources is None else sources
