"""Imports point down, go in no circle, and leave other folders' private members alone.

Every import counts, also one inside a function or for a type checker.
"""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# From the top. Neighbours on a line do not import each other.
LAYERS = [
    "__main__",
    "cli",
    "service flow paper testing",
    "spark",
    "files statements synthetic",
    "rules",
    "query",
    "insight stream",
    "engine",
    "language",
    "extras",
    "errors older version _core",
]
NATIVE_LAYERS = [
    "bindings",
    "stream",
    "run",
    "speculate output",
    "window",
    "match",
    "input",
    "expr",
    "columns",
    "threads",
    "support",
]
OF_TUPLES = {"_asdict", "_fields", "_make", "_replace"}


def depths(layers):
    return {name: depth for depth, line in enumerate(layers) for name in line.split()}


class Package:
    def __init__(self, sources):
        """By path, from the package's own folder on."""
        self.trees, self.folders = {}, {}
        for path, text in sources.items():
            name = ".".join(Path(path).with_suffix("").parts).removesuffix(".__init__")
            self.trees[name], self.folders[name] = ast.parse(text), Path(path).parent
        self.imports = {name: set(self.imported_by(tree)) for name, tree in self.trees.items()}

    def imported_by(self, tree):
        for node in ast.walk(tree):
            names = []
            if isinstance(node, ast.Import):
                names = [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, "an import names its module in full"
                whole = [f"{node.module}.{each.name}" for each in node.names]
                is_root = node.module == "spectre"
                names = [x if x in self.trees and not is_root else node.module for x in whole]
            yield from (name for name in names if name.partition(".")[0] == "spectre")

    def upward_imports(self):
        depth = depths(LAYERS) | {"": -1}
        for name, imported in self.imports.items():
            for other in imported:
                own, its = ([*each.split("."), ""][1] for each in (name, other))
                if own != its and depth[its] <= depth[own]:
                    yield f"{name} imports {other}"

    def circles(self):
        try:
            TopologicalSorter(self.imports).prepare()
        except CycleError as error:
            yield " <- ".join(error.args[1])

    def trespasses(self):
        """By name alone: a private name that other folders define, and the user's does not."""
        homes, uses = {}, []
        for name, tree in self.trees.items():
            for node in ast.walk(tree):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("spectre"):
                    uses += [(name, each.name) for each in node.names]
                elif isinstance(node, ast.Attribute) and not defined_by(node):
                    uses.append((name, node.attr))
                elif defined := defined_by(node):
                    homes.setdefault(defined, set()).add(self.folders[name])
        for name, member in uses:
            is_private = re.fullmatch(r"_[^_].*", member) and member in homes.keys() - OF_TUPLES
            if is_private and self.folders[name] not in homes[member]:
                yield f"{name} uses {member}"


def defined_by(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    if isinstance(getattr(node, "ctx", None), ast.Store):
        is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
        return node.attr if is_own else getattr(node, "id", None)
    return None


@pytest.fixture(scope="module")
def package():
    return Package(
        {x.relative_to(ROOT): x.read_text("utf-8") for x in ROOT.glob("spectre/**/*.py")}
    )


@pytest.mark.parametrize("faults", [Package.upward_imports, Package.circles, Package.trespasses])
def test_the_package_has_no(faults, package):
    assert sorted(set(faults(package))) == []


@pytest.mark.parametrize(
    ("faults", "text"),
    [
        (Package.upward_imports, "def late():\n    from spectre.cli import a"),
        (Package.upward_imports, "from spectre import errors"),
        (Package.upward_imports, "import spectre"),
        (Package.circles, "import spectre.cli.a"),
        (Package.trespasses, "thing._secret = 1"),
        (Package.trespasses, "from spectre.cli.a import _secret"),
    ],
)
def test_a_fault_is_noticed(faults, text):
    sources = {
        "spectre/cli/a.py": "import spectre.files.b\n_secret = 0",
        "spectre/files/b.py": text,
    }
    assert list(faults(Package(sources)))


def test_the_core_includes_downward():
    depth, native = depths(NATIVE_LAYERS), ROOT / "native"
    upward = [
        f"{path.relative_to(native)} includes {folder}/"
        for path in native.rglob("*.?pp")
        for folder in re.findall(r'#include "(\w+)/', path.read_text("utf-8"))
        if folder != (own := path.relative_to(native).parts[0]) and depth[folder] <= depth[own]
    ]
    assert upward == []
