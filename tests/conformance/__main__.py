"""Compares the engine, or the reference interpreter, with Trino on generated standard queries.

TRINO_PREFIX names a conda environment with trino-server. Without it, one is made in build/trino.
"""

from collections import Counter
from dataclasses import replace

import click

from tests.conformance.answers import NoAnswerError, answers_to, result_of
from tests.conformance.subjects import SUBJECTS
from tests.generators import random_case
from tests.reference import BudgetError
from tests.reference.comparison import ERROR, difference

_TABLES = 40
_SHOWN = 10


@click.command(help=__doc__)
@click.option("--subject", type=click.Choice(list(SUBJECTS)), default="engine")
@click.option("--queries", default=2100, show_default=True)
@click.option("--first-seed", default=0)
def main(subject, queries, first_seed):
    cases = generated_cases(range(first_seed, first_seed + queries))
    answers = answers_to(cases)
    tally = Counter()
    for case, answer in zip(cases, answers, strict=True):
        verdict, detail = _judge(case, answer, SUBJECTS[subject])
        tally[verdict] += 1
        if detail and tally[verdict] <= _SHOWN:
            click.echo(f"\n{verdict}, seed {case.seed}:\n{case.sql}\n{detail}")
    click.echo(f"\nThe {subject} against Trino, on {queries} generated queries:")
    for verdict, count in tally.most_common():
        click.echo(f"{count:6}  {verdict}")
    agreed = sum(count for verdict, count in tally.items() if verdict.startswith("same"))
    if tally["different"] or agreed < 0.95 * queries:
        raise SystemExit(1)


def generated_cases(seeds):
    """Cases share a few tables, because creating one costs Trino as much as a query."""
    tables = [
        random_case(seed, plain_layout=True, rows=3 if seed == 0 else 30 + 3 * seed).table
        for seed in range(_TABLES)
    ]
    # Trino follows all paths at once, and look-back keeps them apart: that takes short tables.
    short = [table[start : start + 9] for table in tables[1:11] for start in (0, 15)]
    cases = []
    for seed in seeds:
        table = tables[seed % _TABLES]
        case = random_case(seed, standard=True, plain_layout=True, rows=len(table))
        if case.may_explode:
            table = short[seed % len(short)]
        cases.append(replace(case, table=table))
    return cases


def _judge(case, answer, run):
    try:
        expected = result_of(answer)
        found = difference(expected, run(case), case.partition_by)
    except NoAnswerError as error:
        return "no answer from Trino", str(error)
    except BudgetError:
        return "too costly for the reference", None
    except Exception as error:  # One query that breaks the subject must not hide the others.
        return "different", f"{type(error).__name__}: {error}"
    if found:
        return "different", found
    return "same error" if expected == ERROR else "same rows" if expected else "same, no rows", None


if __name__ == "__main__":
    main()
