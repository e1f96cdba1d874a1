"""Kafka in and out, on a real broker. The schema registry is a stand-in. kills.py has SIGKILL."""

import io
import json
import threading
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

import spectre
from spectre.service.kafka import sink
from spectre.service.operators import feeder
from tests.servers.kafka import PASSWORD, running_broker
from tests.service.running import rows_in, serving, stream, wait_for
from tests.service.topics import committed_values, consumer, producer, send

EACH = "ORDER BY t MEASURES v AS v PATTERN (A)"
_NUMBERS = count()
# Like a session of Spark, a broker needs Java, and these tests even out the two halves.
pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("workplace")]


class KilledError(BaseException):
    pass


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


def topic_of(broker, partitions=1):
    """Its name and its address."""
    name = f"topic-{next(_NUMBERS)}"
    broker.create(**{name: partitions})
    return name, f"kafka://{broker.address}/{name}"


def run(source, *options, query=EACH, code=0):
    Path("query.sql").write_text(query)
    words = ["--from", source, "--until-idle", "0", "--checkpoint", "ck", "--partition-idle", "0"]
    return stream(*words, *([] if "-o" in options else ["-o", "out.jsonl"]), *options, code=code)


def found(column="v"):
    return [row[column] for row in rows_in("out.jsonl")]


def events(*times):
    return [{"t": t, "v": t} for t in times]


def test_a_record_has_columns_and_a_bad_one_its_offset(broker):
    name, url = topic_of(broker)
    send(broker, name, 0, '{\n "t": 1,\r\n "v": 1}', key="ann", timestamp=1_700_000_000_123)
    send(broker, name, 0, None, "", "[1]", b'{"t": 2, "v": "\xff"}', b"\0\0\0\0\1a", "{} {}")
    send(broker, name, 0, {"t": 0, "v": 0}, {"t": 3, "v": 3}, timestamp=1_700_000_001_000)
    measures = ", ".join(
        f"kafka_{x} AS {x}_" for x in ("topic", "partition", "offset", "key", "timestamp")
    )
    said = run(
        url, query=f"ORDER BY kafka_timestamp MEASURES 1 / v AS v, {measures} PATTERN (A)", code=4
    )
    assert f"error: {name}/0, offset 7: division by zero" in said.stderr
    run(url, "--on-error", "skip", query=Path("query.sql").read_text())
    assert [list(row.values())[1:] for row in rows_in("out.jsonl")[::2]] == [
        [name, 0, 0, "ann", "2023-11-14 22:13:20.123000Z"],
        [name, 0, 8, None, "2023-11-14 22:13:21Z"],
    ]
    causes = [
        "tombstone",
        "no JSON",
        "one object",
        "utf-8",
        "schema.registry.url",
        "not JSON",
        "zero",
    ]
    for offset, (cause, row) in enumerate(zip(causes, rows_in("ck/rejects.jsonl"), strict=True), 1):
        assert (row["source"], row["offset"]) == (f"{name}/0", offset) and cause in row["reason"]


def test_each_topic_has_its_own_select_list(broker):
    (logins, url), (payments, _) = topic_of(broker), topic_of(broker)
    send(broker, logins, 0, {"t": 1, "user": {"name": "ann"}}, {"t": 4, "user": {"name": "bob"}})
    paid = [{"at": at, "payer": who, "items": [at]} for at, who in ((2, "ann"), (3, "bob"))]
    send(broker, payments, 0, *paid)
    query = f"""SELECT * FROM (SELECT t, user.name AS who, NULL AS v FROM "{logins}"
        UNION ALL SELECT at, payer, items[1] FROM "{payments}") MATCH_RECOGNIZE (
        PARTITION BY who ORDER BY t MEASURES B.v AS v PATTERN (A B) DEFINE A AS v IS NULL)"""
    assert not run(f"{url},{payments}", query=query).stderr
    assert found() == [2]


