"""SPECTRE: SQL MATCH_RECOGNIZE with windows and consumption policies, in parallel and exact."""

from spectre.engine.stats import Stats
from spectre.errors import DataError, LimitError, QueryError, SpectreError
from spectre.language.user.declaration import function
from spectre.query import Query, compile

__all__ = [
    "DataError",
    "LimitError",
    "Query",
    "QueryError",
    "SpectreError",
    "Stats",
    "compile",
    "function",
]
__version__ = "0.1.0"
