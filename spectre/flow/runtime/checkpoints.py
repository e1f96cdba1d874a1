"""A bucket as a checkpoint holds it. tests/flow/states keeps every version of this layout.

Version 2 is one pickle of built-in containers, around the users' own values and objects:

    bucket      {"progress", "waiting": [item], "states": [(key, state of the operator)]}
    item        (key, start, tie, row, end, parts)
    scan        [the user's state, the number of rows given]
    until_next  [item], or []
    match       [the stream's snapshot, progress]
    sweep       {"waiting": [(start, end, number, item)], "ends", "left", "last", "reach", "count",
                 "states": None, or one for each evaluator}
    reducing    {"own", "suffixes", "rest"}
    calling     ({number: (item, what the user was shown)}, the user's object or None)

It names no class of ours: `Event` and `Span`, which users may keep, are persistent ids. So are the
operator's classes, by their numbers, so that a restart runs their new code.

Version 1 had the same fields in classes of ours, and "states" was a dict of its pairs.
"""

from __future__ import annotations

import io
import pickle
from importlib import import_module
from typing import Any

from cloudpickle import CloudPickler

from spectre.errors import DataError
from spectre.flow.runtime.events import Event, Item, Span, rank
from spectre.flow.runtime.keyed import Bucket, Operator

VERSION = 2


def save(bucket: Bucket, operator: Operator) -> bytes:
    ids = {id(each): name for name, each in _persistent(operator).items()}

    class Writer(CloudPickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | str | None:
            return ids.get(id(value))

    states = [(key, operator.stored(state)) for key, state in bucket.states.values()]
    stored = {"progress": bucket.progress, "waiting": [*map(tuple, bucket.waiting)]}
    Writer(sink := io.BytesIO(), protocol=5).dump(stored | {"states": states})
    return sink.getvalue()


def load(version: int, saved: bytes, operator: Operator) -> Bucket:
    if version > VERSION:
        raise DataError(f"the checkpoint has version {version}; this release reads up to {VERSION}")

    class Reader(pickle.Unpickler):
        def persistent_load(self, name: int | str) -> type:
            return _persistent(operator)[name]

        def find_class(self, module: str, name: str) -> Any:
            if (module, name) in _STAND_INS:
                return _STAND_INS[module, name]
            # What else a user's object refers to is public, whichever module defined it then.
            is_ours = module.startswith("spectre.flow.")
            return super().find_class("spectre.flow" if is_ours else module, name)

    stored = Reader(io.BytesIO(saved)).load()
    pairs = stored["states"].values() if version == 1 else stored["states"]
    states = {rank(key): (key, operator.restored(state)) for key, state in pairs}
    return Bucket([*map(Item._make, stored["waiting"])], states, stored["progress"])


def _persistent(operator: Operator) -> dict[int | str, type]:
    return {"event": Event, "span": Span} | dict[int | str, type](enumerate(operator.classes))


class _Fields(dict[str, Any]):
    __setstate__ = dict.update


def _import(module: str) -> object:
    """For a class in a user's script, cloudpickle also lists the submodules that it might use.

    It goes by the names in the code: `row.values()` beside `flow.Event` named spectre.flow.values.
    """
    return import_module("spectre.flow" if module.startswith("spectre.flow.") else module)


_STAND_INS = {
    ("spectre.flow.keyed", "Bucket"): _Fields,
    ("spectre.flow.keyed", "Item"): Item,
    ("spectre.flow.sweep", "_Key"): _Fields,
    ("spectre.flow.evaluators", "_Stacks"): _Fields,
    ("cloudpickle.cloudpickle", "subimport"): _import,
}
