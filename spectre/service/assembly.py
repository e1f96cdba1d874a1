"""Makes the parts that a user's options ask for, and runs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, TypeVar

from spectre.engine.compiled import Compiled
from spectre.errors import DataError
from spectre.extras import needing
from spectre.files.finding.stores import Uri, shown
from spectre.files.needs import Needs, name_key
from spectre.files.places import excerpt
from spectre.files.queries import Queries
from spectre.files.text.reader import Setup
from spectre.files.text.records import BadRecord
from spectre.files.writing.output import Output, is_device
from spectre.service.checkpoints.folder import CheckpointFolder
from spectre.service.checkpoints.migration import from_version_1
from spectre.service.kafka.settings import Address, Settings, is_kafka
from spectre.service.operators.matcher import Matcher
from spectre.service.operators.rule_matcher import RuleMatcher, needs_of_live
from spectre.service.options import Options, Port, SinkChoice, SourceChoice, Terminal
from spectre.service.parts import Sink, Source, Voice
from spectre.service.runtime import Runtime
from spectre.service.sinks.direct import CallbackSink, DeviceSink, TextFormat, TextSink
from spectre.service.sinks.file import ExactFileSink, FileSink, protect
from spectre.service.sources.folder import Folder
from spectre.service.sources.listener import Listener
from spectre.service.sources.pipe import Pipe
from spectre.service.watching.monitor import Monitor

if TYPE_CHECKING:
    from spectre.service.kafka.cluster import Cluster

_Part = TypeVar("_Part")
_REMEMBERED_NOTES = 1000


class Service:
    def __init__(self, queries: Queries, options: Options, voice: Voice) -> None:
        self._queries, self._options, self._voice = queries, options, voice
        self._stack = ExitStack()
        self._store: CheckpointFolder | None = None
        self._should_stop: Callable[[], bool] = lambda: False
        is_query = isinstance(queries, Compiled)
        needs = (
            Needs.of(queries.checked, options.learn)
            if isinstance(queries, Compiled)
            else needs_of_live(queries)
        )
        note = lru_cache(_REMEMBERED_NOTES)(voice.note)
        reading = options.reading
        if reading.file_column:  # A name of digits is still a name.
            reading = replace(reading, types={reading.file_column: "raw", **reading.types})
        self._setup = Setup(reading, needs, note, options.longest_line, kept=options.learn)
        self._pace, matching = options.pace(), options.matching(has_rules=not is_query)
        self.matcher = (
            Matcher(queries, self._setup, matching)
            if isinstance(queries, Compiled)
            else RuleMatcher(queries, self._setup, matching, voice)
        )

    def run(
        self,
        source: SourceChoice,
        sink: SinkChoice,
        *,
        should_stop: Callable[[], bool],
        attend: Callable[[], bool] = lambda: False,
        inputs: Sequence[str] = (),
    ) -> int:
        """Gives the number of records that were set aside. No output may be one of `inputs`."""
        options, self._should_stop = self._options, should_stop
        with self._stack:
            if options.checkpoint:
                is_query = isinstance(self._queries, Compiled)
                migrate = partial(from_version_1, self._queries, self._setup) if is_query else None
                self._store = self._closed_later(CheckpointFolder(options.checkpoint, migrate))
            rejects = options.rejects or (self._store.rejects if self._store else None)
            files = [x for x in (sink, rejects) if isinstance(x, str) and not is_kafka(x)]
            watched = source if isinstance(source, str) and not is_kafka(source) else None
            protect(files, [*inputs, *["-"] * (source is None)], watched)
            _check_apart(source, sink)
            if options.reading.file_column and watched is None:
                raise DataError("--file-column is for the files of a folder; see --watch")
            reader, matches = self._source(source), self._sink(sink)
            rejected = self._file_sink(rejects, "rejects", "jsonl", False) if rejects else None
            runtime = Runtime(
                reader,
                self.matcher,
                matches,
                rejects=rejected,
                store=self._store,
                monitor=self._monitor(reader, matches),
            )
            runtime.run(self._pace, should_stop=should_stop, attend=attend)
        return runtime.rejected

    def _closed_later(self, part: _Part) -> _Part:
        self._stack.enter_context(closing(part))  # type: ignore[type-var]
        return part

    def _source(self, choice: SourceChoice) -> Source:
        if choice is None:
            return Pipe("standard input", 0, self._setup)
        if isinstance(choice, Port):
            return self._closed_later(Listener(*choice, self._setup, self._voice.warn))
        if is_kafka(choice):
            return self._kafka_source(Address.parse(choice))
        return Folder(choice, self._setup, self._voice.warn)

    def _sink(self, choice: SinkChoice) -> Sink:
        format_, is_safe = self._options.format, self._options.spreadsheet_safe
        if isinstance(choice, Terminal):
            return TextSink(
                choice.emit, TextFormat(Output.to(None, format_, is_safe).format, is_safe)
            )
        if not isinstance(choice, str):
            return CallbackSink(choice)
        if not is_kafka(choice):
            return self._file_sink(choice, "matches", format_, is_safe)
        if format_ not in (None, "jsonl") or is_safe:
            raise DataError("a topic is written as JSON", str(Address.parse(choice)))
        return self._kafka_sink(Address.parse(choice))

    def _file_sink(self, path: str, role: str, format_: str | None, is_safe: bool) -> Sink:
        if is_kafka(path) or Uri.parse(path):
            raise DataError("a stream appends to a local file here, and not to a URI", shown(path))
        output, warn = Output.to(path, format_, is_safe), self._voice.warn
        if output.compression or output.format not in ("csv", "tsv", "jsonl"):
            raise DataError("a stream is written as plain CSV, TSV or JSON Lines", path)
        text = TextFormat(output.format, is_safe)
        if is_device(path):
            return self._closed_later(DeviceSink(path, text))
        if self._store is None:
            return self._closed_later(FileSink(path, text, warn))
        return self._closed_later(ExactFileSink(path, text, self._store.receipt_of(role), warn))

    @cached_property
    def _kafka_settings(self) -> Settings:
        given = self._options.kafka_config
        return Settings.read(given) if isinstance(given, str) else Settings(given or {})

    @cached_property
    def _name_in_kafka(self) -> str:
        return f"spectre-{self._store.identity()}" if self._store else "spectre"

    def _cluster(self, address: Address) -> Cluster:
        with needing("kafka", "Kafka"):
            from spectre.service.kafka.cluster import Cluster
        return self._closed_later(Cluster(address, self._kafka_settings, self._voice))

    def _kafka_source(self, address: Address) -> Source:
        cluster, registry, options = self._cluster(address), None, self._options
        from spectre.service.kafka.source import KafkaSource, Reading
        from spectre.service.kafka.values import COLUMNS, Values

        if cluster.settings.registry:
            with needing("avro", "a schema registry"):
                from spectre.service.kafka.registry import Registry
            registry = Registry(cluster.settings)
        needs = self._setup.needs
        # The next edit of a rule may read any.
        named = (
            Needs.named_in(self._queries.checked) | set(map(name_key, options.learn))
            if isinstance(self._queries, Compiled)
            else set(map(name_key, COLUMNS))
        )
        reading = Reading(self._name_in_kafka, options.partition_idle, options.accept_loss)
        return self._closed_later(
            KafkaSource(cluster, Values(needs, named, registry), reading, self._voice)
        )

    def _kafka_sink(self, address: Address) -> Sink:
        if len(address.topics) > 1:
            raise DataError("matches go to one topic", str(address))
        cluster = self._cluster(address)
        from spectre.service.kafka.sink import ExactKafkaSink, KafkaSink

        if self._store is None or not self._options.transactions:
            return self._closed_later(KafkaSink(cluster, self._should_stop))
        exact = ExactKafkaSink(cluster, self._name_in_kafka, self._should_stop, self._voice)
        return self._closed_later(exact)

    def _monitor(self, source: Source, sink: Sink) -> Monitor:
        def tell_of(bad: BadRecord) -> None:
            error, text = bad.error(), excerpt(bad.text.decode(errors="backslashreplace"))
            error.unit = source.unit
            self._voice.warn(f"{error}; {'in' if bad.kind == 'skipped' else 'set aside:'} {text}")

        if self._options.metrics is None:
            return Monitor(tell_of)
        with needing("metrics", "--metrics"):
            from spectre.service.watching.metrics import Metrics, MetricsServer
        rules = self.matcher.names if isinstance(self.matcher, RuleMatcher) else None
        metrics = Metrics(tell_of, source, sink, rules, has_alerts=self._options.early is not None)
        server = self._closed_later(MetricsServer(metrics, *self._options.metrics))
        self._voice.note(f"serving metrics on http://{server.address}/metrics")
        return metrics


def _check_apart(source: SourceChoice, sink: SinkChoice) -> None:
    if isinstance(source, str) and isinstance(sink, str) and is_kafka(source) and is_kafka(sink):
        read, written = Address.parse(source), Address.parse(sink)
        if read.brokers == written.brokers and written.topics[0] in read.topics:
            raise DataError("this would be read as an input; write to another topic", str(written))
