"""The cases of tests/cases/trino.jsonl, which `make test` checks without a Trino.

To add one, append a line with its `name`, `sql` and `table`, and have Trino fill in the answers:

    python -m tests.conformance.records
"""

import json
from pathlib import Path

import pyarrow as pa

from tests.conformance.answers import answers_to
from tests.generators import Case

_PATH = Path(__file__).resolve().parents[1] / "cases/trino.jsonl"


def read_records():
    return [json.loads(line) for line in _PATH.read_text().splitlines()]


def case_of(record):
    return Case(0, record["sql"], pa.table(record["table"]), {}, partition_by=[], clock=None)


def _record_answers():
    records = read_records()
    answers = answers_to([case_of(record) for record in records])
    answered = [
        record | {"answer": answer} for record, answer in zip(records, answers, strict=True)
    ]
    _PATH.write_text("".join(json.dumps(record) + "\n" for record in answered))


if __name__ == "__main__":
    _record_answers()
