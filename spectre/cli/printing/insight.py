"""What `spectre run` and `spectre explain` add to their results: figures, a diagnosis, a plot."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from spectre.cli.arguments.job import Job, Opened
from spectre.cli.printing.terminal import progress, reporting
from spectre.engine.execution import count_workers
from spectre.engine.stats import Stats
from spectre.engine.tuning import tuned
from spectre.errors import DataError, LimitError
from spectre.files.writing.output import Output
from spectre.insight.attempts import describe_attempts
from spectre.insight.fragility import count_ties, count_unsettled
from spectre.insight.subject import SAMPLE_ROWS, Subject, counted
from spectre.insight.variables import describe_variables
from spectre.query import compiled_of

_PATIENCE_SECONDS = 5


def read_events(
    job: Job | Opened, most: int | None = None, columns: list[str] | None = None
) -> pa.Table:
    with progress("Reading", job.source.num_rows) as on_rows:
        reader = reporting(job.source.batches(columns or job.columns), on_rows)
        batches, rows = [], 0
        for batch in reader:
            batches.append(batch)
            if most is not None and (rows := rows + len(batch)) >= most:
                break
    return pa.Table.from_batches(batches, reader.schema).slice(0, most)


@dataclass
class Insight:
    job: Job
    events: pa.Table | None
    """`None` after a run on Spark or in batches: the input may not fit, so its start must serve."""
    workers: int | None
    as_of: object

    @cached_property
    def _subject(self) -> Subject:
        return self._about(
            read_events(self.job, SAMPLE_ROWS) if self.events is None else self.events
        )

    @property
    def _is_whole(self) -> bool:
        return self.events is not None or self.job.source.num_rows <= SAMPLE_ROWS

    def figures(self, stats: Stats) -> dict[str, object]:
        if not self._is_whole:
            return dict.fromkeys(("ties", "unsettled"), "not counted for so many rows")
        with progress("Counting ties and unsettled matches", counts_rows=False):
            ties = count_ties(self._subject)
            try:
                with tuned(patience=_PATIENCE_SECONDS + 10 * stats.seconds):
                    count = count_unsettled(self._subject, stats.matches)
                unsettled = f"{count} (matches that rest on the end of the input; see --as-of)"
            except (DataError, LimitError, TimeoutError) as error:
                unsettled = f"not counted: {getattr(error, 'message', error)}"
        tied = f"{ties} (rows that ORDER BY cannot tell from the one before)"
        return {"ties": "all (no ORDER BY)" if ties is None else tied, "unsettled": unsettled}

    def diagnosis(self, events: int) -> str:
        lines = [f"note: no matches in {counted(events, 'event')}"]
        if not self._is_whole:
            lines[0] += f"; what follows is about the first {SAMPLE_ROWS:,}"
        if events:
            with progress("Finding out why", counts_rows=False):
                lines += describe_variables(self._subject) + describe_attempts(self._subject)
        return "\n".join(lines)

    def plot(self, output: Output, column: str | None) -> None:
        from spectre.insight.plot import draw, render

        events = self.events
        if events is None or (column and column not in events.column_names):
            wanted = {*self.job.columns, column}
            events = read_events(
                self.job, None, [n for n in self.job.source.columns if n in wanted]
            )
        with progress("Plotting", counts_rows=False):
            picture = render(draw(self._about(events), column), output.format)
        with output.open() as stream:
            stream.write(picture)

    def _about(self, events: pa.Table) -> Subject:
        plan = compiled_of(self.job.query).engine(events.schema).plan
        return Subject.of(plan, events, count_workers(self.workers), self.as_of)
