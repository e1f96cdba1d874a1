"""The log-odds of a match, as a sum of tables from coarse to fine.

Each table corrects those before it, and each entry is drawn towards no correction as far as its
evidence is weak. How far a table's entries truly differ is estimated from the evidence too, so a
table that explains nothing stays empty.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spectre.stream.forecast.drift import SURPRISE, start_of_present
from spectre.stream.forecast.sightings import Codes, Floats, Records, grouped, joined

FEWEST_WINDOWS = 30
"""With a step, for a forecast there."""
_WEIGHT_OF_PAST = 0.02
"""Of all that came before a change, against all since."""
_ROUNDS, _LONGEST_STRIDE, _MOST_VARIANCE = 4, 2.0, 16.0


class _Table(NamedTuple):
    keys: Codes
    log_odds: Floats

    def of(self, keys: Codes) -> Floats:
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.log_odds[at], 0.0)


class Model:
    def __init__(self, known: Records) -> None:
        self._tables: list[_Table] = []
        firsts, _ = grouped(joined(known["window"], known["step"]))
        steps, windows = np.unique(known["step"][firsts], return_counts=True)
        self._steps = steps[windows >= FEWEST_WINDOWS]
        self._per_window = len(known) / max(1, len(firsts))
        self.since_change = len(known)
        """The sightings that are like the present."""
        if len(self._steps):
            self._fit(known, self._per_window)

    def is_surprised_by(self, later: Records) -> bool:
        chances = self.probabilities(later)
        _, steps = grouped(later["step"])
        excess = np.bincount(steps, np.nan_to_num(later["matched"] - chances))
        variance = np.bincount(steps, np.nan_to_num(chances * (1 - chances)))
        return bool(np.any(excess**2 > SURPRISE**2 * self._per_window * (variance + 1)))

    def probabilities(self, seen: Records) -> Floats:
        """NaN where the evidence is too little."""
        if not (self._tables and len(seen)):
            return np.full(len(seen), np.nan)
        firsts, cells = grouped(_cells_of(seen))
        distinct, log_odds = seen.take(firsts), np.zeros(len(firsts))
        for table, (keys, _) in zip(self._tables, _keys_of_tables(distinct), strict=False):
            log_odds += table.of(keys)
        return np.where(np.isin(distinct["step"], self._steps), _chance(log_odds), np.nan)[cells]

    def _fit(self, known: Records, per_window: float) -> None:
        weights = np.ones(len(known))
        if start := start_of_present(known, 1.5 * per_window):
            self.since_change -= start
            weights[:start] = _WEIGHT_OF_PAST * min(1, (len(known) - start) / start)
        firsts, cells = grouped(_cells_of(known))
        tries, hits = np.bincount(cells, weights), np.bincount(cells, weights * known["matched"])
        log_odds = np.zeros(len(tries))
        for keys, parts in _keys_of_tables(known.take(firsts)):
            rows, entries = grouped(keys)
            repeats = max(1, per_window / parts)
            is_first = not self._tables
            own = _corrections(entries, tries / repeats, hits / repeats, log_odds, is_first)
            order = np.argsort(keys[rows])
            self._tables.append(_Table(keys[rows][order], own[order]))
            log_odds += own[entries]


def _cells_of(seen: Records) -> Codes:
    """Equal for sightings that no table tells apart."""
    codes = seen["codes"].reshape(len(seen), -1).T
    return joined(*(seen[name] for name in ("step", "rivals", "left", "idle")), *codes)


def _keys_of_tables(seen: Records) -> Iterator[tuple[Codes, int]]:
    """Each with the number of its entries that a window's sightings are usually spread over."""
    step = joined(seen["step"])
    left, idle, rivals = (seen[name].astype(np.uint64) for name in ("left", "idle", "rivals"))
    yield step, 1
    yield step + left // 8, 2
    yield step + rivals, 2
    yield step + left // 2, 6
    yield step + (rivals << 8) + left // 8, 4
    yield step + idle, 2
    yield step + (rivals << 8) + left // 2, 12
    yield step + left, 12
    yield step + (idle << 8) + left // 4, 6
    for exact, coarse in seen["codes"].transpose(1, 2, 0):
        value = joined(step, exact)
        yield joined(step, coarse), 1
        yield value, 1
        yield value + left // 8, 2
        yield value + idle // 2, 2


def _corrections(
    entries: Records, tries: Floats, hits: Floats, log_odds: Floats, is_first: bool
) -> Floats:
    """By Newton's method, under a normal prior whose variance comes from the method of moments."""
    own, variance = np.zeros(entries.max() + 1), _MOST_VARIANCE if is_first else None
    for _ in range(_ROUNDS):
        chance = _chance(log_odds + own[entries])
        excess = np.bincount(entries, hits - tries * chance)
        information = np.bincount(entries, tries * chance * (1 - chance))
        if variance is None:
            unexplained = np.sum((excess**2 - information) / (information + 1))
            weight = np.sum(information**2 / (information + 1))
            variance = min(float(unexplained / max(weight, 1e-9)), _MOST_VARIANCE)
        if variance <= 0:
            break
        stride = (excess - own / variance) / (information + 1 / variance)
        own += np.clip(stride, -_LONGEST_STRIDE, _LONGEST_STRIDE)
    return own


def _chance(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return chance
