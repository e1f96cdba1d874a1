"""Our errors as data, so that they reach the driver as themselves, and Spark's in a few words."""

from __future__ import annotations

import pickle
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cloudpickle

from spectre.errors import SpectreError
from spectre.version import VERSION

PANDAS_WARNING = "PySpark does not yet fully support pandas"
_LONGEST_CAUSE = 400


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


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Spark's errors become ours: short, with the original as their cause."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        with without_pandas_warning():
            yield
    except (PySparkException, Py4JError) as error:
        raise SpectreError(_explain(str(error))) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _explain(text: str) -> str:
    missing = r"ImportError: <<(.*)>>|(No module named '(?:spectre|pyarrow|numpy|pandas)\b.*)"
    if found := re.search(missing, text):
        problem = found[1] or f"an executor's Python fails with: {found[2]}"
        return (
            f"{problem}. Install spectre-cep {VERSION} on every executor, or ship an "
            "environment that has it with spark.archives, and name its Python in PYSPARK_PYTHON."
        )
    lines = [line.strip() for line in text.splitlines() if line.strip()] or ["no reason given"]
    raised = [line for line in lines if re.match(r"(: )?[\w.]+(Error|Exception): ", line)]
    cause = (raised[-1] if raised else lines[0]).removeprefix(": ")
    advice = "; raise spark.driver.memory or spark.executor.memory" if "OutOfMem" in text else ""
    return f"Spark failed: {cause[:_LONGEST_CAUSE]}{advice}"


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """It is about functions on pandas, and ours see Arrow alone."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", PANDAS_WARNING)
        yield
