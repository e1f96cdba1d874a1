"""Whole statements around the clause."""
