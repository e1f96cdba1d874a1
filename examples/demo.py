"""What SPECTRE is, in one run: a query that consumes rows, on Spark, with and without speculation.

`make demo` runs it. The quotes are synthetic.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

import spectre
import spectre.spark
from spectre.synthetic import LEADERS, nyse

QUOTES, ROUNDS = 3_000_000, 3
# After a leader rises: the next 30 rises at about its price. No quote may be in two matches.
QUERY = """ORDER BY ts, symbol
MEASURES L.ts AS opened, L.symbol AS leader, LAST(R.ts) AS closed
PATTERN (L R{30})
DEFINE L AS close > open AND symbol IN :leaders,
       R AS close > open AND symbol NOT IN :leaders AND ABS(R.close - L.close) < 0.004 * L.close
WITHIN 400000 EVENTS FROM L
CONSUME ALL"""


def write_quotes(path: Path, count: int) -> None:
    quotes = nyse(count)
    with pq.ParquetWriter(path, quotes.schema) as writer:
        for batch in quotes:
            writer.write_batch(batch)


def main(count: int = QUOTES, rounds: int = ROUNDS) -> bool:
    query = spectre.compile(QUERY, params={"leaders": LEADERS})
    workers = max(2, min(os.cpu_count() or 2, 4))
    strategies = {"sequential": 1, "speculative": workers}
    results, runs = {}, {name: [] for name in strategies}

    print(f"{QUERY}\n\nRunning it on {count:,} synthetic quotes, on Spark.")
    spark = spectre.spark.session()
    with tempfile.TemporaryDirectory() as folder:
        write_quotes(path := Path(folder, "quotes.parquet"), count)
        for _ in range(1 + rounds):  # The first round warms Spark up.
            for name, threads in strategies.items():
                # One range, so that all the parallelism is speculation's.
                results[name] = spectre.spark.match_files(
                    spark, path, query, ranges=1, workers=threads, strategy=name
                )
                runs[name].append(spectre.spark.stats(results[name]))

    plain, fast = (statistics.median(run.seconds for run in runs[x][1:]) for x in strategies)
    last = runs["speculative"][-1]
    are_equal = results["sequential"].collect() == results["speculative"].collect()
    print(f"""
Each window may consume rows that the next one wants. So workers run versions of later windows on
a guess about that, and check the guess before anything comes out.

matches    {last.matches:,}
versions   {last.versions_created:,} made, {last.versions_dropped:,} dropped
rollbacks  {last.rollbacks:,}
time       {fast:.2f} s on {last.workers} workers, beside {plain:.2f} s sequentially (with reading)
results    {"equal" if are_equal else "DIFFERENT"}""")
    return are_equal


if __name__ == "__main__":
    sys.exit(not main())
