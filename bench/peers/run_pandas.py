"""run_pandas.py EVENTS.csv COLUMNS CLAUSE, in an environment that has pandas-match-recognize."""

import json
import sys
import time

import pandas as pd
from pandas_match_recognize import match_recognize

path, columns, clause = sys.argv[1:]
events = pd.read_csv(
    path, names=[column.split()[0] for column in columns.split(",")], float_precision="round_trip"
)
query = f"SELECT * FROM events MATCH_RECOGNIZE ({clause})"
match_recognize(query, events[:100])
started = time.perf_counter()
matches = match_recognize(query, events)
seconds = time.perf_counter() - started
digest = [len(matches), *(int(matches[name].sum()) for name in ("opened", "closed"))]
print(json.dumps({"seconds": seconds, "digest": digest}))
