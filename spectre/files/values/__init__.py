"""Turns text into numbers, times and truth values, however they are spelled."""
