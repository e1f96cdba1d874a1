"""The native core. Rows are counted from 0, in the partitioned and ordered table."""

import builtins
from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from spectre.engine.lowering import CorePlan
from spectre.engine.tuning import Tuning
from spectre.language.expressions import Shape

class Bytes:
    def __buffer__(self, flags: int, /) -> memoryview: ...

# Length, NULL count, validity, values, 64-bit offsets, and a list's items or a struct's fields.
BuiltColumn: TypeAlias = tuple[int, int, Bytes, Bytes, Bytes, list["BuiltColumn"]]

def pack_nested(shape: Shape, columns: list[pa.ChunkedArray], /) -> tuple[Bytes, Bytes]:
    """The 64-bit offsets, and the bytes."""

def pack_json(texts: pa.ChunkedArray, /) -> tuple[Bytes, Bytes] | None:
    """Their tapes, unless one is past a limit."""

def pack_set(members: pa.ChunkedArray, /) -> bytes: ...

class Plan:
    def __init__(self, plan: CorePlan, /) -> None: ...

class Experience:
    """What speculation has learned of one query."""

class Findings:
    def stats(self) -> dict[str, Any]: ...
    def exit(self) -> tuple[Bytes, int, int, int, bool]:
        """Consumed rows, next start, matches, covered rows, and whether a window blocked."""

    def last_matched_row(self) -> int | None:
        """Of the last match, unless that is empty."""

class Prepared:
    def measure(self, findings: Findings, matches_before: int, workers: int, /) -> Batches:
        """For each batch, its rows in the input and its measures."""

    def gate(self, condition: int, /) -> tuple[Bytes, bool]:
        """The bitmap of a condition's filter, and whether some of its rows may raise."""

    def arrangement(self) -> tuple[Bytes, Bytes]:
        """Each row's place in the input, unless `is_reordered` is false; the partitions' bounds."""

    def is_reordered(self) -> bool: ...
    def rows(self) -> int: ...

class PreparedAlone(Prepared):
    def __init__(
        self,
        plan: Plan,
        columns: list[pa.ChunkedArray],
        rows: int,
        offset: int,
        is_open: bool,
        tuning: Tuning,
        workers: int,
        ignores_other_rows: bool | None,
        /,
    ) -> None: ...

# Consumed rows as int64, next start, matches and covered rows.
Entry: TypeAlias = tuple[bytes, int, int, int]
Batches: TypeAlias = list[tuple[Bytes, list[BuiltColumn]]]

def match(
    group: list[Prepared],
    begin: int,
    end: int,
    entries: list[Entry],
    strategy: str,
    tuning: Tuning,
    workers: int,
    experience: Experience | None,
    /,
) -> list[Findings]:
    """For one query, or for the members of one `PreparedGroup`."""

class IndexedRules:
    def __init__(self, rules: tuple[tuple[Plan, list[int], bool], ...], /) -> None:
        """Each has its columns' places in the common table, and whether it ignores other rows."""

    def filters(self, rule: int, /) -> list[tuple[int, tuple[int, str] | None]]:
        """For each condition, its filter's number, and the column and form of its requirement."""

class RuleInput:
    def __init__(
        self,
        rules: IndexedRules,
        columns: list[pa.ChunkedArray],
        rows: int,
        offset: int,
        is_open: bool,
        tuning: Tuning,
        workers: int,
        /,
    ) -> None: ...

class GroupOutput:
    def take(self) -> list[tuple[Batches, dict[str, Any]]]:
        """The measures and counters of each rule, once. Raises the group's error."""

class Arrangement:
    def __init__(self, events: RuleInput, rule: int, workers: int, /) -> None: ...
    def run(
        self, groups: list[list[int]], strategy: str, tuning: Tuning, workers: int, /
    ) -> list[GroupOutput]: ...

class PreparedGroup:
    def __init__(self, arrangement: Arrangement, group: list[int], workers: int, /) -> None: ...
    def member(self, index: int, /) -> Prepared: ...

# Measure, stored column, width, and whether it is a dictionary. See the struct of this name.
ResultColumn: TypeAlias = tuple[int, int, int, bool]
# The columns that have a width, the others, and whether these rows are retracted.
Piece: TypeAlias = tuple[pa.RecordBatch, list[BuiltColumn], bool]
# In the stored unit of the first ORDER BY column. `None` is before all times.
Time: TypeAlias = int | float | None

class ResultColumns:
    def __init__(self, columns: Sequence[ResultColumn], schema: pa.Schema, /) -> None:
        """`schema` is that of the columns that have a width."""

