"""Where matches and rejected records go."""
