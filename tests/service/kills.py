"""`make test-kills`: a consuming rule set with time-outs, from Kafka to Kafka, killed 20 times.

The broker is killed once too. The events are synthetic, and the moments are seeded.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa

import spectre
from spectre.service.background import in_background
from tests.servers.kafka import running_broker
from tests.service.running import start, wait_for
from tests.service.topics import committed_values, producer

KILLS, LATENESS = 20, 30
RULES = {
    "paid": """PARTITION BY who ORDER BY t MEASURES O.id AS o, P.id AS p PATTERN (O P)
        DEFINE O AS kind = 'order', P AS kind = 'paid' WITHIN 200 FROM O CONSUME ALL""",
    "unpaid": """PARTITION BY who ORDER BY t MEASURES O.id AS o PATTERN (O NOT P)
        DEFINE O AS kind = 'order', P AS kind = 'paid' WITHIN 300 FROM O CONSUME ALL""",
}
# By partition: its share of the events, and how many ticks late they are produced.
SKEW = [(8, 0), (3, 40), (1, 100)]
TICKS_A_SECOND = 200


def produce(broker, chance, is_done):
    """Gives the events of each partition, in the order of their offsets."""
    writer = producer(broker, **{"enable.idempotence": True, "message.timeout.ms": 0})
    sent, tick = [[] for _ in SKEW], 0
    while not is_done():
        for partition, (share, delay) in enumerate(SKEW):
            for _ in range(share):
                event = {
                    "id": sum(map(len, sent)),
                    "t": tick - delay - chance.randrange(LATENESS),
                    "who": f"k{chance.randrange(900)}",
                    "kind": chance.choice(["order", "paid", "look"]),
                }
                writer.produce("events", json.dumps(event), partition=partition)
                sent[partition].append(event)
        tick += 1
        writer.poll(1 / TICKS_A_SECOND)
    assert writer.flush(120) == 0
    return sent


def check(seed, folder):
    chance, done = random.Random(seed), []
    Path("rules").mkdir()
    Path("rules/rules.toml").write_text('shared = [["paid", "unpaid"]]')
    for name, text in RULES.items():
        Path(f"rules/{name}.sql").write_text(text)
    with running_broker(folder) as broker:
        broker.create(events=3, alerts=1)
        url = f"kafka://{broker.address}"
        options = ["--from", f"{url}/events", "-o", f"{url}/alerts", "--checkpoint", "state"]
        # After the broker's restart, the producer's partitions come back one by one.
        options += ["--lateness", str(LATENESS), "--partition-idle", "60"]
        sending = in_background(lambda: produce(broker, random.Random(seed), lambda: done))

        def stamp():
            return Path("state/checkpoint").exists() and Path("state/checkpoint").stat().st_mtime_ns

        for kill in range(KILLS):
            before, process = stamp(), start(*options, query="rules")
            if chance.random() < 0.8 or kill == KILLS // 2:
                wait_for(lambda: stamp() != before or process.poll() is not None)  # noqa: B023
            if kill == KILLS // 2:
                time.sleep(1)
                broker.kill()
                time.sleep(3)
                broker.start()
                wait_for(lambda: "the broker is back" in Path("log").read_text())
            time.sleep(chance.uniform(0, 1.5))
            assert process.poll() is None, Path("log").read_text()
            process.kill()
            process.wait()
        done.append(True)
        events = [event for own in sending.result() for event in own]
        assert start(*options, "--until-idle", "0", query="rules").wait() == 0, Path(
            "log"
        ).read_text()
        expected = spectre.compile_rules("rules").run(pa.Table.from_pylist(events)).combined()
        wait_for(lambda: len(committed_values(broker, "alerts")) >= len(expected), 20)
        found = committed_values(broker, "alerts")
    assert not Path("state/rejects.jsonl").read_text()
    assert Counter(map(str, found)) == Counter(map(str, expected.to_pylist()))
    by_rule = dict(Counter(row["rule"] for row in found))
    print(
        f"{len(events):,} events, {KILLS} kills, a broker's restart: {by_rule}, as in a batch run"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)
        check(int(sys.argv[1]) if sys.argv[1:] else 0, Path(temporary))
