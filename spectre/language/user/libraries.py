"""An address means nothing in another process, so machine code travels by its file and its name."""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any, NamedTuple

from spectre.errors import QueryError


class Home(NamedTuple):
    path: str
    name: str
    module: str | None = None
    """Set for a function that a Cython module exports."""


class _AddressInfo(ctypes.Structure):
    _fields_ = (
        ("path", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


def read_capsule(capsule: object) -> tuple[int, int]:
    """Its pointer and its context."""

    def call(name: str, result: Any, *more: bytes) -> Any:
        prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, *[ctypes.c_char_p] * len(more))
        return prototype((name, ctypes.pythonapi))(capsule, *more)

    name = call("PyCapsule_GetName", ctypes.c_char_p)
    pointer = call("PyCapsule_GetPointer", ctypes.c_void_p, name)
    return pointer, call("PyCapsule_GetContext", ctypes.c_void_p) or 0


def find_home(function: object, address: int) -> Home:
    for module in list(sys.modules.values()):
        exported = vars(module).get("__pyx_capi__", {}) if isinstance(module, ModuleType) else {}
        for name, capsule in exported.items():
            if capsule is function:
                return Home(os.path.abspath(module.__file__ or ""), name, module.__name__)
    info = _AddressInfo()
    if ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(info)):
        path = os.path.abspath(os.fsdecode(info.path))
        # A library may pick one of several nameless variants of a function as it loads.
        for name in (getattr(function, "__name__", ""), (info.name or b"").decode()):
            found = getattr(ctypes.CDLL(path), name, None) if name.isidentifier() else None
            if found and ctypes.cast(found, ctypes.c_void_p).value == address:
                return Home(path, name)
    raise QueryError(
        "a compiled function can be pickled only if a Cython module or a shared library exports "
        "it; one that was made at run time, as by Numba, exists in this process alone"
    )


def load(home: Home) -> tuple[object, int]:
    """The function, and its address."""
    try:
        if home.module:
            capsule = _import(home.module, home.path).__pyx_capi__[home.name]
            return capsule, read_capsule(capsule)[0]
        # By its bare name, the system looks for a library in its usual places.
        path = home.path if os.path.exists(home.path) else os.path.basename(home.path)
        function = ctypes.CDLL(path)[home.name]
        return function, ctypes.cast(function, ctypes.c_void_p).value or 0
    except (ImportError, OSError, AttributeError, KeyError) as error:
        advice = f"install {home.module or os.path.basename(home.path)} on every machine"
        message = f"the compiled function {home.name} cannot be loaded: {error}; {advice}"
        raise QueryError(message) from error


def _import(name: str, path: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        spec = importlib.util.spec_from_file_location(name, path)
        if not (spec and spec.loader and os.path.exists(path)):
            raise
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return sys.modules.setdefault(name, module)
