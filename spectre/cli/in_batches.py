"""`spectre run` on large inputs: if they are in order, they pass through in batches.

Only the last row proves the order, so the matches wait in a temporary file until then.
"""

from __future__ import annotations

import tempfile
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import IO

import pyarrow as pa

from spectre.cli.job import Job
from spectre.cli.terminal import progress, reporting, tell
from spectre.engine.execution import Engine, Strategy, count_workers
from spectre.engine.results import output_schema
from spectre.engine.stats import Stats
from spectre.errors import DataError
from spectre.query import compiled_of
from spectre.stream.clock import has_clock
from spectre.stream.ordered import OutOfOrderError, is_ordered, run_ordered

_ROWS_A_KEY = 32
"""A key that a stream keeps costs more time and memory than so many rows of a table."""


class _TooManyKeysError(Exception):
    pass


def run_in_batches(
    job: Job, workers: int | None, strategy: Strategy, cleanup: ExitStack
) -> tuple[pa.RecordBatchReader, Stats] | None:
    """`None` if the input must be read whole."""
    engine = compiled_of(job.query).engine(job.source.batches(job.columns).schema)
    # Keys that share one order of time can be forgotten as they finish.
    may_share_time = bool(engine.plan.partition_by) and has_clock(engine.plan)
    for by_time in [True, False] if may_share_time else [False]:
        spool = cleanup.enter_context(tempfile.TemporaryFile(prefix="spectre-"))  # noqa: SIM115
        try:
            stats = _match(job, engine, spool, count_workers(workers), strategy, by_time)
        except _TooManyKeysError:
            return None
        except OutOfOrderError as error:
            disorder = job.source.locate(error)
        except Exception as error:
            # Rows that are yet to come may belong before the one that failed, and change that.
            is_of_reading = isinstance(error, OSError) or getattr(error, "file", None)
            if is_of_reading or is_ordered(
                engine, job.source.batches(job.columns), by_time=by_time
            ):
                raise
            disorder = DataError("the rows are not in the order of ORDER BY")
        else:
            spool.seek(0)
            return pa.ipc.open_stream(spool), stats
        spool.close()
    tell(f"note: {disorder}; so the input is read whole, and sorted in memory")
    return None


def _match(
    job: Job, engine: Engine, spool: IO[bytes], workers: int, strategy: Strategy, by_time: bool
) -> Stats:
    with (
        progress("Matching", job.source.num_rows) as on_rows,
        pa.ipc.new_stream(spool, output_schema(engine.plan)) as writer,
        closing(_read_ahead(reporting(job.source.batches(job.columns), on_rows))) as batches,
    ):
        most_keys = job.source.num_rows // _ROWS_A_KEY

        def watched() -> Iterator[pa.RecordBatch]:
            for batch in batches:
                yield batch
                if run.counters["keys"] > max(most_keys, _ROWS_A_KEY):
                    raise _TooManyKeysError

        run = run_ordered(engine, watched(), workers=workers, strategy=strategy, by_time=by_time)
        for matches in run:
            writer.write_table(matches)
    return run.stats


def _read_ahead(reader: pa.RecordBatchReader) -> Generator[pa.RecordBatch, None, None]:
    """Decodes the next batch while this one is matched."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, reader, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, reader, None)
            yield batch
