"""SPECTRE: SQL MATCH_RECOGNIZE with windows and consumption policies, in parallel and exact."""

from typing import TYPE_CHECKING

from spectre.engine.stats import Stats
from spectre.errors import DataError, LimitError, QueryError, RulesError, SpectreError
from spectre.language.user.declaration import function
from spectre.query import Query, compile
from spectre.rules.rule_set import RuleSet, compile_rules
from spectre.service.api import serve
from spectre.statements.api import sql
from spectre.version import VERSION

if TYPE_CHECKING:
    from spectre.stream.live import Stream
    from spectre.stream.rule_stream import RuleStream

__all__ = [
    "DataError",
    "LimitError",
    "Query",
    "QueryError",
    "RuleSet",
    "RuleStream",
    "RulesError",
    "SpectreError",
    "Stats",
    "Stream",
    "compile",
    "compile_rules",
    "function",
    "serve",
    "sql",
]
__version__ = VERSION


if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """Streams are loaded when they are first needed."""
        if name not in ("Stream", "RuleStream"):
            raise AttributeError(f"module 'spectre' has no attribute {name!r}")
        from spectre.stream.live import Stream
        from spectre.stream.rule_stream import RuleStream

        return Stream if name == "Stream" else RuleStream
