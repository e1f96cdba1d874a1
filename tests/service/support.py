"""A source, a sink and a store in memory: all that the runtime needs to run as a library."""

import spectre
from spectre.files.needs import Needs
from spectre.files.options import ReadOptions
from spectre.files.text.reader import Setup, TextReader
from spectre.query import compiled_of
from spectre.service.matcher import Matcher
from spectre.service.parts import Sink, Source
from spectre.service.runtime import Runtime
from spectre.stream.hosted import Lateness


class Log(Source):
    """Like a broker's partition: numbered pieces, which can be read again until committed."""

    def __init__(self, pieces, setup):
        self.pieces, self.reader = pieces, TextReader("log", setup)
        self.next = self.committed = 0

    def open(self, position):
        if position:
            self.next = position["next"]
            self.reader.load(position["reader"])

    def read(self, seconds):
        self.has_ended = self.next == len(self.pieces)
        if self.has_ended:
            return []
        self.next += 1
        return self.reader.read(self.pieces[self.next - 1])

    def rest(self):
        return self.reader.read(b"", is_last=True)

    def position(self):
        return {"next": self.next, "reader": self.reader.save()}

    def commit(self, position):
        self.committed = position["next"]


class Table(Sink):
    """Like a database: readers see only the rows that are committed."""

    def __init__(self):
        self.rows, self.visible = [], 0

    def open(self, state):
        del self.rows[state["rows"] if state else 0 :]
        self.commit()

    def write(self, rows):
        self.rows += rows.to_pylist()

    def prepare(self):
        return {"rows": len(self.rows)}

    def commit(self):
        self.visible = len(self.rows)


class Store:
    name, checkpoint = "memory", None

    def read(self):
        return self.checkpoint

    def write(self, checkpoint):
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

    def run(self, **options):
        self.source = Log(self.pieces, self.setup)
        matcher = Matcher(self.query, self.setup, Lateness(late="set_aside"), 1)
        runtime = Runtime(
            self.source, matcher, self.matches, rejects=self.rejects, store=self.store
        )
        runtime.run(**options)
        return self

    @property
    def result(self):
        matches = sorted((tuple(row.values()) for row in self.matches.rows), key=lambda x: x[0])
        return matches, sorted(row["line"] for row in self.rejects.rows)