def test_partitions_are_merged_by_time_then_partition_then_offset(broker, monkeypatch):
    """One lags far behind in every fetch, one is empty, and there are two topics."""
    monkeypatch.setattr(feeder, "_MOST_ROWS_AHEAD", 500)
    (first, _), (second, url) = topic_of(broker, 3), topic_of(broker)
    inputs = [
        (first, 0, range(0, 9000, 3)),
        (first, 2, [t // 9 for t in range(9000)]),
        (second, 0, [5, 3, 4000]),
    ]
    rows = [
        [{"t": t, "v": f"{name} {number} {at}"} for at, t in enumerate(times)]
        for name, number, times in inputs
    ]
    for (name, number, _), own in reversed(list(zip(inputs, rows, strict=True))):
        for start in range(0, len(own), 1000):
            send(broker, name, number, *own[start : start + 1000])
    Path("client").write_text("max.partition.fetch.bytes=1000\nqueued.min.messages=100\n")
    assert not run(f"{url},{first}", "--lateness", "2", "--kafka-config", "client").stderr
    whole = pa.Table.from_pylist([row for own in rows for row in own])
    assert found() == spectre.compile(EACH).run(whole)["v"].to_pylist()


def test_an_empty_partition_holds_nothing_and_a_new_one_is_read(broker):
    name, url = topic_of(broker, 2)
    send(broker, name, 1, *events(1, 2))
    options = {"checkpoint": "ck", "partition_idle": 0.2, "kafka_config": {"group.id": name}}
    with serving(EACH, url, "out.jsonl", **options) as service:
        service.until(lambda: found() == [1, 2])
        admin = broker.admin()
        admin.create_partitions([NewPartitions(name, 3)])[name].result()
        wait_for(lambda: len(admin.list_topics(name).topics[name].partitions) == 3)
        send(broker, name, 2, *events(3))
        service.until(lambda: found() == [1, 2, 3])
        group, own = (
            consumer(broker, **{"group.id": name}),
            [TopicPartition(name, x) for x in range(3)],
        )
        service.until(lambda: [each.offset for each in group.committed(own, 60)] == [0, 2, 1])
        group.close()


def test_aborted_records_are_not_read(broker):
    name, url = topic_of(broker)
    writer = producer(broker, **{"transactional.id": name})
    writer.init_transactions(60)
    for time, end in [(1, writer.commit_transaction), (2, writer.abort_transaction)]:
        writer.begin_transaction()
        writer.produce(name, json.dumps(events(time)[0]))
        writer.flush()
        end()
    run(url)
    assert found() == [1]


@pytest.mark.parametrize("moment", ["before", "within", "after"])
def test_a_crash_around_a_transaction_repeats_nothing(broker, monkeypatch, moment):
    def die(own, messages):
        if moment == "within":
            own._producer.begin_transaction()
            own._produce(own._producer, own._topic, messages)
            own._producer.flush()
        elif moment == "after":
            usual(own, messages)
        raise KilledError

    (name, url), (alerts, output) = topic_of(broker), topic_of(broker)
    options, usual = ["-o", output, "--keep-open"], sink.ExactKafkaSink._send
    send(broker, name, 0, *events(1, 2))
    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(sink.ExactKafkaSink, "_send", die)
        run(url, *options)
    assert "start it once more with that output" in run(url, code=4).stderr
    send(broker, name, 0, *events(3))
    assert not run(url, *options).stderr
    wait_for(lambda: len(committed_values(broker, alerts)) >= 3)
    assert committed_values(broker, alerts) == [{"v": 1}, {"v": 2}, {"v": 3}]


def test_matches_without_transactions_and_one_that_is_too_large(broker):
    (name, url), (alerts, output) = topic_of(broker), topic_of(broker)
    send(broker, name, 0, {"t": 1, "v": "x" * 2000})
    Path("client").write_text("message.max.bytes = 1000")
    options = ["-o", output, "--no-transactions"]
    Path("in/log").write_text(json.dumps({"t": 1, "v": "x" * 2000}))
    Path("query.sql").write_text(EACH)
    said = stream(
        "--watch", "in", "--until-idle", "0", *options, "--kafka-config", "client", code=4
    )
    assert "raise message.max.bytes" in said.stderr
    run(url, *options)
    assert committed_values(broker, alerts) == [{"v": "x" * 2000}]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_records_that_were_removed_unread_are_an_error(broker, is_deleted):
    name, url = topic_of(broker)
    send(broker, name, 0, *events(0))
    run(url, "--keep-open")
    admin = broker.admin()
    if is_deleted:
        admin.delete_topics([name])[name].result()
        wait_for(lambda: name not in admin.list_topics().topics)
        broker.create(**{name: 1})
        send(broker, name, 0, *events(3))
    else:
        send(broker, name, 0, *events(1, 2, 3))
        [each.result() for each in admin.delete_records([TopicPartition(name, 0, 3)]).values()]
    loss = "deleted and made again" if is_deleted else "offsets 1 to 2 were removed"
    said = run(url, "--keep-open", code=4).stderr
    assert f"{name}/0: " in said and loss in said and "--accept-loss" in said
    assert loss in run(url, "--accept-loss").stderr and found() == [0, 3]


def test_no_secret_is_shown_or_stored(broker):
    name, _ = topic_of(broker)
    send(broker, name, 0, *events(1))
    url, said = f"kafka://{broker.secured}/{name}", ""
    login = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=spectre\n"
    for text, cause in [
        (f"{login}sasl.password=not-{PASSWORD}", "uthentication failed"),
        (f"{login}sasl.password {PASSWORD}", "client, line 4: a setting is written name=value"),
        (f"{login}sasl.pasword={PASSWORD}", 'No such configuration property: "sasl.pasword"'),
        (f"# Mine\n{login}sasl.password={PASSWORD}\ndebug=all", None),
    ]:
        Path("client").write_text(text)
        said += run(url, "--kafka-config", "client", code=4 if cause else 0).stderr
        assert not cause or cause in said
    said += run(url.replace("//", f"//spectre:{PASSWORD}@"), code=4).stderr
    stored = b"".join(path.read_bytes() for path in Path("ck").iterdir())
    assert found() == [1] and PASSWORD not in said and PASSWORD.encode() not in stored


def test_wrong_addresses(broker):
    _, url = topic_of(broker)
    assert "there is no topic 'nowhere'" in run(f"{url},nowhere", code=4).stderr
    assert "kafka://HOST:PORT/TOPIC" in run(f"kafka://{broker.address}", code=4).stderr
    assert "read as an input" in run(url, "-o", url, code=4).stderr


def test_avro_with_a_registry_that_is_away_at_first(broker, caplog):
    at = {"type": "long", "logicalType": "timestamp-millis"}
    fields = [{"name": "t", "type": at}, {"name": "v", "type": ["null", "double"]}]
    schemas = {n: {"type": "record", "name": "E", "fields": fields[:n]} for n in (1, 2)}
    statuses = [503, 503]

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            number = self.path.partition("?")[0].removeprefix("/schemas/ids/")
            schema = schemas.get(int(number)) if number.isdigit() else None
            body = (
                {"schema": json.dumps(schema)} if schema else {"error_code": 40403, "message": "no"}
            )
            self.send_response(statuses.pop() if statuses else 200 if schema else 404)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    def encoded(number, second, **more):
        event, data = (
            {"t": datetime(2025, 1, 1, 0, 0, second, tzinfo=timezone.utc), **more},
            io.BytesIO(),
        )
        fastavro.schemaless_writer(data, schemas[min(number, 2)], event)
        return number.to_bytes(5, "big") + data.getvalue()

    name, url = topic_of(broker)
    values = [encoded(2, 1, v=1.5), encoded(1, 2), encoded(9, 3, v=1), encoded(2, 4, v=4)[:-3]]
    send(broker, name, 0, *values, encoded(2, 5, v=5.5))
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {"schema.registry.url": f"http://127.0.0.1:{server.server_port}"}
        query = f"{EACH} WITHIN 1 SECOND FROM A"
        spectre.serve(query, url, "out.jsonl", rejects="bad", kafka_config=settings, until_idle=0)
        server.shutdown()
    assert found() == [1.5, None, 5.5] and "the schema registry" in caplog.text
    assert [(x["offset"], x["reason"][:14]) for x in rows_in("bad")] == [
        (2, "its schema, 9,"),
        (3, "it is not Avro"),
    ]
