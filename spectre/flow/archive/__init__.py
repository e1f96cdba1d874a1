"""Partial aggregates on disk, for which no row is too late."""
