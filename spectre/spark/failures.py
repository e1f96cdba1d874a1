"""Errors as data, so that they reach the driver as themselves, and only if they count."""

from __future__ import annotations

import pickle
from dataclasses import dataclass

import cloudpickle

from spectre.errors import SpectreError


@dataclass(frozen=True)
class Failure:
    _pickled: bytes
    _text: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        text = f"{type(error).__name__}: {error}"
        for form in ((error, error.__cause__), (error, None), (_Parts(error), None)):
            try:
                pickled = cloudpickle.dumps(form)  # The class may be one of the user's script.
                if repr(pickle.loads(pickled)[0].args) == repr(error.args) or form[0] is not error:
                    return cls(pickled, text)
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


@dataclass(frozen=True)
class _Parts:
    """For an exception whose constructor does not take its `args`, as pickle assumes."""

    error: BaseException

    def __reduce__(self) -> tuple[object, ...]:
        return _assemble, (type(self.error), self.error.args), vars(self.error)


def _assemble(kind: type[BaseException], args: tuple[object, ...]) -> BaseException:
    return kind.__new__(kind, *args)


def is_final(error: BaseException) -> bool:
    """Whether it comes of the query and the rows. Any other may pass when Spark tries again."""
    return isinstance(error, SpectreError) or hasattr(error, "__spectre_function__")
