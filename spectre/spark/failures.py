"""Errors as data, so that they reach the driver as themselves, and only if they count."""

from __future__ import annotations

import pickle
from dataclasses import dataclass

from spectre.errors import SpectreError


@dataclass(frozen=True)
class Failure:
    _pickled: bytes
    _text: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        # It also pickles a user's exception whose class is defined in their script.
        from pyspark.cloudpickle import dumps

        text = f"{type(error).__name__}: {error}"
        for cause in (error.__cause__, None):
            try:
                return cls(dumps((error, cause)), text)  # type: ignore[no-untyped-call]
            except Exception:
                continue
        return cls(b"", text)

    def error(self) -> BaseException:
        try:
            error, cause = pickle.loads(self._pickled)
        except Exception:
            return SpectreError(self._text)
        assert isinstance(error, BaseException)
        error.__cause__ = cause
        return error


def is_final(error: BaseException) -> bool:
    """Whether it comes of the query and the rows. Any other may pass when Spark tries again."""
    return isinstance(error, SpectreError) or hasattr(error, "__spectre_function__")
