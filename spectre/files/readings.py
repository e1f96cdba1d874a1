"""Decides how each column of each file is read, from surveys of their text."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.formats.base import InputFile
from spectre.files.options import ReadOptions
from spectre.files.places import excerpt
from spectre.files.storage import blaming
from spectre.files.values.family import Family
from spectre.files.values.numbers import NUMBERS
from spectre.files.values.survey import GUESSED, Survey
from spectre.files.values.text import Origin, as_text, as_values
from spectre.files.values.times import TIMES, TIMES_OF_DAY
from spectre.files.values.type_names import families_of, typical_type

StoredColumn = tuple[InputFile, str]

AMBIGUOUS = "is ambiguous: pass "
_MOST_WITNESSES = 200


@dataclass(frozen=True)
class Reading:
    """How one column of one file is read."""

    type: pa.DataType
    parse: Callable[[pa.Array], pa.Array] | None = None
    """`None` keeps what is stored."""
    as_text: Callable[[pa.Array], pa.Array] | None = None
    """Takes the place of `parse` if the column is text, in this file or in another."""
    has_markers: bool = False
    """It holds nothing but `NA` and the like, which are text unless another file has values."""
    is_guess: bool = False
    """It is text only because it looks like nothing else."""
    resembles: str | None = None
    """For text, the type that a query may take it for ..."""
    sorts_alike: bool = False
    """... and whether it has the order of that type."""
    problem: Callable[[], DataError] | None = None
    """Why it cannot be read. That matters only to a query that needs it."""
    remark: Callable[[], str] | None = None
    family: Family | None = None
    styles: Sequence[str] = ()
    """Those in which its values may be written. They all give the same values."""
    asked: str | None = None
    """The name of the type, if the user or the query asked for one."""


class Surveyor:
    """Surveys columns, and keeps what each revealed about the conventions of its file."""

    def __init__(
        self, options: ReadOptions, on_rows: Callable[[int], object], unread: Iterable[StoredColumn]
    ) -> None:
        """The `unread` columns are surveyed only if a doubt calls for their evidence."""
        self._options = style_options(options)
        self._on_rows = on_rows
        self._evidence: dict[InputFile | None, set[str]] = {}
        """The options that some column proved right, in a file and (`None`) in any."""
        self._unread = list(unread)

    def __getstate__(self) -> dict[str, object]:
        """A progress bar stays in its own process."""
        return {**vars(self), "_on_rows": lambda _: None}

    def read(self, wanted: Mapping[StoredColumn, str | None]) -> dict[StoredColumn, Reading]:
        """Takes the name of a type for each column, or `None` to find one."""
        surveys: dict[InputFile, dict[str, Survey]] = {}
        readings = {}
        for (file, name), type_name in wanted.items():
            stored_type, origin = file.schema.field(name).type, file.origin(name)
            if origin is Origin.TYPED and _is_already(stored_type, type_name):
                readings[file, name] = Reading(stored_type)
            elif type_name is None:
                surveys.setdefault(file, {})[name] = Survey(GUESSED, self._options, forced=False)
            elif families := families_of(type_name):
                surveys.setdefault(file, {})[name] = Survey(families, self._options, forced=True)
            elif type_name == "text" and origin is not Origin.TYPED:
                readings[file, name] = Reading(pa.string(), as_text=partial(as_text, origin=origin))
            else:
                readings[file, name] = Reading(pa.string())
        for file, columns in surveys.items():
            self._scan(file, columns)
        every = (survey for columns in surveys.values() for survey in columns.values())
        if any(survey.disagreement(survey.types) for survey in every):
            self._scan_unread()
        for file, columns in surveys.items():
            for name, survey in columns.items():
                readings[file, name] = self._decide(file, name, survey, wanted[file, name])
        return {key: replace(reading, asked=wanted[key]) for key, reading in readings.items()}

    def _scan_unread(self) -> None:
        names: dict[InputFile, list[str]] = {}
        for file, name in self._unread:
            names.setdefault(file, []).append(name)
        self._unread = []
        for file, own in names.items():
            witnesses = own[:_MOST_WITNESSES]
            self._scan(file, {x: Survey(GUESSED, self._options, forced=False) for x in witnesses})

    def _scan(self, file: InputFile, surveys: Mapping[str, Survey]) -> None:
        rows = 0
        with blaming(file.name):
            for batch in file.batches(list(surveys)):
                for name, survey in surveys.items():
                    survey.add(batch[name])
                rows += len(batch)
                self._on_rows(len(batch))
        file.num_rows = rows
        for name, survey in surveys.items():
            is_proof = len(survey.types) == 1 and not survey.misfit
            if survey.family and is_proof and file.origin(name) is not Origin.TYPED:
                option = survey.family.styles[next(iter(survey.types))]
                self._evidence.setdefault(file, set()).add(option)
                self._evidence.setdefault(None, set()).add(option)

    def _decide(self, file: InputFile, name: str, survey: Survey, type_name: str | None) -> Reading:
        origin, family = file.origin(name), survey.family
        text = Reading(pa.string(), as_text=partial(as_text, origin=origin))
        if not survey.has_values:
            type_ = typical_type(type_name) if type_name else pa.null()
            markers = survey.has_markers or origin is Origin.QUOTED
            return replace(text, type=type_, parse=_nulls, has_markers=markers)
        if family is None:
            return replace(text, is_guess=True)
        keep_as_text = f"--type {shlex.quote(f'{name}=text')} reads the column as text"
        if misfit := survey.misfit:
            message = f"{excerpt(misfit.text)} is not {family.noun}"
            if type_name is None:
                error = partial(file.error, f"{message}, so the column is text", misfit.row, name)
                return replace(text, resembles=family.name, remark=lambda: str(error()))
            problem = partial(file.error, f"{message}; {keep_as_text}", misfit.row, name)
            return Reading(typical_type(type_name), problem=problem)
        is_quoted = origin is Origin.QUOTED and family is not TIMES
        if type_name is None and (is_quoted or survey.loses_text or family is TIMES_OF_DAY):
            return replace(text, resembles=family.name, sorts_alike=survey.is_padded)

        styles = self._narrow(file, name, family, survey)
        type_, parse = survey.types[styles[0]], _parser(family, styles[0])
        reading = replace(text, type=type_, parse=parse, family=family, styles=styles)
        if doubt := survey.disagreement(styles):
            message = f"{describe_doubt(doubt.text, family, styles)}; {keep_as_text}"
            return replace(reading, problem=partial(file.error, message, doubt.row, name))
        return reading

    def _narrow(self, file: InputFile, name: str, family: Family, survey: Survey) -> list[str]:
        """Where the column leaves its style open: its file decides, then custom or other files."""
        styles = list(survey.types)
        doubt = survey.disagreement(styles)
        if doubt is None:
            return styles
        is_typed = file.origin(name) is Origin.TYPED
        custom = customs(doubt.text, file.delimiter, survey.may_group_by_points and not is_typed)
        # A firm custom counts for more than the habits of another file.
        others = set() if custom else self._evidence.get(None, set())
        grounds = [custom] if is_typed else [self._evidence.get(file, set()), others, custom]
        return narrowed(family, styles, grounds)


def style_options(options: ReadOptions) -> set[str]:
    """Those that the user gave, spelled as in `Family.styles`."""
    given = (NUMBERS.styles.get(options.decimal or ""), TIMES.styles.get(options.date_order or ""))
    return set(filter(None, given))


def customs(text: str, delimiter: str | None, may_group_by_points: bool) -> set[str]:
    """The options that go without saying for a doubtful value."""
    if re.match(r"\d+\.\d+\.\d{4}|\d+\W?[A-Za-z]{3}", text):
        return {TIMES.styles["dmy"]}
    is_point = delimiter != ";" and not may_group_by_points and "," not in text
    return {NUMBERS.styles["."]} if is_point else set()


def narrowed(family: Family, styles: Sequence[str], grounds: Iterable[set[str]]) -> list[str]:
    """The first set of options that supports just one of the styles decides."""
    for options in grounds:
        supported = [style for style in styles if family.styles[style] in options]
        if len(supported) == 1:
            return supported
    return list(styles)


def describe_doubt(text: str, family: Family, styles: Iterable[str]) -> str:
    options = " or ".join(family.styles[style] for style in styles)
    return f"{excerpt(text)} {AMBIGUOUS}{options}"


def _is_already(type_: pa.DataType, type_name: str | None) -> bool:
    return type_name is None or (type_name == "timestamp" and pa.types.is_timestamp(type_))


def _nulls(cells: pa.Array) -> pa.Array:
    return pa.nulls(len(cells))


def _parser(family: Family, style: str) -> Callable[[pa.Array], pa.Array]:
    return lambda cells: family.parse(as_values(cells), style)
