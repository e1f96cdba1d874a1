"""The protocol without Spark: a cluster that runs its tasks in turn, and checks of its results."""

import math
import zlib
from collections import defaultdict
from dataclasses import replace
from functools import partial

import pyarrow as pa

import spectre
from spectre.spark.api import make_job
from spectre.spark.blocks import pack_blocks
from spectre.spark.files import match_source
from spectre.spark.job import Sizes
from spectre.spark.layouts import conformed, plain_schema
from spectre.spark.locations import open_paths
from spectre.spark.parcels import Receipt, Task, unpack
from spectre.spark.results import Results
from spectre.spark.routes import match_blocks


class SimulatedCluster:
    def __init__(self, slots=3, sends_results=True):
        self.slots = slots
        self.titles = []
        self.payloads = []
        self._sends_results = sends_results

    def run(self, title, work, tasks):
        self.titles.append(title)
        inboxes = ([self.payloads[receipt.number] for receipt in task.inbox] for task in tasks)
        return [
            self._keep(work(task.detail, iter(inbox), 1))
            for task, inbox in zip(tasks, inboxes, strict=True)
        ]

    def shuffle(self, title, receipts, deal, lanes, work):
        self.titles.append(title)
        pieces = defaultdict(list)
        # A shuffle keeps no order.
        for index, receipt in reversed(list(enumerate(receipts))):
            for lane, piece in deal(index, self.payloads[receipt.number]):
                assert 0 <= lane < lanes
                pieces[lane].append(piece)
        return [self._keep(work(lane, iter(pieces[lane]), 1)) for lane in sorted(pieces)]

    def _keep(self, parcels):
        receipts = []
        for note, payload, is_result in parcels:
            copy = payload if is_result and self._sends_results else None
            stored = payload or b""
            receipts.append(
                Receipt(note, len(self.payloads), len(stored), zlib.crc32(stored), copy)
            )
            self.payloads.append(payload)
        return receipts

    def match(self, query, partitions, ranges=None, sizes=None, **options):
        """Of tables that stand for the partitions of a DataFrame."""
        job = self._job(query, partitions[0].schema, ranges, sizes, options)
        tasks = [Task(partition.select(job.columns)) for partition in partitions]
        pack = partial(self.run, "pack", lambda table, *_: pack_blocks(job, [table]), tasks)
        match_blocks(job, self, pack, results := Results())
        return self._table(job, results), results.stats()

    def match_files(self, query, paths, ranges=None, sizes=None, **options):
        with open_paths(paths) as source:
            job = self._job(query, source.schema, ranges, sizes, options)
            results = match_source(job, self, source)
        return self._table(job, results), results.stats()

    def _job(self, query, schema, ranges, sizes, options):
        job = make_job(query, schema, ranges, options.pop("workers", None), **options)
        return replace(job, sizes=sizes or job.sizes)

    def _table(self, job, results):
        parts = [unpack(self.payloads[receipt.number]) for receipt in results.output]
        return pa.concat_tables([job.output_schema.empty_table(), *parts])


def tiny_sizes(rng):
    """With these, a few hundred rows meet everything that billions do."""
    return Sizes(
        block=rng.pick(5, 16, 50, 1000),
        samples=rng.pick(2, 8, 64),
        lane=rng.pick(30, 100, 1000),
        least_range=rng.pick(4, 30),
        most_range=rng.pick(20, 1000),
        warm_up=rng.pick(1, 8, 40),
        first_leg=rng.pick(1, 5),
        leg=rng.pick(10, 60, 1000),
    )


def split(rng, table, most=6):
    cuts = sorted(rng.randint(0, len(table)) for _ in range(rng.randint(0, most - 1)))
    return [table[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(table)], strict=True)]


def outcome(run):
    """The table that `run` gives, or the error of the data that it raises."""
    try:
        return run()
    except spectre.DataError as error:
        return error


def assert_same(found, expected, keys=()):
    """The same rows, in the same order within each partition; or else an error in both."""
    if isinstance(expected, Exception) or isinstance(found, Exception):
        assert type(found) is type(expected), (found, expected)
        return
    expected = conformed(expected, plain_schema(expected.schema))
    assert found.column_names == expected.column_names
    assert _by_partition(found, keys) == _by_partition(expected, keys)


def _by_partition(table, keys):
    keys = [key for key in keys if key in table.column_names]
    groups = defaultdict(list)
    for row in table.to_pylist():
        groups[tuple(_key(row[key]) for key in keys)].append(repr(row))
    return groups


def _key(value):
    return "NaN" if isinstance(value, float) and math.isnan(value) else value
