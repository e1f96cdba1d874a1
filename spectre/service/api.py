"""`spectre.serve`"""

from __future__ import annotations

import logging
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from spectre.errors import DataError, QueryError
from spectre.query import Query, compile, compiled_of
from spectre.rules.rule_set import RuleSet, compiled_rules_of

if TYPE_CHECKING:
    import pyarrow as pa

    from spectre.stream.progress import LatePolicy
    from spectre.stream.rules.core import ErrorPolicy

_Path = str | os.PathLike[str]
_TCP = "tcp://"


def serve(
    query_or_rules: Query | RuleSet | str,
    source: _Path,
    sink: _Path | Callable[[pa.Table], object],
    *,
    checkpoint: _Path | None = None,
    rejects: _Path | None = None,
    format: Literal["csv", "tsv", "jsonl"] | None = None,
    types: Mapping[str, str] | None = None,
    lateness: object = 0,
    late: LatePolicy = "set_aside",
    retention: object = None,
    max_ahead: object = "auto",
    on_error: ErrorPolicy | None = None,
    retune: bool = False,
    early: float | None = None,
    learn: Sequence[str] = (),
    workers: int | None = None,
    idle: object = None,
    until_idle: float | None = None,
    keep_open: bool = False,
    kafka_config: _Path | Mapping[str, object] | None = None,
    partition_idle: float = 2,
    accept_loss: bool = False,
    transactions: bool = True,
    metrics: str | int | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Runs what `spectre stream` runs, until the input ends or `stop` is set.

    `source` is "kafka://HOST:PORT/TOPIC", a folder to watch, "tcp://HOST:PORT" to listen on, or
    "-". `sink` is a Kafka address, a file, "-", or a function, which is called with each table of
    matches. Files and Kafka get each match once. After a crash, a function gets those again that
    followed the last checkpoint.

    The options are those of the command, whose flags the messages name. `max_ahead=None` turns that
    guard off. Notes and warnings go to the logger "spectre".
    """
    from spectre.files.options import ReadOptions
    from spectre.service.assembly import Service
    from spectre.service.options import Options, Port, SinkChoice, SourceChoice, Terminal
    from spectre.service.parts import Voice
    from spectre.stream.forecast.early import Early

    def port_in(given: str | int) -> Port:
        if (port := Port.parse(given)) is None:
            raise DataError(f"a port is a number, or HOST:PORT, not {given!r}")
        return port

    if (keep_open or retune) and checkpoint is None:
        raise QueryError("keep_open and retune need a checkpoint")
    given = compile(query_or_rules) if isinstance(query_or_rules, str) else query_or_rules
    if not isinstance(given, Query | RuleSet):
        raise QueryError(f"a {type(given).__name__} is neither a query nor a rule set")
    options = Options(
        checkpoint=_text_of(checkpoint),
        rejects=_text_of(rejects),
        format=format,
        reading=ReadOptions(types=types or {}),
        lateness=lateness,
        late=late,
        retention=retention,
        max_ahead=max_ahead,
        on_error=on_error,
        retune=retune,
        early=early,
        learn=asked.learned if (asked := Early.checked(early, learn, late)) else (),
        workers=workers,
        idle=idle,
        until_idle=until_idle,
        keep_open=keep_open,
        kafka_config=_text_of(kafka_config),
        partition_idle=partition_idle,
        accept_loss=accept_loss,
        transactions=transactions,
        metrics=None if metrics is None else port_in(metrics),
    )
    if not isinstance(place := _text_of(source), str):
        kind = type(source).__name__
        raise DataError(
            f"a source is a path or an address, not a {kind}; Query.stream takes tables"
        )
    origin: SourceChoice = port_in(place[len(_TCP) :]) if place.startswith(_TCP) else place
    target: SinkChoice = Terminal(_print) if sink == "-" else _text_of(sink)
    if not (callable(target) or isinstance(target, str | Terminal)):
        raise DataError(f"a sink is a path, an address or a function, not a {type(sink).__name__}")
    log = logging.getLogger("spectre")
    queries = compiled_of(given) if isinstance(given, Query) else compiled_rules_of(given)
    service = Service(queries, options, Voice(log.info, log.warning))
    should_stop = (stop or threading.Event()).is_set
    service.run(None if origin == "-" else origin, target, should_stop=should_stop)


def _text_of(given: Any) -> Any:
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _print(text: bytes) -> None:
    print(text.decode(), end="", file=sys.stdout, flush=True)
