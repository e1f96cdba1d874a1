"""Builds manylinux wheels into dist/, on any Linux and without a container.

    python -m scripts.build_wheels [x86_64] [aarch64] [3.10] ...      by default, all of them

The compiler is conda-forge's GCC for that processor, with an old glibc, and the C++ library is
linked in. Both processors have the same Python headers, so the host's serve.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.list_requirements import TO_BUILD
from scripts.pythons import ROOT, VERSIONS, environment, from_conda_forge, pip

PROCESSORS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
GCC, GLIBC = "14", "2.28"
TOOLS = ["auditwheel>=6.4", "patchelf"]
HOME = ROOT / "build/wheels"


def build(processor: str, version: str, into: Path = ROOT / "dist") -> Path:
    tools = environment(HOME / "tools", "{}.{}".format(*sys.version_info), *TOOLS)
    builder = environment(HOME / version, version, *TO_BUILD)
    platform, short = PROCESSORS[processor], version.replace(".", "")
    packages = [f"gxx_impl_{platform}={GCC}", f"sysroot_{platform}={GLIBC}"]
    compiler = from_conda_forge(HOME / processor, *packages) / f"{processor}-conda-linux-gnu-g++"
    # Left to itself, this compiler would write its own folder into the wheel, as an rpath.
    (plain,) = (HOME / processor).glob("lib/gcc/*/*/builtin.specs")
    linker = f"{compiler} -specs={plain} -shared -s "
    linker += "-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"
    settings = {
        **dict.fromkeys(["CC", "CXX"], str(compiler)),
        **dict.fromkeys(["LDSHARED", "LDCXXSHARED"], linker),
        # The interpreter's own flags are for its own compiler and processor.
        **dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-DNDEBUG"),
        "_PYTHON_HOST_PLATFORM": f"linux-{processor}",
        "SETUPTOOLS_EXT_SUFFIX": f".cpython-{short}-{processor}-linux-gnu.so",
        "PATH": f"{tools.parent}{os.pathsep}{os.environ['PATH']}",
    }
    env = os.environ | settings
    for stale in ROOT.glob("build/lib.*"):  # They may hold modules that have since been removed.
        shutil.rmtree(stale)
    with tempfile.TemporaryDirectory() as folder:
        pip(builder, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT, env=env)
        repair = [tools.with_name("auditwheel"), "repair", "--plat", "auto", "-w", into]
        subprocess.run([*repair, *Path(folder).glob("*.whl")], check=True, env=env)
    return max(into.glob(f"*-cp{short}-*manylinux*_{processor}.whl"), key=os.path.getmtime)


if __name__ == "__main__":
    if not {*sys.argv[1:]} <= {*PROCESSORS, *VERSIONS}:
        sys.exit(__doc__)
    processors, versions = ([x for x in xs if x in sys.argv] or xs for xs in (PROCESSORS, VERSIONS))
    for each in processors:
        for number in versions:
            print(build(each, number).relative_to(ROOT), flush=True)
