"""Seeded generators of valid queries, and of synthetic tables to run them on."""

from tests.generators.cases import Case, random_case, seeds
from tests.generators.shrinking import shrink

__all__ = ["Case", "random_case", "seeds", "shrink"]
