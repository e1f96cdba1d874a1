"""The seam protocol: speculate, verify, repair. docs/spark.md explains it.

However many ranges there are, it takes at most five passes, and each runs a leg at most once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller

from spectre.engine.reach import reach_of
from spectre.spark.digests import follow_chain
from spectre.spark.job import Job
from spectre.spark.ledger import NO_STATE, Ledger
from spectre.spark.legs import Leg, Runner
from spectre.spark.parcels import Cluster, Parcel, Receipt, Task
from spectre.spark.results import Results
from spectre.spark.streams import Stream

# A rerun that has not met its first run within these is left to the chain.
_LEGS_OF_A_REPAIR = 3

_Call = Callable[[Runner], Iterable[Parcel]]
_Order = tuple[int, Iterable[range], _Call]
"""A stream, the rows of it whose windows may be evaluated, and what to do."""


class Seams:
    def __init__(
        self, job: Job, cluster: Cluster, ledgers: Sequence[Ledger], results: Results
    ) -> None:
        self._job, self._cluster, self._ledgers, self._results = job, cluster, ledgers, results
        nodes = job.engine.core_plan.nodes
        self._is_numbered = any(node.op == "match_number" for node in nodes)

    def resolve(self) -> None:
        """Adds the matches of every stream to the results."""
        self._pass("speculate", self._speculate)
        self._chain_on_digests()
        self._pass("repair", self._repair)
        self._pass("follow the chain", self._chain)
        self._pass("produce", self._produce)
        for ledger in self._ledgers:
            path = ledger.true_attempts()
            for attempt in path:
                if attempt.measure_failure:
                    raise attempt.measure_failure.error()
                self._results.add(attempt.output, attempt.counters)
            self._results.ranges += len(ledger.cut.ranges)
            self._results.ranges_repaired += sum(
                ledger.first_attempt(legs[0]).entry != path[legs[0]].entry
                for legs in ledger.cut.ranges
            )

    def _speculate(self, number: int, ledger: Ledger) -> Iterator[_Order]:
        cut = ledger.cut
        for legs in cut.ranges:
            start, stop = cut.legs[legs[0]].start, cut.legs[legs[-1]].stop
            warm_up = range(max(0, start - cut.warm_up), start)
            call = methodcaller(
                "speculate",
                self._legs(ledger, legs, measures=start == 0 or not self._is_numbered),
                warm_up,
                start > 0 and self._job.engine.core_plan.chains_on_bitmaps,
            )
            yield number, [range(warm_up.start, stop)], call

    def _chain_on_digests(self) -> None:
        tasks = {}
        for ledger in self._ledgers:
            path = ledger.true_attempts()
            legs = range(len(path), len(ledger.cut.legs))
            if legs and all(leg in ledger.digests for leg in legs):
                inbox = [ledger.digests[leg] for leg in legs]
                steps = [(d.note.leg, ledger.cut.legs[d.note.leg], d.note.offset) for d in inbox]
                tasks[ledger] = Task((path[-1].exit, steps), inbox)
        work = partial(follow_chain, self._job)
        for ledger, task in list(tasks.items()):
            payloads = [digest.payload for digest in task.inbox if digest.payload]
            if len(payloads) == len(task.inbox):  # So few are not worth a job.
                ledger.record([Receipt(p.note) for p in work(task.detail, iter(payloads), 1)])
                del tasks[ledger]
        if tasks:
            reports = self._cluster.run("follow the chain of bitmaps", work, list(tasks.values()))
            self._results.passes += 1
            for ledger, receipts in zip(tasks, reports, strict=True):
                ledger.record(receipts)

    def _repair(self, number: int, ledger: Ledger) -> Iterator[_Order]:
        """Bets that each range, even one that began wrong, ended right."""
        known = len(ledger.true_attempts())
        ranges = [legs for legs in ledger.cut.ranges if legs[0] >= known]
        for legs in ranges if len(ranges) > 1 else ():
            entry = ledger.first_attempt(legs[0] - 1).exit
            if entry not in ledger.attempts[legs[0]]:
                yield self._rerun(number, ledger, legs[:_LEGS_OF_A_REPAIR], entry, measures=True)

    def _chain(self, number: int, ledger: Ledger) -> Iterator[_Order]:
        path = ledger.true_attempts()
        if legs := range(len(path), len(ledger.cut.legs)):
            # A row for each match costs less than reading the events again.
            measures = self._job.engine.plan.rows == "one"
            yield self._rerun(number, ledger, legs, path[-1].exit, measures=measures)

    def _produce(self, number: int, ledger: Ledger) -> Iterator[_Order]:
        path = ledger.true_attempts()
        matches = 0
        for legs in ledger.cut.ranges:
            wanted = []
            for attempt in path[legs.start : legs.stop]:
                if not attempt.is_measured:
                    rows = ledger.cut.legs[attempt.leg]
                    wanted.append(Leg(attempt.leg, rows, attempt.entry, matches))
                matches += attempt.matches
            if wanted:
                yield number, [leg.rows for leg in wanted], methodcaller("produce", wanted)

    def _rerun(
        self, number: int, ledger: Ledger, legs: range, entry: bytes, *, measures: bool
    ) -> _Order:
        first, *rest = self._legs(ledger, legs, measures=measures and not self._is_numbered)
        call = methodcaller("rerun", [replace(first, entry=entry), *rest], ledger.exits(legs))
        return number, [range(first.rows.start, ledger.cut.legs[legs[-1]].stop)], call

    def _legs(self, ledger: Ledger, legs: range, *, measures: bool) -> list[Leg]:
        return [Leg(leg, ledger.cut.legs[leg], NO_STATE, 0 if measures else None) for leg in legs]

    def _pass(self, title: str, plan: Callable[[int, Ledger], Iterator[_Order]]) -> None:
        reach = reach_of(self._job.engine)
        streams = [ledger.stream for ledger in self._ledgers]
        tasks = []
        for number, spans, call in (o for each in enumerate(self._ledgers) for o in plan(*each)):
            stream = streams[number]
            spans = spans if stream.receipts else ()
            blocks = sorted({block for rows in spans for block in stream.blocks_for(rows, reach)})
            tasks.append(Task((number, blocks, call), [stream.receipts[b] for b in blocks]))
        if tasks:
            reports = self._cluster.run(title, partial(_run_legs, self._job, streams), tasks)
            self._results.passes += 1
            for task, receipts in zip(tasks, reports, strict=True):
                self._ledgers[task.detail[0]].record(receipts)


def _run_legs(
    job: Job,
    streams: Sequence[Stream],
    detail: tuple[int, Sequence[int], _Call],
    inbox: Iterator[bytes],
    cores: int,
) -> Iterable[Parcel]:
    number, blocks, call = detail
    return call(Runner(job, streams[number], blocks, inbox, cores))
