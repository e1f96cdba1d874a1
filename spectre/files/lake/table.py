"""What every kind of table offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

from spectre.errors import DataError
from spectre.files.finding.locations import Location
from spectre.files.finding.stores import without_credentials
from spectre.files.lake.projection import Projection


class Member(NamedTuple):
    """One of a table's current files."""

    location: Location
    projection: Projection | None = None
    """`None` if the table has no schema of its own."""
    folders: Sequence[str] = ()
    """Those of its `name=value` folders that stand for columns."""


class Table(ABC):
    noun: ClassVar[str]
    extra: ClassVar[str | None] = None
    """The one that installs its library."""

    def __init__(self, folder: Location, note: Callable[[str], None]) -> None:
        self.folder, self._note = folder, note

    @cached_property
    def members(self) -> list[Member]:
        """In the order in which they were added. There is at least one."""
        try:
            return self._read_log()
        except (DataError, MemoryError):
            raise
        except Exception as error:  # The libraries' errors have no common class.
            cause = without_credentials(str(error)).strip() or type(error).__name__
            if isinstance(error, ImportError) and self.extra:
                cause = f"it needs pip install 'spectre-cep[{self.extra}]' ({cause})"
            raise self._refusal(cause) from None

    @cached_property
    def numbers(self) -> dict[Location, int]:
        """Of the members, by their real location."""
        return {member.location.real(): number for number, member in enumerate(self.members)}

    @abstractmethod
    def _read_log(self) -> list[Member]: ...

    def _refusal(self, cause: str) -> DataError:
        return DataError(f"this {self.noun} cannot be read: {cause}", self.folder.name)
