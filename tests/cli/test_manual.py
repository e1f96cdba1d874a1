import re
import shlex
from pathlib import Path

from spectre.cli import spectre

ROOT = Path(__file__).parents[2]
MANUAL = "".join((ROOT / "docs" / page).read_text() for page in ["command-line.md", "files.md"])


def test_examples_print_what_the_manual_shows(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```console\n\$ spectre (.*?)\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for command, output in examples:
        assert cli(*shlex.split(command)).stdout == output


def test_every_option_is_documented():
    options = {name for one in spectre.commands.values() for p in one.params for name in p.opts}
    assert [name for name in options if name.startswith("-") and name not in MANUAL] == []
