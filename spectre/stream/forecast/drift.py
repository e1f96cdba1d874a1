"""Finds where the evidence stops being like the present."""

from __future__ import annotations

import numpy as np

from spectre.stream.forecast.sightings import LEFT_BINS, Floats, Records, joined

SURPRISE = 4.5
"""In standard deviations. Many cuts are tried, each time that the model is fitted."""
_FEWEST_WINDOWS = 60
_MOST_STEPS = 8


def start_of_present(known: Records, per_window: float) -> int:
    """The first sighting after the last change. Those of one window count as one."""
    _, strata = np.unique(
        joined(known["step"], (known["rivals"] + 6) // 8, known["left"] // (LEFT_BINS // 4)),
        return_inverse=True,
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
    steps, counts = np.unique(known["step"], return_counts=True)
    surprise = np.zeros(len(known))
    for step in steps[np.argsort(-counts)[:_MOST_STEPS]]:
        is_own = known["step"] == step
        excess: Floats = np.cumsum((matched - rates) * is_own)
        variance: Floats = np.cumsum(rates * (1 - rates) * is_own)
        spread = variance * (1 - variance / max(variance[-1], 1e-9)) + 1
        surprise = np.maximum(surprise, np.abs(excess) / np.sqrt(per_window * spread))
    cut = margin + int(np.argmax(surprise[margin:-margin]))
    return cut if surprise[cut] > SURPRISE else 0
