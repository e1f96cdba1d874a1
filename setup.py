"""Builds the native core. Everything else about the package is in pyproject.toml."""

import os
import sys
import sysconfig
import zlib
from importlib.metadata import distribution
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup
from setuptools.command.build_ext import build_ext

# Each line is one translation unit, since most of a small file's time goes into the same headers.
# A source belongs to the deepest folder that is named.
UNITS = [
    ["bindings"],
    ["stream"],
    ["match", "window"],
    ["expr/functions"],
    ["expr"],
    ["expr/yyjson"],
    ["columns", "input", "threads"],
    ["output", "run", "speculate"],
]
# These sources are compiled once for each instruction set, and one is chosen at run time.
VECTOR = "columns/vector"
IS_X86 = sysconfig.get_platform().endswith("x86_64")
IS_ARM = sysconfig.get_platform().endswith(("aarch64", "arm64"))
TARGETS = (
    {"avx2": ["-mavx2"], "avx512": ["-mavx512cd", "-mavx512dq", "-mavx512bw"]}
    if IS_X86
    else {"neon": []}
    if IS_ARM
    else {}
)
HEADERS = sorted(map(str, Path("native").rglob("*.hpp")))

# No -march, so that one build runs on every CPU.
FLAGS = [
    "-O3",
    "-ffp-contract=off",  # Fused multiply-add would make results differ between kernels.
    "-fno-math-errno",
    "-fno-wrapv",  # Python's own flags include -fwrapv, which hinders loop optimisation.
    "-fno-jump-tables",  # Many virtual machines mispredict every indirect jump whose target varies.
    "-fno-tree-slp-vectorize",  # One wide load of two fields that were just stored stalls.
    "-Wall",
    "-Wextra",
    "-pthread",
    "-isystem",
    str(distribution("yyjson").locate_file("yyjson")),
    "-isystem",
    str(distribution("pythran").locate_file("pythran")),
]
if IS_X86:
    FLAGS.append("-mpopcnt")  # NumPy and pyarrow need this instruction too.
if os.environ.get("SPECTRE_WERROR") == "1":
    FLAGS.append("-Werror")

# A lasting place for object files, so that a rebuild compiles only what changed. Only the bindings
# know Python, so its versions share all the others.
SETTINGS = [os.environ.get(name) for name in ("CXX", "CXXFLAGS", "CFLAGS", "ARCHFLAGS")]
OBJECTS = f"build/objects-{sysconfig.get_platform()}-{zlib.crc32(repr(SETTINGS).encode()):08x}"


def sources_of(folders: list[str]) -> list[Path]:
    named = {Path("native", folder) for unit in [*UNITS, [VECTOR]] for folder in unit}
    own = {Path("native", folder) for folder in folders}
    every = sorted(Path("native").rglob("*.cpp"))
    return [path for path in every if next(x for x in path.parents if x in named) in own]


def write_unit(folders: list[str], name: str | None = None) -> str:
    words = [*folders, sys.implementation.cache_tag] if "bindings" in folders else folders
    path = Path("build/units", (name or "-".join(words).replace("/", "-")) + ".cpp")
    text = "".join(f'#include "{x.relative_to("native")}"\n' for x in sources_of(folders))
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return str(path)


SOURCES = {write_unit(folders): list(map(str, sources_of(folders))) for folders in UNITS}
OWN_FLAGS = {
    write_unit([VECTOR], f"vector-{name}"): [*flags, f"-DSPECTRE_TARGET={name}"]
    for name, flags in TARGETS.items()
}
SOURCES |= {unit: list(map(str, sources_of([VECTOR]))) for unit in OWN_FLAGS}


class BuildWithOwnFlags(build_ext):
    def build_extensions(self) -> None:
        compile_one = self.compiler._compile

        def with_own_flags(target, unit, suffix, before, after, *rest):
            compile_one(target, unit, suffix, before, [*after, *OWN_FLAGS.get(unit, [])], *rest)

        self.compiler._compile = with_own_flags
        super().build_extensions()


def is_stale(object_file: str, unit: str) -> bool:
    inputs = [unit, *SOURCES[unit], "setup.py", *HEADERS]
    return os.path.getmtime(object_file) <= max(map(os.path.getmtime, inputs))


ParallelCompile("SPECTRE_BUILD_JOBS", max=8, needs_recompile=is_stale).install()

setup(
    ext_modules=[
        Pybind11Extension(
            "spectre._core",
            list(SOURCES),
            depends=[*HEADERS, *(path for paths in SOURCES.values() for path in paths)],
            include_dirs=["native"],
            cxx_std=20,
            extra_compile_args=FLAGS,
            extra_link_args=["-pthread"],
        )
    ],
    cmdclass={"build_ext": BuildWithOwnFlags},
    options={"build_ext": {"build_temp": OBJECTS}},
)
