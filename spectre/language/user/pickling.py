"""A query's functions as bytes. Lambdas, closures and a script's own functions go by value."""

from __future__ import annotations

import pickle
from collections.abc import Mapping

from spectre.errors import QueryError, SpectreError
from spectre.language.user.declaration import Function


def pack(functions: Mapping[str, Function]) -> bytes:
    if not functions:
        return b""
    import cloudpickle

    parts = {name: (each._call, each._result, each._vectorized) for name, each in functions.items()}
    try:
        return bytes(cloudpickle.dumps(parts))
    except SpectreError:
        raise
    except Exception as error:
        advice = "let it open files, connections and locks itself, in an importable module"
        raise QueryError(f"{_subject(parts)} cannot be pickled: {error}; {advice}") from error


def unpack(packed: bytes) -> dict[str, Function]:
    try:
        parts = pickle.loads(packed) if packed else {}
    except ImportError as error:
        advice = "install that module on every machine"
        raise QueryError(f"a function of the query cannot be loaded: {error}; {advice}") from error
    return {name: Function(*each) for name, each in parts.items()}


def _subject(functions: Mapping[str, object]) -> str:
    return f"{'the function' if len(functions) == 1 else 'one of'} {', '.join(functions)}"
