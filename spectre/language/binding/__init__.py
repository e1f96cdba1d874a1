"""A checked query and a schema to a plan."""
