"""Benchmarks. They report ratios within one run, and assert nothing about time."""
