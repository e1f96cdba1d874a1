"""A single query that was retuned. It runs as a rule list of one, which has its older editions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

import pyarrow as pa

from spectre.stream.holder import NAME_OF_QUERY, Held
from spectre.stream.rules.core import RuleListCore
from spectre.stream.storage import empty_table


class RetunedCore(RuleListCore[pa.Table]):
    def _presented(self, tables: Mapping[str, pa.Table]) -> pa.Table:
        return tables[NAME_OF_QUERY] if tables else empty_table(self.bound.schemas[NAME_OF_QUERY])

    def _raise(self, rule: str, error: Exception) -> NoReturn:
        raise error

    def adopted(self, held: Held) -> Held:
        """What a plain stream of its oldest edition held."""
        rule = self.bound.rule_list.rules[NAME_OF_QUERY]
        edition = self.bound.editions[rule.editions[0].number].native
        return held._replace(words=bytes(edition.adopt(held.words, rule.keying, rule.pool)))


def is_of_query(header: Mapping[str, Any]) -> bool:
    """Of a snapshot."""
    return "rule_list" not in header or header["rule_list"]["rules"][0]["name"] == NAME_OF_QUERY
