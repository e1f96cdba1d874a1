"""Prometheus metrics, health and readiness, over HTTP. docs/operating.md lists them."""

from __future__ import annotations

import math
import socket
import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pyarrow as pa
from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from spectre.errors import DataError
from spectre.files.text.records import BadRecord
from spectre.service.parts import Figures, Operator, Sink, Source
from spectre.service.watching.monitor import Monitor, Settled
from spectre.stream.forecast.alerts import STATUS

_STUCK_SECONDS = 120
_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, math.inf)


class _Histogram:
    """The library's own takes its values one by one, and a batch may have a million matches."""

    def __init__(self) -> None:
        self._counts, self._sum = [0] * len(_BOUNDS), 0.0

    def add(self, seconds: float, count: int = 1) -> None:
        self._counts[bisect_left(_BOUNDS, seconds)] += count
        self._sum += seconds * count

    def family(self, name: str, meaning: str) -> Metric:
        bounds = ("+Inf" if bound == math.inf else str(float(bound)) for bound in _BOUNDS)
        buckets = list(zip(bounds, accumulate(self._counts), strict=True))
        return HistogramMetricFamily(name, meaning, buckets, self._sum)


class Metrics(Monitor):
    def __init__(
        self,
        on_reject: Callable[[BadRecord], None],
        source: Source,
        sink: Sink,
        rules: Callable[[], Iterable[str]] | None,
        *,
        has_alerts: bool = False,
    ) -> None:
        """Without `rules`, the matches are those of one query."""
        super().__init__(on_reject)
        self._source, self._sink, self._rules = source, sink, rules
        self._has_alerts, self._lock = has_alerts, threading.Lock()
        self._events = 0
        self._matches = Counter[str]()
        self._rejected = Counter(dict.fromkeys(("unreadable", "late", "ahead", "skipped"), 0))
        self._figures = Figures()
        self._latency, self._checkpoints = _Histogram(), _Histogram()
        self._last_turn: float | None = None
        self._last_saved: float | None = None

    def on_turn(self, operator: Operator) -> None:
        self._figures, self._last_turn = operator.figures(), time.monotonic()

    def on_events(self, count: int) -> None:
        self._events += count

    def on_rejected(self, records: Sequence[BadRecord]) -> None:
        super().on_rejected(records)
        self._rejected.update(each.kind for each in records)

    def on_matches(self, matches: pa.Table, at: float) -> Settled:
        if self._has_alerts:
            matches = matches.filter(matches[STATUS].is_null())
        counts = {"": len(matches)}
        if self._rules:
            counts = {x["values"]: x["counts"] for x in matches["rule"].value_counts().to_pylist()}
        with self._lock:
            self._matches.update(counts)
        return super().on_matches(matches, at)

    def on_delivered(self, settled: Sequence[Settled]) -> None:
        with self._lock:
            for count, at in settled:
                self._latency.add(time.monotonic() - at, count)

    def on_checkpoint(self, seconds: float | None) -> None:
        self._last_saved = time.monotonic()
        if seconds is not None:
            with self._lock:
                self._checkpoints.add(seconds)

    def ailment(self) -> str | None:
        """A restart would not bring back a broker, so waiting for one is healthy."""
        is_stuck = self._last_turn and time.monotonic() - self._last_turn > _STUCK_SECONDS
        if is_stuck and not self._sink.trouble:
            return f"one batch has taken over {_STUCK_SECONDS} seconds"
        return None

    def hindrance(self) -> str | None:
        is_starting = self._last_turn is None
        trouble = self._source.trouble or self._sink.trouble or self.ailment()
        return trouble or ("it is starting" if is_starting else None)

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("spectre_events", "Events that were read.", self._events)
        with self._lock:
            names = self._rules() if self._rules else [""]
            matches = dict.fromkeys(names, 0) | dict(self._matches)
            histograms = [
                self._latency.family(
                    "spectre_match_latency_seconds",
                    "From reading the event that settles a match to delivering that.",
                ),
                self._checkpoints.family(
                    "spectre_checkpoint_duration_seconds", "Taking, storing and committing one."
                ),
            ]
        yield from histograms
        yield _labelled(CounterMetricFamily, "matches", "Rows of output.", "rule", matches)
        meaning = "Events that went to the rejects."
        yield _labelled(CounterMetricFamily, "rejected_events", meaning, "reason", self._rejected)
        late = self._rejected["late"]
        yield CounterMetricFamily("spectre_late_events", "Those of them that were late.", late)
        meaning = "Records of a partition that are still to be read."
        yield _labelled(GaugeMetricFamily, "consumer_lag", meaning, "partition", self._source.lag)
        for name, meaning, value in self._gauges():
            if value is not None:
                yield GaugeMetricFamily(f"spectre_{name}", meaning, value)

    def _gauges(self) -> Iterator[tuple[str, str, float | None]]:
        figures, saved = self._figures, self._last_saved
        delay = None if figures.watermark is None else time.time() - figures.watermark
        age = None if saved is None else time.monotonic() - saved
        yield "watermark_delay_seconds", "How far the watermark is behind the wall clock.", delay
        yield "checkpoint_age_seconds", "Since a checkpoint last held all that was read.", age
        yield "open_windows", "Windows that are not decided yet.", figures.open_windows
        yield "memory_bytes", "What counts against the limit stream_memory.", figures.memory
        yield "suspended_rules", "Rules that have failed, and do not run.", figures.suspended
        yield "ready", "1 if the source and the output are at hand.", self.hindrance() is None


def _labelled(kind: Any, name: str, meaning: str, label: str, values: Any) -> Metric:
    family = kind(f"spectre_{name}", meaning, labels=[label])
    for key, value in dict(values).items():
        family.add_metric([key], value)
    return family  # type: ignore[no-any-return]


class MetricsServer:
    def __init__(self, metrics: Metrics, host: str, port: int) -> None:
        registry = CollectorRegistry()
        registry.register(metrics)
        ProcessCollector(registry=registry)
        self._exposition = make_wsgi_app(registry)
        self._probes = dict.fromkeys(("/health", "/healthz"), metrics.ailment)
        self._probes |= dict.fromkeys(("/ready", "/readyz"), metrics.hindrance)

        class Server(ThreadingMixIn, WSGIServer):
            daemon_threads = True
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        try:
            self._server = make_server(host, port, self._answer, Server, _Handler)
        except OSError as error:
            raise DataError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
        self.address = "{}:{}".format(*self._server.server_address[:2])
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return self._exposition(request, respond)  # type: ignore[no-any-return]
        status, text = "404 Not Found", "there are /metrics, /health and /ready"
        if path in self._probes:
            fault = self._probes[path]()
            status, text = ("503 Service Unavailable", fault) if fault else ("200 OK", "ok")
        respond(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode(errors="backslashreplace")]


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would drown the log."""
