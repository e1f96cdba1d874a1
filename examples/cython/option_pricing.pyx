# cython: language_level=3, cdivision=True
"""The value of an option, for queries to call without the GIL. See docs/functions.md."""

from libc.math cimport exp, fmax, sqrt

cdef enum:
    MOST_STEPS = 1000

cdef double RATE = 0.05, VOLATILITY = 0.3, YEARS = 0.25


# `api` exports the function, and `except?` lets it raise.
cdef api double american_put(double spot, double strike, long steps) except? -1 nogil:
    """By a binomial tree, which takes time in the square of `steps`."""
    if not 1 <= steps <= MOST_STEPS:
        raise ValueError("steps must be from 1 to 1000")
    cdef double values[MOST_STEPS + 1]
    cdef double up = exp(VOLATILITY * sqrt(YEARS / steps))
    cdef double growth = exp(RATE * YEARS / steps)
    cdef double chance = (growth - 1 / up) / (up - 1 / up)
    cdef double lowest = spot / up**steps
    cdef double price, held
    cdef long level, node
    for level in range(steps, -1, -1):
        price = lowest
        for node in range(level + 1):
            held = 0
            if level < steps:
                held = (chance * values[node + 1] + (1 - chance) * values[node]) / growth
            values[node] = fmax(held, strike - price)
            price *= up * up
        lowest *= up
    return values[0]