class LiveStream:
    """A push is `stage`, `advance`, and then `commit` or `roll_back`."""

    def stage(self, events: pa.Table | pa.RecordBatch, /) -> tuple[Time, list[int]]:
        """The latest time among the events, and those of them that come too late."""

    def bytes(self) -> int: ...
    def commit(self) -> None: ...
    def roll_back(self) -> None: ...
    def open_windows(self) -> int: ...
    def report_skipped_as(self, columns: ResultColumns, /) -> None: ...
    def take_skipped(self) -> tuple[list[Piece], list[tuple[int, builtins.bytes]]]:
        """The events of the last `advance` that had an error, and each one's edition and reason."""

    def save(
        self, columns: ResultColumns, scope: str, /
    ) -> tuple[Bytes, list[Piece], Bytes, Bytes, Bytes, Bytes, Bytes]:
        """Words and rows; by key, the ends of both, its alarm and its name's end; the names."""

    def load(
        self,
        events: pa.Table,
        arrivals: builtins.bytes,
        words: builtins.bytes,
        watermark: Time,
        horizon: Time,
        arrived: int,
        /,
    ) -> None: ...
    def arrivals(self) -> Bytes: ...
    def rows(self) -> int: ...
    def next_alarm(self) -> Time:
        """The least watermark at which it has work without a new event, if there is one."""

class QueryStream(LiveStream):
    def __init__(
        self,
        plan: Plan,
        stored: Sequence[tuple[int, int, bool]],
        columns: ResultColumns,
        clocked: bool,
        windows_wait: bool,
        repairs: bool,
        derives_columns: bool,
        tuning: Tuning,
        workers: int,
        strategy: str,
        /,
    ) -> None: ...
    def advance(self, watermark: Time, horizon: Time, closes: bool, /) -> list[Piece]: ...
    def stats(self) -> dict[str, Any]: ...

class Sampler:
    def __init__(
        self,
        columns: Sequence[int],
        rules: int,
        per_row: float,
        per_key: float,
        most: float,
        balance: float,
        /,
    ) -> None: ...
    def balance(self) -> float: ...
    def roll_back(self) -> None: ...
    def refill(self) -> None: ...
    def take(self, rule: int, /) -> tuple[Bytes, Bytes, Bytes] | None:
        """Sightings, their codes, and the matches of their windows, unless there are none."""

# A pool and the rule's place in it; sightings, their codes and first rows; and the other windows.
Survey: TypeAlias = tuple[tuple[int, int], Bytes, Bytes, list[Piece], Bytes]

class Sampling:
    def __init__(self, stream: LiveStream, by_pool: dict[int, Sampler], /) -> None: ...
    def logged(self) -> int: ...
    def survey(self, first_rows: dict[tuple[int, int], ResultColumns], /) -> list[Survey]: ...

# native/stream/rules/pool.hpp explains these.
Cut: TypeAlias = tuple[Time, int]
Term: TypeAlias = tuple[Edition, Cut, Cut | None]
# Its number, that of its keying, its start, and the terms of each member.
Pool: TypeAlias = tuple[int, int, Cut, Sequence[Sequence[Term]]]
# By edition: its keys with open windows, and its bytes.
UsageByEdition: TypeAlias = dict[int, tuple[int, int]]

class Cost:
    evaluations: int
    matches: int
    seconds: float

class Edition:
    def adopt(self, words: bytes, keying: int, pool: int, /) -> Bytes:
        """The keys of a `QueryStream` of its plan, as a `RuleStream` saves them."""

class Fault:
    edition: int

    def throw(self) -> None: ...

class Harvest:
    def editions(self) -> list[int]: ...
    def take(self, edition: int, columns: ResultColumns, /) -> list[Piece]: ...
    def discard(self, editions: set[int], /) -> None: ...

class RuleStream(LiveStream):
    def __init__(
        self,
        clock: Sequence[tuple[int, bool, bool]],
        stored: Sequence[tuple[int, int, bool]],
        clocked: bool,
        repairs: bool,
        tuning: Tuning,
        workers: int,
        strategy: str,
        /,
    ) -> None: ...
    def edition(
        self,
        number: int,
        plan: Plan,
        windows_wait: bool,
        columns: Sequence[int],
        results: ResultColumns,
        cost: Cost,
        /,
    ) -> Edition: ...
    def change(self, pools: Sequence[Pool], dropped: Sequence[int], /) -> None: ...
    def harvest(self, watermark: Time, horizon: Time, closes: bool, /) -> Harvest:
        """As `advance`. The errors of rules are left for `take_faults`."""

    def take_faults(self) -> list[Fault]: ...
    def count_matches(self, harvest: Harvest, /) -> None: ...
    def waiting_bytes(self) -> int: ...
    def tidy(self, horizon: Time, /) -> None: ...
    def usage(self) -> UsageByEdition: ...

class MarkovModel:
    def __init__(self, fewest_rows: int, /) -> None: ...
    def learn(self, observations: Sequence[tuple[int, int, int]], window_rows: int, /) -> None: ...
    def probability(self, rows_needed: int, rows_left: int, /) -> float: ...
    def transitions(self) -> list[list[float]]: ...
    def state_of(self, rows_needed: int, /) -> int: ...
    def rows_per_power(self) -> int: ...

def usable_cores(root: str = "") -> int: ...
def instruction_set(allow_vector: bool, /) -> str: ...
