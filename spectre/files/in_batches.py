"""Large inputs that are in order pass through the matcher in batches.

Only the last row proves the order, so the matches wait in a temporary file until then. An input
that is out of order is read whole if memory can hold it, and is otherwise sorted on disk.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cached_property
from typing import IO

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.execution import Strategy, count_workers
from spectre.engine.results import output_schema
from spectre.engine.stats import Stats
from spectre.errors import DataError, at_row
from spectre.files.memory import fits_in_memory, size_in_memory
from spectre.files.sorting import Sorted
from spectre.files.source import Source
from spectre.stream.clock import has_clock
from spectre.stream.ordered import OutOfOrderError, is_ordered, run_ordered

_SMALL_BYTES, _FEW_KEYS = 512 << 20, 1 << 10
"""With keys, a table is several times faster than a stream, above all with many of them."""


class _TooManyKeysError(Exception):
    pass


class InBatches:
    def __init__(
        self, query: Compiled, source: Source, columns: list[str], on_rows: Callable[[int], object]
    ) -> None:
        """`on_rows` hears of the progress. It is negative when the run begins again."""
        self._source, self._columns, self._on_rows = source, columns, on_rows
        self._engine = query.engine(source.batches(columns).schema)

    def run(
        self,
        workers: int | None,
        strategy: Strategy,
        cleanup: ExitStack,
        note: Callable[[str], None],
    ) -> tuple[pa.RecordBatchReader, Stats] | None:
        """`None` if the input must be read whole."""
        engine, source = self._engine, self._source
        is_keyed = bool(engine.plan.partition_by)
        if is_keyed and self._size < _SMALL_BYTES and fits_in_memory(self._size):
            return None
        # Keys that share one order of time can be forgotten as they finish.
        may_share_time = is_keyed and has_clock(engine.plan)
        for by_time in [True, False] if may_share_time else [False]:
            spool = cleanup.enter_context(tempfile.TemporaryFile(prefix="spectre-"))  # noqa: SIM115
            try:
                batches = source.batches(self._columns)
                stats = self._match(batches, spool, count_workers(workers), strategy, by_time)
            except _TooManyKeysError:
                return None
            except OutOfOrderError as error:
                disorder = source.locate(error)
            except Exception as error:
                # Rows that are yet to come may belong before the one that failed, and change that.
                is_final = isinstance(error, OSError) or getattr(error, "file", None)
                if is_final or is_ordered(engine, source.batches(self._columns), by_time=by_time):
                    raise
                disorder = DataError("the rows are not in the order of ORDER BY")
            else:
                spool.seek(0)
                return pa.ipc.open_stream(spool), stats
            spool.close()
        if fits_in_memory(self._size):
            note(f"{disorder}; so the input is read whole, and sorted in memory")
            return None
        note(f"{disorder}; the input is too large for memory, so it is sorted in temporary files")
        spool = cleanup.enter_context(tempfile.TemporaryFile(prefix="spectre-"))  # noqa: SIM115
        ordered = Sorted(engine.plan, source.batches(self._columns), cleanup)
        try:
            stats = self._match(iter(ordered), spool, count_workers(workers), strategy, True)
        except DataError as error:
            is_sorted = error.row and not error.file and ordered.has_begun
            raise at_row(
                error, ordered.input_row(error.row or 0) if is_sorted else error.row
            ) from error.__cause__
        spool.seek(0)
        return pa.ipc.open_stream(spool), stats

    @cached_property
    def _size(self) -> float:
        return size_in_memory(self._source, self._columns)

    def _match(
        self,
        given: Iterator[pa.RecordBatch],
        spool: IO[bytes],
        workers: int,
        strategy: Strategy,
        by_time: bool,
    ) -> Stats:
        rows = 0

        def watched() -> Iterator[pa.RecordBatch]:
            nonlocal rows
            for batch in batches:
                yield batch
                rows += len(batch)
                self._on_rows(len(batch))
                if run.counters["keys"] > _FEW_KEYS and fits_in_memory(self._size):
                    raise _TooManyKeysError

        engine = self._engine
        with (
            pa.ipc.new_stream(spool, output_schema(engine.plan)) as writer,
            closing(_read_ahead(given)) as batches,
        ):
            run = run_ordered(
                engine, watched(), workers=workers, strategy=strategy, by_time=by_time
            )
            try:
                for matches in run:
                    writer.write_table(matches)
            except Exception:
                self._on_rows(-rows)
                raise
        return run.stats


def _read_ahead(reader: Iterator[pa.RecordBatch]) -> Generator[pa.RecordBatch, None, None]:
    """Decodes the next batch while this one is matched."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, reader, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, reader, None)
            yield batch
