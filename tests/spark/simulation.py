"""The protocol without Spark: a cluster that runs its tasks in turn, and checks of its results."""

import math
import zlib
from collections import defaultdict
from dataclasses import replace

import pyarrow as pa

import spectre
from spectre.engine.arrow import cast_table, from_ipc
from spectre.engine.narrowing.row_tests import any_test
from spectre.query import compiled_of
from spectre.rules.rule_set import RuleSet, compiled_rules_of
from spectre.spark.blocks.packing import pack_blocks
from spectre.spark.cluster.passes import Handle, Task
from spectre.spark.input.files import match_source
from spectre.spark.input.parquet.routes import match_parquet
from spectre.spark.input.paths import open_paths
from spectre.spark.job import Sizes
from spectre.spark.routes import match_blocks, match_narrowed
from spectre.spark.rule_job import job_for
from spectre.spark.tables import plain_schema


class SimulatedCluster:
    def __init__(self, slots=3, sends_results=True):
        self.slots = slots
        self.titles = []
        self.payloads = []
        self._sends_results = sends_results

    def run(self, title, work, tasks):
        self.titles.append(title)
        inputs = ([self.payloads[handle.number] for handle in task.inputs] for task in tasks)
        return [
            self._keep(work(task.detail, iter(inputs), 1))
            for task, inputs in zip(tasks, inputs, strict=True)
        ]

    def shuffle(self, title, handles, split, targets, work):
        def scatter(index):
            return split(index, self.payloads[handles[index].number])

        return self.scatter(title, len(handles), scatter, targets, work)

    def scatter(self, title, shares, scatter, targets, work):
        self.titles.append(title)
        pieces = defaultdict(list)
        # A shuffle keeps no order.
        for share in reversed(range(shares)):
            for target, piece in reversed(list(scatter(share))):
                assert 0 <= target < targets
                pieces[target].append(piece)
        return [self._keep(work(target, iter(pieces[target]), 1)) for target in sorted(pieces)]

    def _keep(self, outputs):
        handles = []
        for note, payload, is_result in outputs:
            copy = payload if is_result and self._sends_results else None
            stored = payload or b""
            handles.append(Handle(note, len(self.payloads), len(stored), zlib.crc32(stored), copy))
            self.payloads.append(payload)
        return handles

    def match(self, query, partitions, ranges=None, sizes=None, **options):
        """Of tables that stand for the partitions of a DataFrame."""
        job = self._job(query, partitions[0].schema, ranges, sizes, options)
        tasks = [Task(partition.select(job.columns)) for partition in partitions]

        def packing(job):
            packed = self.run("pack", lambda table, *_: pack_blocks(job, [table]), tasks)
            return match_blocks(job, self, packed)

        results = match_narrowed(job, packing, any_test)
        return self._table(job, results), results.stats(len(self.titles), 0)

    def match_files(self, query, paths, ranges=None, sizes=None, **options):
        with open_paths(paths, _compiled(query)) as source:
            job = self._job(query, source.schema, ranges, sizes, options)
            results = match_source(job, self, source)
        return self._table(job, results), results.stats(len(self.titles), 0)

    def match_parquet(self, query, table, schema, ranges=None, sizes=None, **options):
        job = self._job(query, schema, ranges, sizes, options)
        results = match_parquet(job, self, table)
        return self._table(job, results), results.stats(len(self.titles), 0)

    def _job(self, query, schema, ranges, sizes, options):
        job = job_for(_compiled(query), schema, ranges, options.pop("workers", None), **options)
        return replace(job, sizes=sizes or job.sizes)

    def _table(self, job, results):
        parts = [from_ipc(self.payloads[handle.number]) for handle in results.output]
        return pa.concat_tables([job.output_schema.empty_table(), *parts])


def _compiled(query):
    if isinstance(query, RuleSet):
        return compiled_rules_of(query)
    return compiled_of(spectre.compile(query) if isinstance(query, str) else query)


def tiny_sizes(rng):
    """With these, a few hundred rows meet everything that billions do."""
    return Sizes(
        block=rng.pick(5, 16, 50, 1000),
        samples=rng.pick(2, 8, 64),
        task_rows=rng.pick(30, 100, 1000),
        least_range=rng.pick(4, 30),
        most_range=rng.pick(20, 1000),
        warm_up=rng.pick(1, 8, 40),
        first_segment=rng.pick(1, 5),
        segment=rng.pick(10, 60, 1000),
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
    found, expected = (cast_table(x, plain_schema(x.schema)) for x in (found, expected))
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
