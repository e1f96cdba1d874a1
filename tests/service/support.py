"""A source, a sink and a store in memory: all that the runtime needs to run as a library."""

import spectre
from spectre.files.needs import Needs
from spectre.files.options import ReadOptions
from spectre.files.text.reader import Setup, TextReader
from spectre.query import compiled_of
from spectre.service.operators.matcher import Matcher
from spectre.service.options import Options
from spectre.service.parts import Delivery, Sink, Source
from spectre.service.runtime import Pace, Runtime
from spectre.stream.hosted import KeyChanges
from spectre.stream.saved_keys import latest_of


class Log(Source):
    """Like a broker's partition: numbered pieces, which can be read again until committed."""

    kind = "log"

    def __init__(self, pieces, setup):
        self.pieces, self.reader = pieces, TextReader("log", setup)
        self.next = self.committed = 0

    def open(self, positions):
        if positions:
            self.next = positions["log"]["next"]
            self.reader.load(positions["log"]["reader"])

    def read(self, seconds):
        self.has_ended = self.next == len(self.pieces)
        if self.has_ended:
            return Delivery()
        self.next += 1
        return self.delivery(self.reader.read(self.pieces[self.next - 1]))

    def rest(self):
        return self.delivery(self.reader.read(b"", is_last=True))

    def delivery(self, records):
        return Delivery(records, {"log": {"next": self.next, "reader": self.reader.save()}})

    def commit(self, positions):
        self.committed = positions["log"]["next"] if positions else 0


class Table(Sink):
    """Like a database: readers see only the rows that are committed."""

    def __init__(self):
        self.rows, self.prepared, self.visible = [], 0, 0

    def open(self, state):
        del self.rows[state["rows"] if state else 0 :]
        self.prepared = len(self.rows)
        self.commit()

    def write(self, rows):
        self.rows += rows.to_pylist()

    def prepare(self):
        self.prepared = len(self.rows)
        return {"rows": self.prepared}

    def commit(self):
        self.visible = self.prepared


class Store:
    name, checkpoint = "memory", None

    def read(self):
        return self.checkpoint

    def write(self, checkpoint):
        if checkpoint.keys:
            earlier = [] if checkpoint.keys.is_whole else [self.checkpoint.keys.keys]
            keys = latest_of([*earlier, checkpoint.keys.keys], keeps_gone=False)
            checkpoint = checkpoint._replace(keys=KeyChanges(keys, True))
        self.checkpoint = checkpoint


class Job:
    """What outlives a run: the input, the output and the checkpoint."""

    def __init__(self, text, pieces, store=None, **options):
        self.query = compiled_of(spectre.compile(text))
        self.notes = []
        needs = Needs.of(self.query.checked)
        self.setup = Setup(ReadOptions(**options), needs, self.notes.append, 1 << 16)
        self.pieces, self.store = pieces, store
        self.matches, self.rejects = Table(), Table()

    def run(self, keep_open=False, **options):
        self.source = Log(self.pieces, self.setup)
        matcher = Matcher(self.query, self.setup, Options(workers=1).matching(has_rules=False))
        runtime = Runtime(
            self.source, matcher, self.matches, rejects=self.rejects, store=self.store
        )
        runtime.run(Pace(keep_open=keep_open), **options)
        return self

    @property
    def result(self):
        matches = sorted((tuple(row.values()) for row in self.matches.rows), key=lambda x: x[0])
        return matches, sorted(row["line"] for row in self.rejects.rows)
