"""How well forecasts agree with what then came of their windows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_BINS = 10


class Alerts(NamedTuple):
    """If each window were announced when it first reaches a threshold."""

    threshold: float
    windows: int
    precision: float
    recall: float
    """Among the windows that matched, and were open at some moment."""
    lead: float
    """The median time from a right alert to the first moment at which its match was out."""


class Bin(NamedTuple):
    forecast: float
    outcome: float
    forecasts: int


class Trial(NamedTuple):
    """An entry for each forecast with a probability, in the order of time."""

    windows: npt.NDArray[Any]
    chances: Floats
    matched: Floats
    leads: Floats
    without_probability: int

    @property
    def brier(self) -> float:
        return float(np.mean((self.chances - self.matched) ** 2))

    @property
    def brier_of_base_rate(self) -> float:
        """With hindsight: the rate among these very forecasts."""
        return float(np.var(self.matched))

    def bins(self) -> list[Bin]:
        numbers = np.minimum(self.chances * _BINS, _BINS - 1).astype(int)
        members = (numbers == number for number in np.unique(numbers))
        return [Bin(self.chances[x].mean(), self.matched[x].mean(), int(x.sum())) for x in members]

    @property
    def calibration_error(self) -> float:
        return sum(abs(x.forecast - x.outcome) * x.forecasts for x in self.bins()) / len(
            self.chances
        )

    def alerts(self, threshold: float) -> Alerts:
        reached = np.flatnonzero(self.chances >= threshold)
        firsts = reached[np.unique(self.windows[reached], return_index=True)[1]]
        right = firsts[self.matched[firsts] > 0]
        matches = len(np.unique(self.windows[self.matched > 0]))
        return Alerts(
            threshold,
            len(firsts),
            len(right) / len(firsts) if len(firsts) else np.nan,
            len(right) / matches if matches else np.nan,
            float(np.median(self.leads[right])) if len(right) else np.nan,
        )
