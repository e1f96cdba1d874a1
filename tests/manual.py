"""Runs the examples of a Markdown page from top to bottom, in the current folder.

python    is executed, in one namespace for the page
console   holds commands after `$ `, each followed by its standard error and output
sql       is compiled; after a first line `-- on FILE [OPTIONS]`, it is run by `spectre run`
text      directly after a python or sql block, is what that one prints or raises

After the language, `title="NAME"` saves a block as that file, and `skip` leaves it alone. In
expected output, `...` stands for any text.
"""

import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import spectre
from spectre.cli import spectre as command
from tests.older import cli_runner

_FENCE = re.compile(r"^```(\w*)(.*)\n((?s:.*?))^```$", re.MULTILINE)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_SHELL_FUNCTION = f'spectre() {{ {shlex.quote(sys.executable)} -m spectre "$@"; }}; '


@dataclass
class Block:
    language: str
    text: str
    line: int
    title: str | None
    output: str | None = None


def read_blocks(page):
    """Those that are run or saved."""
    blocks, end = [], None
    for fence in _FENCE.finditer(page):
        language, options, text = fence.groups()
        title = re.search(r'title="(.+?)"', options)
        if language == "text" and end and not title and not page[end : fence.start()].strip():
            blocks[-1].output = text
        end = None
        if title or (language in ("python", "console", "sql") and "skip" not in options.split()):
            line = page.count("\n", 0, fence.start()) + 1
            blocks.append(Block(language, text, line, title and title[1]))
            end = fence.end()
    return blocks


def run_blocks(blocks, page_name, namespace):
    for block in blocks:
        place = f"{page_name}, line {block.line}"
        if block.title:
            Path(block.title).write_text(block.text, "utf-8")
        elif block.language == "python":
            _check(place, block.output, _run_python(block, page_name, namespace))
        elif block.language == "sql":
            _check(place, block.output, _run_sql(block, place))
        else:
            for line, output in _COMMAND.findall(block.text):
                _check(place, output, _run_command(line.replace("\\\n", " "), output, place))


def _check(place, expected, actual):
    if expected is None:
        return
    expected, actual = (re.sub(r"(?m) +$", "", text).strip("\n") for text in (expected, actual))
    pattern = ".*?".join(map(re.escape, expected.split("...")))
    assert re.fullmatch(pattern, actual, re.DOTALL), f"{place} should show:\n{actual}"


def _run_python(block, page_name, namespace):
    with redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile("\n" * block.line + block.text, page_name, "exec"), namespace)
        except Exception as error:
            if f"{type(error).__name__}: " not in (block.output or ""):
                raise
            print(f"{type(error).__name__}: {error}")
    return printed.getvalue()


def _run_sql(block, place):
    if inputs := re.match(r"-- on (.+)", block.text):
        line = f"spectre run - {inputs[1]} --format table"
        return _run_command(line, block.output or "", place, block.text)
    assert block.output is None, f"{place} shows a result, but names no input"
    lists = dict.fromkeys(re.findall(r"(?i)\bIN\s+:(\w+)", block.text), ())
    spectre.compile(block.text, params=dict.fromkeys(re.findall(r":(\w+)", block.text), 2) | lists)
    return ""


def _run_command(line, expected, place, standard_input=""):
    unquoted = re.sub(r"'.*?'|\".*?\"", "", line)
    if line.startswith("spectre ") and not re.search(r"[|<>;&*$]", unquoted):
        arguments = shlex.split(line, comments=True)[1:]
        result = cli_runner().invoke(command, arguments, standard_input, catch_exceptions=False)
        code, output = result.exit_code, result.stderr + result.stdout
    else:
        environment = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(Path(spectre.__file__).parents[1]),
        }
        done = subprocess.run(
            _SHELL_FUNCTION + line, shell=True, capture_output=True, text=True, env=environment
        )
        code, output = done.returncode, done.stderr + done.stdout
    assert (code != 0) == ("error:" in expected.lower()), f"{place}: exit code {code}\n{output}"
    return output
