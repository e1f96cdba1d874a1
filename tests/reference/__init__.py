"""A slow, plain interpreter of the pattern language: the judge of the engine.

It shares no code with `spectre`. It takes valid queries only, and knows the whole language of
patterns, windows, navigation and aggregates, but only the common scalar functions.
"""

from tests.reference.interpreter import run
from tests.reference.outcomes import BudgetError, EvaluationError
from tests.reference.rule_sets import run_rules
from tests.reference.updates import RuleSet, changes

__all__ = ["BudgetError", "EvaluationError", "RuleSet", "changes", "run", "run_rules"]
