"""Strings, regular expressions, and values to and from text."""
