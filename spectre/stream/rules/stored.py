"""A rule list as JSON, in a snapshot's header. This form is a promise for good.

    rule_list   `rules`, a list; and `clock`, `keyings` and `numbers`, as in `RuleList`
    rule     `name`, `group`, `pool`, `keying`, `start`, `editions`; and if it is suspended, `fault`
             and the `limits` that it had
    edition  `number`, `since`, `until`, and its `source`: text, values and dialect
    cut      [watermark, events that had arrived]

Functions cannot be stored, so an edition is checked again with those of the rule that has its name.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from spectre.engine.compiled import Compiled
from spectre.errors import DataError, LimitError, SpectreError
from spectre.language import Limits
from spectre.stream.rules.rule_list import Cut, Edition, Rule, RuleList
from spectre.stream.snapshots import query_from, source_of


def store(rule_list: RuleList) -> dict[str, Any]:
    return {
        "rules": [_stored(name, rule) for name, rule in rule_list.rules.items()],
        "clock": rule_list.clock,
        "keyings": rule_list.keyings,
        "numbers": rule_list.numbers,
    }


def load(stored: Mapping[str, Any], queries: Mapping[str, Compiled]) -> RuleList:
    """`queries` are the rules that the stream is about to be updated to."""
    rules = {each["name"]: _loaded(each, queries.get(each["name"])) for each in stored["rules"]}
    return RuleList(rules, stored["clock"], stored["keyings"], stored["numbers"])


def _stored(name: str, rule: Rule) -> dict[str, Any]:
    editions = [
        {"number": number, "since": since, "until": until, "source": source_of(query.checked)}
        for number, query, since, until in rule.editions
    ]
    stored = {"name": name, "group": rule.group, "pool": rule.pool, "keying": rule.keying}
    stored |= {"start": rule.start, "editions": editions}
    if rule.fault:
        stored |= {"fault": _stored_fault(rule.fault), "limits": asdict(rule.query.checked.limits)}
    return stored


def _loaded(stored: Mapping[str, Any], successor: Compiled | None) -> Rule:
    editions = [_edition(each, stored, successor) for each in stored["editions"] if successor]
    return Rule(
        tuple(stored["group"]),
        stored["pool"],
        stored["keying"],
        Cut(*stored["start"]),
        tuple(filter(None, editions)) if all(editions) else (),
        _loaded_fault(stored["fault"]) if "fault" in stored else None,
    )


def _edition(
    stored: Mapping[str, Any], rule: Mapping[str, Any], successor: Compiled
) -> Edition | None:
    like = successor.checked
    if "limits" in rule:  # Other limits give a suspended rule another chance.
        like = replace(like, limits=Limits.with_overrides(rule["limits"]))
    if (checked := query_from(stored["source"], like)) is None:
        return None
    query = successor if checked is successor.checked else Compiled(checked)
    until = stored["until"] and Cut(*stored["until"])
    return Edition(stored["number"], query, Cut(*stored["since"]), until)


def _stored_fault(fault: SpectreError) -> dict[str, Any]:
    if isinstance(fault, LimitError):
        return {"message": fault.message, "limit": fault.limit}
    assert isinstance(fault, DataError)
    return {"message": fault.message, "row": fault.row, "column": fault.column}


def _loaded_fault(stored: Mapping[str, Any]) -> SpectreError:
    return LimitError(**stored) if "limit" in stored else DataError(**stored)
