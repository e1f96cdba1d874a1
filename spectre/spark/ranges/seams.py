"""The seam protocol: speculate, verify, repair. docs/seams.md explains it.

However many ranges there are, it takes at most five passes, and each runs a segment at most once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller

from spectre.spark.blocks.partition import OrderedPartition
from spectre.spark.cluster.passes import Cluster, Handle, Output, Task
from spectre.spark.job import Job
from spectre.spark.ranges.attempts import NO_STATE, AttemptLog, Count
from spectre.spark.ranges.bitmaps import follow_chain
from spectre.spark.ranges.segments import Runner, Segment
from spectre.spark.results import Results

# A rerun that has not met its first run within these is left to the chain.
_SEGMENTS_OF_A_REPAIR = 3

_Call = Callable[[Runner], Iterable[Output]]
_Assignment = tuple[Iterable[range], _Call]
"""Of one task: the rows whose windows may be evaluated, and what to do."""


class Seams:
    def __init__(
        self, job: Job, cluster: Cluster, logs: Sequence[AttemptLog], results: Results
    ) -> None:
        self._job, self._cluster, self._logs, self._results = job, cluster, logs, results
        nodes = (node for engine in job.engines for node in engine.core_plan.nodes)
        self._chains = job.is_one_query and job.engine.core_plan.chains_on_bitmaps
        self._is_numbered = any(node.op == "match_number" for node in nodes)

    def resolve(self) -> None:
        """Adds the matches of every partition to the results."""
        self._pass("speculate", self._speculate)
        self._chain_on_bitmaps()
        self._pass("repair", self._repair)
        self._pass("follow the chain", self._chain)
        self._pass("produce", self._produce)
        for log in self._logs:
            path = log.true_attempts()
            for attempt in path:
                if attempt.measure_failure:
                    raise attempt.measure_failure.error()
                self._results.add(attempt.output, attempt.counters)
            self._results.ranges += len(log.cut.ranges)
            self._results.ranges_repaired += sum(
                log.first_attempt(segments[0]).entry != path[segments[0]].entry
                for segments in log.cut.ranges
            )

    def _speculate(self, log: AttemptLog) -> Iterator[_Assignment]:
        cut = log.cut
        for segments in cut.ranges:
            start, stop = cut.segments[segments[0]].start, cut.segments[segments[-1]].stop
            warm_up = range(max(0, start - cut.warm_up), start)
            call = methodcaller(
                "speculate",
                self._segments(log, segments, measures=start == 0 or not self._is_numbered),
                warm_up,
                start > 0 and self._chains,
            )
            yield [range(warm_up.start, stop)], call

    def _chain_on_bitmaps(self) -> None:
        tasks = {}
        for log in self._logs:
            path = log.true_attempts()
            segments = range(len(path), len(log.cut.segments))
            if segments and all(segment in log.bitmaps for segment in segments):
                steps = [log.bitmaps[n].note for n in segments]
                tasks[log] = Task((path[-1].exit, steps), [log.bitmaps[n] for n in segments])
        work = partial(follow_chain, self._job)
        for log, task in list(tasks.items()):
            payloads = [bitmaps.payload for bitmaps in task.inputs if bitmaps.payload]
            if len(payloads) == len(task.inputs):  # So few are not worth a job.
                log.record([Handle(p.note) for p in work(task.detail, iter(payloads), 1)])
                del tasks[log]
        if tasks:
            reports = self._cluster.run("follow the chain of bitmaps", work, list(tasks.values()))
            for log, handles in zip(tasks, reports, strict=True):
                log.record(handles)

    def _repair(self, log: AttemptLog) -> Iterator[_Assignment]:
        """Bets that each range, even one that began wrong, ended right."""
        known = len(log.true_attempts())
        ranges = [segments for segments in log.cut.ranges if segments[0] >= known]
        for segments in ranges if len(ranges) > 1 else ():
            entry = log.first_attempt(segments[0] - 1).exit
            if entry not in log.attempts[segments[0]]:
                yield self._rerun(log, segments[:_SEGMENTS_OF_A_REPAIR], entry, measures=True)

    def _chain(self, log: AttemptLog) -> Iterator[_Assignment]:
        path = log.true_attempts()
        if segments := range(len(path), len(log.cut.segments)):
            # A row for each match costs less than reading the events again.
            measures = all(engine.plan.rows == "one" for engine in self._job.engines)
            yield self._rerun(log, segments, path[-1].exit, measures=measures)

    def _produce(self, log: AttemptLog) -> Iterator[_Assignment]:
        path = log.true_attempts()
        matches: Count = 0
        for segments in log.cut.ranges:
            wanted = []
            for attempt in path[segments.start : segments.stop]:
                if not attempt.is_measured:
                    rows = log.cut.segments[attempt.segment]
                    wanted.append(Segment(attempt.segment, rows, attempt.entry, matches))
                matches = matches + attempt.matches
            if wanted:
                yield [segment.rows for segment in wanted], methodcaller("produce", wanted)

    def _rerun(
        self, log: AttemptLog, segments: range, entry: bytes, *, measures: bool
    ) -> _Assignment:
        first, *rest = self._segments(log, segments, measures=measures and not self._is_numbered)
        call = methodcaller("rerun", [replace(first, entry=entry), *rest], log.exits(segments))
        return [range(first.rows.start, log.cut.segments[segments[-1]].stop)], call

    def _segments(self, log: AttemptLog, segments: range, *, measures: bool) -> list[Segment]:
        return [
            Segment(n, log.cut.segments[n], NO_STATE, 0 if measures else None) for n in segments
        ]

    def _pass(self, title: str, plan: Callable[[AttemptLog], Iterator[_Assignment]]) -> None:
        reach = self._job.reach
        partitions = [log.partition for log in self._logs]
        tasks = []
        for number, partition in enumerate(partitions):
            for spans, call in plan(self._logs[number]):
                spans = spans if partition.handles else ()
                blocks = sorted({b for rows in spans for b in partition.blocks_for(rows, reach)})
                tasks.append(Task((number, blocks, call), [partition.handles[b] for b in blocks]))
        if tasks:
            reports = self._cluster.run(title, partial(_run_segments, self._job, partitions), tasks)
            for task, handles in zip(tasks, reports, strict=True):
                self._logs[task.detail[0]].record(handles)


def _run_segments(
    job: Job,
    partitions: Sequence[OrderedPartition],
    detail: tuple[int, Sequence[int], _Call],
    inputs: Iterator[bytes],
    cores: int,
) -> Iterable[Output]:
    number, blocks, call = detail
    partition, workers = partitions[number], job.workers or cores
    return call(Runner(job, partition, partition.reader(blocks, inputs, workers), workers))
