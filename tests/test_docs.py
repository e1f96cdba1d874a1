"""The manual is true and whole. tests/manual.py says how its examples are run."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from spectre.cli import spectre as command
from spectre.language.lowering import AGGREGATES, FUNCTIONS
from tests.language.support import evaluate
from tests.manual import read_blocks, run_blocks

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for pattern in ("README.md", "docs/*.md", "datasets/*.md", "queries/*/*.md", "examples/**/*.md")
    for path in sorted(ROOT.glob(pattern))
}


def pages_with_examples():
    for name, page in PAGES.items():
        if blocks := read_blocks(page):
            needs_spark = any(re.search(r"spectre\.spark|--master", each.text) for each in blocks)
            yield pytest.param(name, id=name, marks=[pytest.mark.spark] if needs_spark else [])


@pytest.mark.parametrize("name", list(pages_with_examples()))
def test_examples_give_what_the_page_shows(name, request, tmp_path, monkeypatch):
    namespace = {"__name__": "__main__"}
    if request.node.get_closest_marker("spark"):
        spark = namespace["spark"] = request.getfixturevalue("spark")
        monkeypatch.setattr("spectre.spark.session", lambda *_, **__: spark)
        monkeypatch.setattr(type(spark), "stop", lambda _: None)
    if "import option_pricing" in PAGES[name]:
        request.getfixturevalue("option_pricing")
    for folder in ("queries", "datasets", "examples"):
        if (ROOT / folder).exists():
            shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    run_blocks(read_blocks(PAGES[name]), name, namespace)


@pytest.mark.parametrize(
    "page",
    [
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```console\n$ spectre --version\nspectre 0.0\n```",
        "```console\n$ false\n```",
        "```sql\n-- on one.csv\nMEASURES v AS v PATTERN (A)\n```\n```text\n...(2 rows)\n```",
    ],
)
def test_a_wrong_example_is_noticed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError, match=r"page, line \d"):
        run_blocks(read_blocks(f'```csv title="one.csv"\nv\n1\n```\n{page}'), "page", {})


def test_the_examples_of_the_help_run(tmp_path, monkeypatch):
    for folder in ("queries", "datasets"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"(?m)^  (spectre (?:run|generate|explain) .*)", command.epilog)
    assert examples
    page = "".join(f"$ {example}\n...\n" for example in examples)
    run_blocks(read_blocks(f"```console\n{page}```"), "--help", {})


def test_links_lead_somewhere():
    def anchors(name):
        headings = re.findall(r"(?m)^#+ (.+)", PAGES[name])
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for name, page in PAGES.items():
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page)
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
            target = (ROOT / name).parent.joinpath(path).resolve() if path else ROOT / name
            if not target.exists() or (
                anchor and anchor not in anchors(str(target.relative_to(ROOT)))
            ):
                broken.append((name, path, anchor))
    assert broken == []


def test_every_option_is_documented():
    options = {name for one in command.commands.values() for p in one.params for name in p.opts}
    manual = "".join(PAGES.values())
    assert [name for name in options if name.startswith("-") and name not in manual] == []


def test_every_function_is_listed():
    pages = PAGES["docs/expressions.md"] + PAGES["docs/nested.md"]
    listed = re.findall(r"`([A-Z_0-9]+)[`(]", pages)
    assert set(filter(str.isidentifier, FUNCTIONS | AGGREGATES)) <= set(map(str.lower, listed))


def test_expressions_give_what_their_table_shows():
    table = PAGES["docs/expressions.md"].split("## Examples")[1]
    shown = dict(re.findall(r"\| `(.+)` \| `(.+)` \|", table))
    computed = {
        each: evaluate(f"COALESCE(CAST({each} AS VARCHAR), 'NULL')")[0].as_py() for each in shown
    }
    assert shown and computed == shown
