"""No released name, argument, default or flag is ever lost.

interface.txt has a line for each. `python -m tests.test_interface` adds the lines that are new, and
never takes one away.
"""

import dataclasses
import importlib
import inspect
from pathlib import Path

import click

from spectre.cli import spectre as command

RELEASED = Path(__file__).with_name("interface.txt")
MODULES = ["spectre", "spectre.spark", "spectre.flow"]
# Users get these from a function or a method, so their constructors are private.
MADE_FOR_USERS = {"Query", "Stream", "Flow", "Ordered", "Unordered", "Windowed", "Archive"}
MADE_FOR_USERS |= {"Aggregate", "Window", "Band", "RuleSet", "RuleStream"}
VALUES = {"Stats", "SparkStats", "Event", "Span", "Monoid", "UserAggregate", "UserOperator"}


def arguments(name, function):
    """Also the ways to pass each, and the defaults. A call needs at most the `required` ones."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception that keeps the constructor of its base.
        return
    parameters = [x for x in parameters if x.name != "self"]
    for place, each in enumerate(parameters):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name} takes {'*' if each.kind == each.VAR_POSITIONAL else '**'}"
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at {place}"
        if each.kind != each.POSITIONAL_ONLY:
            yield f"{name} takes {each.name} by name"
        if each.default is each.empty:
            yield f"{name} requires {each.name}"
        else:
            shown = "a function" if callable(each.default) else repr(each.default)
            yield f"{name} defaults {each.name} to {shown}"


def members(name, kind):
    for base in kind.__mro__[1:]:
        if issubclass(base, Exception) or base.__name__ in MADE_FOR_USERS | VALUES:
            yield f"{name} is a {base.__name__}"
    if kind.__name__ not in MADE_FOR_USERS:
        yield from arguments(name, kind)
    if kind.__name__ in VALUES and dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    ours = [base for base in kind.__mro__ if base.__module__.startswith("spectre")]
    for member in {x for base in ours for x in vars(base) if not x.startswith("_")}:
        yield f"{name}.{member}"
        if inspect.isroutine(value := getattr(kind, member)):
            yield from arguments(f"{name}.{member}", value)


def names():
    for module in map(importlib.import_module, MODULES):
        for export in module.__all__:
            yield (name := f"{module.__name__}.{export}")
            value = getattr(module, export)
            yield from (members if inspect.isclass(value) else arguments)(name, value)


def flags(name, each):
    yield name
    for place, argument in enumerate(x for x in each.params if isinstance(x, click.Argument)):
        yield f"{name} takes {'one' if argument.nargs == 1 else 'many'} at {place}"
    for option in (x for x in each.params if isinstance(x, click.Option)):
        for flag in option.opts:
            yield f"{name} {flag}{'' if option.is_flag else ' VALUE'}{' ...' * option.multiple}"
            yield from (f"{name} {flag} {one}" for one in getattr(option.type, "choices", ()))
            if isinstance(option.default, str | int | float) and not option.is_flag:
                yield f"{name} defaults {flag} to {option.default}"
            if option.required:
                yield f"{name} requires {flag}"
    for word, subcommand in getattr(each, "commands", {}).items():
        yield from flags(f"{name} {word}", subcommand)


def today():
    return {*names(), *flags("$ spectre", command)}


def released():
    return set(RELEASED.read_text().splitlines())


def test_all_that_was_released_is_still_there():
    assert sorted(x for x in released() - today() if " requires " not in x) == []


def test_no_released_call_needs_a_further_argument():
    known = released()
    further = [
        x for x in today() - known if " requires " in x and x.split(" requires ")[0] in known
    ]
    assert further == []


def test_all_that_is_public_is_listed():
    assert sorted(today() - released()) == [], "python -m tests.test_interface lists it for good"


if __name__ == "__main__":
    RELEASED.touch()
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(released() | today())))
