"""The example rules as a service: a generator, a Kafka broker, and the alerts as they come.

The events are the synthetic stories of datasets/bank.csv, told again for ever new accounts.
"""

from __future__ import annotations

import json
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from confluent_kafka import Producer

import spectre

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))
from tests.servers.kafka import running_kafka  # noqa: E402

ROUNDS, EVENTS_A_SECOND, PARTITIONS = 2, 50, 3


def stories() -> pa.Table:
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    first = pyarrow.csv.read_csv(ROOT / "datasets/bank.csv", convert_options=options)
    times = pc.min_max(first["ts"]).as_py()
    length = times["max"] - times["min"] + timedelta(days=1)

    def told_again(number: int) -> pa.Table:
        columns = dict(zip(first.column_names, first.columns, strict=True))
        for name in ("ts", "due"):
            columns[name] = pc.add(columns[name], pa.scalar(number * length, pa.duration("s")))
        for name in ("account", "device", "ref", "service"):
            columns[name] = pc.binary_join_element_wise(columns[name], str(number + 1), ".")
        return pa.table(columns)

    return pa.concat_tables(map(told_again, range(-ROUNDS + 1, 1)))


def generate(address: str, events: pa.Table) -> None:
    producer = Producer({"bootstrap.servers": address})
    for number, event in enumerate(events.to_pylist()):
        producer.produce("events", json.dumps(event, default=str), partition=number % PARTITIONS)
        producer.flush()
        time.sleep(1 / EVENTS_A_SECOND)


def main() -> None:
    rules, events = spectre.compile_rules(ROOT / "queries/rules"), stories()
    alerts: list[str] = []

    def show(matches: pa.Table) -> None:
        for row in matches.to_pylist():
            alerts.append(row["rule"])
            print(f"{row['rule']:<24}{row['match']}", flush=True)

    print("Starting a Kafka broker on this machine", flush=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_kafka(Path(folder), events=PARTITIONS) as address,
    ):
        generator = threading.Thread(target=generate, args=(address, events), daemon=True)
        generator.start()
        source, state = f"kafka://{address}/events", Path(folder, "state")
        spectre.serve(rules, source, show, checkpoint=state, until_idle=3)
        generator.join()
    is_equal = Counter(alerts) == Counter(rules.run(events).combined()["rule"].to_pylist())
    print(f"\n{len(events)} synthetic events on {PARTITIONS} partitions gave {len(alerts)} alerts.")
    print(f"Each rule has as many as in a batch run: {'yes' if is_equal else 'NO'}.")
    print("The broker and its files are gone.")
    sys.exit(not is_equal)


if __name__ == "__main__":
    main()
