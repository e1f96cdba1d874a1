import json

import pytest

# These start sessions of their own: `make test-cluster` and `make test-standalone`.
collect_ignore = ["deployed", "standalone"]


@pytest.fixture(scope="session")
def quote_cases(shared_file):
    return [json.loads(line) for line in shared_file("cases/quotes.jsonl").read_text().splitlines()]


@pytest.fixture(scope="session")
def quotes_path(shared_file):
    return shared_file("data/quotes.parquet")
