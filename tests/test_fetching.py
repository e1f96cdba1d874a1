import numpy as np
import pyarrow as pa
import pytest

from spectre.engine.arrow import fetch

ROWS = 100_000
COLUMNS = {
    "numbers": pa.array,
    "texts": lambda values: pa.array(values).cast(pa.string()),
    "coded": lambda values: pa.array(values % 1000).cast(pa.string()).dictionary_encode(),
    "lists": lambda values: pa.ListArray.from_arrays(np.arange(len(values) + 1), values),
    "nulls": lambda values: pa.nulls(len(values)),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("count", [0, 10, 500, 5000])
@pytest.mark.parametrize("order", [np.sort, np.asarray], ids=["rising", "scattered"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_rows_of_many_chunks(kind, count, order, missing):
    random = np.random.default_rng(count)
    parts = np.split(np.arange(ROWS), [0, 5, 5, 30_000, 70_000])
    column = pa.chunked_array(list(map(COLUMNS[kind], parts)))
    numbers = order(random.integers(0, ROWS, count + 3))
    rows = pa.array(numbers, mask=random.random(count + 3) < missing)[3:]
    fetched = fetch(column, rows)
    assert fetched.type == column.type
    assert fetched.to_pylist() == column.take(rows).to_pylist()
