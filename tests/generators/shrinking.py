"""Cuts a failing case down to the rows that matter."""

from dataclasses import replace

import pyarrow as pa

from tests.reference import BudgetError


def shrink(case, fails, attempts=400):
    """Drops ever shorter stretches of rows for as long as `fails(case)` holds."""
    stretch = len(case.table) // 2
    while stretch and attempts:
        before = len(case.table)
        for start in reversed(range(0, before, stretch)):
            # Slices keep the column types and the dictionaries.
            rest = pa.concat_tables([case.table[:start], case.table[start + stretch :]])
            smaller = replace(case, table=rest)
            attempts -= 1
            if _still_fails(smaller, fails):
                case = smaller
            if not attempts:
                break
        if stretch > 1 or len(case.table) == before:
            stretch //= 2
    return case


def _still_fails(case, fails):
    try:
        return fails(case)
    except BudgetError:
        return False
