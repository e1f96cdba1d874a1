"""Finds where the evidence stops being like the present."""

from __future__ import annotations

import numpy as np

from spectre.stream.forecast.sightings import LEFT_BINS, Floats, Records, grouped, joined

SURPRISE = 4.5
"""In standard deviations. Many cuts are tried, each time that the model is fitted."""
_FEWEST_WINDOWS = 60
_MOST_STEPS = 8


def start_of_present(known: Records, per_window: float) -> int:
    """The first sighting after the last change. Those of one window count as one."""
    _, strata = grouped(
        joined(known["step"], (known["rivals"] + 6) // 8, known["left"] // (LEFT_BINS // 4))
    )
    start = 0
    while cut := _clearest_change(known[start:], strata[start:], per_window):
        start += cut
    return start


def _clearest_change(known: Records, strata: Records, per_window: float) -> int:
    """Or 0. Each step's outcomes are summed against those of like sightings, as in a CUSUM."""
    margin, matched = int(_FEWEST_WINDOWS * per_window), known["matched"]
    if len(known) < 4 * margin:
        return 0
    rates = (np.bincount(strata, matched) / np.maximum(np.bincount(strata), 1))[strata]
    excesses, variances = matched - rates, rates * (1 - rates)
    steps, surprise = grouped(known["step"])[1], np.zeros(len(known))
    for step in np.argsort(-np.bincount(steps), kind="stable")[:_MOST_STEPS]:
        own = np.flatnonzero(steps == step)
        excess: Floats = np.cumsum(excesses[own])
        variance: Floats = np.cumsum(variances[own])
        spread = variance * (1 - variance / max(variance[-1], 1e-9)) + 1
        surprise[own] = np.abs(excess) / np.sqrt(per_window * spread)
    cut = margin + int(np.argmax(surprise[margin:-margin]))
    return cut if surprise[cut] > SURPRISE else 0
