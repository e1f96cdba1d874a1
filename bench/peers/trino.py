import pyarrow as pa

_TYPES = {pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.string(): "VARCHAR"}
_ROWS_AN_INSERT = 100_000


def load(trino, name, table):
    """As text to be split, which Trino plans far faster than VALUES. No value has a comma."""
    types = {field.name: _TYPES[field.type] for field in table.schema}
    trino.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, types.items()))})")
    casts = ", ".join(f"CAST({column} AS {type_})" for column, type_ in types.items())
    for batch in table.to_batches(_ROWS_AN_INSERT):
        lists = (f"split('{','.join(map(str, column.to_pylist()))}', ',')" for column in batch)
        rows = f"UNNEST({', '.join(lists)}) AS t({', '.join(types)})"
        trino.execute(f"INSERT INTO {name} SELECT {casts} FROM {rows}")


def digest(trino, name, sql):
    """Trino only sums its matches, and is spared sending them."""
    sums = "count(*), sum(opened), sum(closed)"
    return trino.execute(f"SELECT {sums} FROM {name} MATCH_RECOGNIZE ({sql})")[1][0]
