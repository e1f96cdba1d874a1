"""Builds the native core. Everything else about the package is in pyproject.toml."""

import os
import platform
import sys
import sysconfig
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

SOURCES = sorted(map(str, Path("native").rglob("*.cpp")))
HEADERS = sorted(map(str, Path("native").rglob("*.hpp")))

# No -march: vector kernels are chosen at run time, so one build runs on every CPU.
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
]
if platform.machine().lower() in ("x86_64", "amd64"):
    FLAGS.append("-mpopcnt")  # NumPy and pyarrow need this instruction too.
if os.environ.get("SPECTRE_WERROR") == "1":
    FLAGS.append("-Werror")

# A lasting place for object files, so that a rebuild compiles only what changed.
OBJECTS = f"build/objects-{sysconfig.get_platform()}-{sys.implementation.cache_tag}"


def is_stale(object_file: str, source: str) -> bool:
    newest_input = max(map(os.path.getmtime, [source, "setup.py", "pyproject.toml", *HEADERS]))
    return os.path.getmtime(object_file) <= newest_input


ParallelCompile("SPECTRE_BUILD_JOBS", max=8, needs_recompile=is_stale).install()

setup(
    ext_modules=[
        Pybind11Extension(
            "spectre._core",
            SOURCES,
            depends=HEADERS,
            include_dirs=["native"],
            cxx_std=20,
            extra_compile_args=FLAGS,
            extra_link_args=["-pthread"],
        )
    ],
    options={"build_ext": {"build_temp": OBJECTS}},
)
