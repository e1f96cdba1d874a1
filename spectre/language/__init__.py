"""The query language: text -> syntax tree -> checked query -> plan.

parsing    text to syntax tree
checking   every check that needs no schema
binding    names, windows and output columns, given a schema
lowering   SQL's operators and functions, typed and reduced to what the core evaluates
dialects   what Spark SQL reads and computes otherwise
"""

from spectre.language.binding.binder import bind
from spectre.language.checking.checker import CheckedQuery, parse
from spectre.language.limits import Limits
from spectre.language.plan import Plan

__all__ = ["CheckedQuery", "Limits", "Plan", "bind", "parse"]
