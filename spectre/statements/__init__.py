"""Whole statements. DuckDB or Spark runs all but the MATCH_RECOGNIZE clauses."""
