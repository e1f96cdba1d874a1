"""Writes a result, in any format."""
