"""Small synthetic tables with a history, and the rows that each has in the end."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

import spectre

RISES = "ORDER BY t MEASURES A.t AS a, B.t AS b, B.k AS k PATTERN (A B) DEFINE B AS v > A.v"


def events(times, **changed):
    times = list(times)
    columns = {"t": times, "v": [t * 7 % 10 for t in times], "k": [f"a {t % 2}/%" for t in times]}
    return pa.table(columns | changed)


def rises(table):
    matches = spectre.compile(RISES).run(table).to_pylist()
    assert matches
    return matches


def printed(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def changed_delta(folder, **options):
    """After an update, a delete and a compaction."""
    for start in (0, 10, 20):
        write_deltalake(folder, events(range(start, start + 10)), mode="append", **options)
    DeltaTable(folder).update({"v": "100"}, predicate="t = 4")
    DeltaTable(folder).delete("t >= 12 AND t < 17")
    assert DeltaTable(folder).optimize.compact()["numFilesRemoved"] > 1
    times = [*range(12), *range(17, 30)]
    return events(times, v=[100 if t == 4 else t * 7 % 10 for t in times])


def overwritten_iceberg(catalog, name="db.t"):
    table = catalog.create_table(name, events([0]).schema)
    table.append(events(range(10)))
    table.overwrite(events(range(5, 15)))
    table.append(events(range(15, 20)))
    return table, events(range(5, 20))


def write_parquet(path, table, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)


def write_sink_log(folder, name, *paths):
    """As Spark does, on a machine where the folder has another name."""
    entries = [{"path": f"s3a://b/out/{path}", "isDir": False, "action": "add"} for path in paths]
    Path(folder, "_spark_metadata").mkdir(parents=True, exist_ok=True)
    Path(folder, "_spark_metadata", name).write_text("\n".join(["v1", *map(json.dumps, entries)]))
