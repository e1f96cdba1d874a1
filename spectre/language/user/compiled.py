"""A function in machine code, from a `scipy.LowLevelCallable`.

native/expr/foreign.hpp calls it. Python does so only to get at an exception that it has set.
"""

from __future__ import annotations

import ctypes
import os
import re
from dataclasses import dataclass
from typing import Any

from spectre.errors import QueryError
from spectre.language.user import libraries

# A letter for each C type, as native/expr/foreign.hpp lists them.
_SPELLINGS = {
    "d": "double|npy_double|npy_float64|float64_t",
    "l": "long|long long|long int|PY_LONG_LONG|int64_t|npy_int64|npy_intp|intptr_t|(Py_)?ssize_t",
    "i": "int|int32_t|npy_int32",
    "b": "bool|_Bool",
    "s": r"char \*|char_p",
    "a": r"double \*",
    "u": r"void \*",
}
_C_TYPES: dict[str, Any] = {
    "d": ctypes.c_double, "l": ctypes.c_int64, "i": ctypes.c_int32, "b": ctypes.c_bool,
    "s": ctypes.c_char_p, "a": ctypes.POINTER(ctypes.c_double), "u": ctypes.c_void_p,
}  # fmt: skip
_MOST_DOUBLES, _MOST_OTHERS = 8, 6
_FORMS = (
    "it must return double, long, int or bool, and take either (int n, double *values), or up to "
    f"{_MOST_DOUBLES} doubles and {_MOST_OTHERS} of long, int, bool and char *; a void * may follow"
)


@dataclass(frozen=True)
class Compiled:
    address: int
    user_data: int
    result: str
    parameters: str
    source: Any
    """The capsule, or the function of ctypes or CFFI, that the address came from."""
    owner: Any = None
    """Keeps `user_data` in memory."""

    @classmethod
    def of(cls, callable_: Any) -> Compiled:
        if os.uname().machine not in ("x86_64", "amd64", "aarch64", "arm64"):
            raise QueryError("compiled functions can be called on x86-64 and ARM64 only")
        returned, _, taken = callable_.signature.removesuffix(")").partition("(")
        result = _letter(returned)
        parameters = "".join(map(_letter, [] if taken in ("", "void") else taken.split(",")))
        doubles = parameters.count("d")
        fits = doubles <= _MOST_DOUBLES and len(parameters) - doubles <= _MOST_OTHERS
        if not fits or not re.fullmatch(r"[dlib]:([il]a|[dlibs]*)u?", f"{result}:{parameters}"):
            raise QueryError(f"its signature is {callable_.signature}, but {_FORMS}")
        # The tuple's first item is the capsule that SciPy's own C code reads.
        address, user_data = libraries.read_capsule(tuple.__getitem__(callable_, 0))
        return cls(address, user_data, result, parameters, callable_.function, callable_)

    def letters(self, count: int) -> str:
        """The C type of each of the query's arguments."""
        return "d" * count if "a" in self.parameters else self.parameters.removesuffix("u")

    def check_count(self, count: int) -> None:
        if len(self.letters(count)) != count:
            raise TypeError(f"it takes {len(self.letters(count))}")

    def __call__(self, *args: Any) -> Any:
        if "a" in self.parameters:
            args = len(args), (ctypes.c_double * len(args))(*args)
        if "u" in self.parameters:
            args = *args, self.user_data
        prototype = ctypes.PYFUNCTYPE(*(_C_TYPES[each] for each in self.result + self.parameters))
        return prototype(self.address)(*(a.encode() if isinstance(a, str) else a for a in args))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.user_data:
            advice = "pass its values as arguments of the call"
            raise QueryError(f"a compiled function's user_data cannot be pickled; {advice}")
        home = libraries.find_home(self.source, self.address)
        return _restore, (home, self.result, self.parameters)


def _restore(home: libraries.Home, result: str, parameters: str) -> Compiled:
    function, address = libraries.load(home)
    return Compiled(address, 0, result, parameters, function)


def _letter(c_type: str) -> str:
    spelled = " ".join(re.sub(r"\bconst\b", "", c_type).replace("*", " *").split())
    spelled = re.sub(r"^__pyx_t_\d+numpy_", "", spelled)
    return next((key for key, names in _SPELLINGS.items() if re.fullmatch(names, spelled)), "?")
