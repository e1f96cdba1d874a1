"""Spark SQL with MATCH_RECOGNIZE. The name `sql` belongs to the public function."""
