"""What the command says besides its result. All of it goes to standard error."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_REDRAW_SECONDS = 0.5
_LEVELS = {"note": "info", "warning": "warning", "error": "error"}


def printable(text: str) -> str:
    """Data must not steer the terminal, so control characters are shown as escapes."""
    return _CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], text)


class _Log:
    is_json = False


def log_as_json(is_json: bool) -> None:
    _Log.is_json = is_json


def tell(message: str) -> None:
    if _Log.is_json:
        start, _, rest = message.partition(": ")
        level, text = (_LEVELS[start], rest) if start in _LEVELS else ("info", message)
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        sys.stderr.write(json.dumps({"time": now, "level": level, "message": text}) + "\n")
        sys.stderr.flush()
    elif sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(printable(message), file=sys.stderr)
    else:
        print(
            printable(message) + "\n", end="", file=sys.stderr, flush=True
        )  # One write, among threads.


def tell_note(message: str) -> None:
    tell(f"note: {message}")


@contextmanager
def progress(
    activity: str, total: int | None = None, *, counts_rows: bool = True, unit: str = "rows"
) -> Iterator[Callable[[int], object]]:
    """On a terminal, a bar for work that lasts. The caller reports rows as it finishes them."""
    if not sys.stderr.isatty():
        yield lambda rows: None
        return
    from threading import Event, Thread

    from tqdm import tqdm

    bar = tqdm(
        desc=activity,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        leave=False,
        delay=_REDRAW_SECONDS,
        miniters=0,
        bar_format=None if counts_rows else "{desc} [{elapsed}]",
    )
    finished = Event()

    def keep_time() -> None:
        while not finished.wait(_REDRAW_SECONDS):
            bar.update(0)

    clock = Thread(target=keep_time, daemon=True)
    clock.start()
    try:
        yield bar.update
    finally:
        finished.set()
        clock.join()
        bar.close()


def reporting(
    reader: pa.RecordBatchReader, on_rows: Callable[[int], object]
) -> pa.RecordBatchReader:
    import pyarrow as pa

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in reader:
            yield batch
            on_rows(len(batch))

    return pa.RecordBatchReader.from_batches(reader.schema, batches())
