"""Seeded generators of synthetic quotes, shaped like the two data sets of the SPECTRE paper."""

from spectre.synthetic.market import LEADERS, NYSE_EVENTS, nyse
from spectre.synthetic.uniform import RAND_EVENTS, rand

__all__ = ["LEADERS", "NYSE_EVENTS", "RAND_EVENTS", "nyse", "rand"]
