"""What is known of one query or rule: its evidence, and the model that is fitted to that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from spectre.stream.forecast.evidence import Evidence
from spectre.stream.forecast.model import Model
from spectre.stream.forecast.sightings import Floats, Records, record_type

_GROWTH_TO_REFIT = 0.15
_FEW_SIGHTINGS = 20_000


class Learner:
    def __init__(self, columns: int, serial: int) -> None:
        self.evidence = Evidence.none(columns)
        self.serial = serial
        """No other that its stream has had has it."""
        self._model: Model | None = None
        self._fitted_at = 0
        """How much had ever been known when the model was fitted."""

    def probabilities(self, seen: Records, most: int, on_want: Callable[[], object]) -> Floats:
        """It keeps at `most` so many sightings. `on_want` hears that more would help."""
        return self._fitted(most, on_want).probabilities(seen)

    def save(self) -> tuple[dict[str, Any], bytes]:
        evidence = self.evidence
        described = {
            "known": len(evidence.known),
            "records": len(evidence.known) + len(evidence.waiting),
            "ever_known": evidence.ever_known,
            "patience": evidence.patience,
            "arrived": evidence.arrived,
            "fitted_at": self._fitted_at,
            "serial": self.serial,
        }
        return described, evidence.known.tobytes() + evidence.waiting.tobytes()

    def load(self, own: dict[str, Any], stored: bytes | memoryview, columns: int) -> None:
        known, waiting = np.split(np.frombuffer(stored, record_type(columns)), [own["known"]])
        self.evidence = Evidence(waiting, known, own["ever_known"], own["patience"], own["arrived"])
        self._fitted_at = own["fitted_at"]

    def _fitted(self, most_kept: int, on_want: Callable[[], object]) -> Model:
        """A stream and one that was restored from it fit the same evidence."""
        known, ever = self.evidence.known, self.evidence.ever_known
        new, most = ever - self._fitted_at, int(most_kept * (1 - _GROWTH_TO_REFIT))
        if new <= _GROWTH_TO_REFIT * len(known):
            model = self._model = self._model or Model(known[: len(known) - new][-most:])
            has_grown = new > _GROWTH_TO_REFIT * model.since_change
            if not new or not (
                has_grown or model.is_surprised_by(known[-min(new, _FEW_SIGHTINGS) :])
            ):
                return model
        model = self._model = Model(known[-most:])
        self._fitted_at = ever
        if model.since_change < min(_FEW_SIGHTINGS, len(known), most):
            on_want()
        return model
